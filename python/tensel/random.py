"""Seeded random tensors. The functions draw from one generator that they share."""

from ._core import Device, RandomGenerator, Tensor

Generator = RandomGenerator

_shared = Generator()

seed = _shared.seed
random = _shared.random
uniform = _shared.uniform
normal = _shared.normal
standard_normal = _shared.standard_normal
integers = _shared.integers
randint = _shared.integers
permutation = _shared.permutation


def default_rng(seed: int | Generator | None = None, device: Device | str | None = None) -> Generator:
    """A generator of its own, or the one that it is given.

    >>> ts.random.default_rng(7).random(3).tolist() == ts.random.default_rng(7).random(3).tolist()
    True
    """
    return seed if isinstance(seed, Generator) else Generator(seed, device)


def rand(*shape: int) -> Tensor:
    """`random`, with the extents as arguments.

    >>> ts.random.rand(2, 3).shape
    (2, 3)
    """
    return random(shape)


def randn(*shape: int) -> Tensor:
    """`standard_normal`, with the extents as arguments.

    >>> ts.random.randn(2, 3).shape
    (2, 3)
    """
    return standard_normal(shape)
