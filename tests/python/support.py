"""What the tests share: types, data, seeds and comparisons."""

import os

import numpy as np
import pytest

import tensel as ts
from references import limits

INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = [dtype for dtype in (ts.float16, ts.float32, ts.float64) if ts.default_device().supports(dtype)]
DTYPES = [ts.bool, *INTEGERS, *FLOATS]

needs_float64 = pytest.mark.skipif(ts.float64 not in FLOATS, reason="the device has no float64")
ON_GLES = ts.default_device().id.startswith("gles")
# Such a kernel has room for two or three inputs, so less is fused.
FOUR_BINDINGS = not ON_GLES and os.environ.get("TENSEL_MINIMAL") == "1"
needs_vulkan = pytest.mark.skipif(ON_GLES, reason="OpenGL ES has no workgroups and runs no SPIR-V")
both_modes = pytest.mark.parametrize("mode", ["plain", "compiled"])


def seeds(count):
    """TENSEL_TEST_SCALE multiplies the number of seeds, and TENSEL_TEST_SEED is the first."""
    first = int(os.environ.get("TENSEL_TEST_SEED", "0"))
    return range(first, first + max(1, round(count * float(os.environ.get("TENSEL_TEST_SCALE", "1")))))


def run(mode, function, *arguments):
    """Calls the function on tensors, as it is or compiled."""
    tensors = [ts.asarray(a) if isinstance(a, np.ndarray) else a for a in arguments]
    return (ts.compile(function) if mode == "compiled" else function)(*tensors)


def iota(*shape, dtype=np.float32):
    return np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape)


def random_array(rng, shape, dtype):
    """Integers use all of their bits. Floats are small whole numbers, so that their sums are exact."""
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind == "f":
        return np.asarray(rng.integers(-9, 10, shape), dtype)
    return np.asarray(rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True))


def assert_same(tensor, expected, message=""):
    """The shape, the type and every value."""
    np.testing.assert_array_equal(np.asarray(tensor), expected, message, strict=True)


def crowded_array(rng, shape, dtype):
    """Values of every size, many of them equal, among which are the type's special ones."""
    if dtype.kind == "f":
        specials = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, np.finfo(dtype).max, np.finfo(dtype).min]
        spread = rng.standard_normal(shape) * 10.0 ** rng.integers(-2, 3, shape)
    else:
        specials, spread = [*limits(dtype), 0, 1], random_array(rng, shape, dtype)
    return np.where(rng.random(shape) < 0.4, rng.choice(np.array(specials, dtype), shape), spread).astype(
        dtype
    )
