"""Random numbers: their exact bits, their distributions, and fresh draws in compiled functions."""

import numpy as np
import pytest
import scipy.stats

import tensel as ts
from support import FLOATS, assert_same

# The first two numbers of std::mt19937_64 with its default seed.
SEED, STREAMS = 5489, (14514284786278117030, 4620546740167642908)


def philox(stream, position):
    words, key = [position, stream >> 32], stream % 2**32
    for _ in range(10):
        product = words[0] * 0xD256D193
        words, key = [product >> 32 ^ key ^ words[1], product % 2**32], (key + 0x9E3779B9) % 2**32
    return words[1] << 32 | words[0]


def bits(draw, count):
    return [philox(STREAMS[draw], position) for position in range(count)]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_floats_are_the_top_bits_of_philox(dtype):
    rng, digits = ts.random.default_rng(SEED), np.finfo(dtype).nmant + 1
    for draw in range(2):
        wanted = np.array([(word >> 64 - digits) / 2**digits for word in bits(draw, 60)], dtype)
        assert_same(rng.random((6, 10), dtype), wanted.reshape(6, 10))


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(0, 1, "bool"), (-128, 127, "int8"), (-5, 9, "int32"), (0, 2**32 - 1, "uint32"), (-7, 3**39, "int64"),
     (1, 2**64 - 1, "uint64"), (-(2**63), 2**63 - 1, "int64")],
)  # fmt: skip
def test_integers_scale_a_long_fraction(low, high, dtype):
    span = high - low + 1
    pairs = zip(bits(0, 50), bits(1, 50), strict=True)
    wanted = [low + (((first << 64) + second * (span > 2**32)) * span >> 128) for first, second in pairs]
    got = ts.random.default_rng(SEED).integers(low, high, 50, dtype, endpoint=True)
    assert_same(got, np.array(wanted, dtype))


def test_integers_leave_out_the_end_and_refuse_bad_bounds():
    rng = ts.random.default_rng(0)
    assert set(rng.integers(3, size=200).tolist()) == {0, 1, 2}
    assert set(rng.integers(-2, 0, 200).tolist()) == {-2, -1}
    with pytest.raises(ValueError, match="no number"):
        rng.integers(3, 3)
    with pytest.raises(ValueError, match="uint8"):
        rng.integers(0, 257, dtype=ts.uint8)
    with pytest.raises(TypeError, match="integers"):
        rng.integers(0, 2.5)


@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
def test_normal_numbers_are_normal_and_independent(dtype):
    rng = ts.random.default_rng(1)
    a, b = (np.asarray(rng.standard_normal(100_000, dtype)) for _ in range(2))
    assert a.dtype == dtype
    assert scipy.stats.kstest(a, "norm").pvalue > 0.001
    assert abs(np.corrcoef([a[1:], a[:-1], b[1:], a[1:] ** 2]) - np.eye(4)).max() < 0.02


def test_parameters_broadcast():
    rng = ts.random.default_rng(2)
    normal = np.asarray(rng.normal([0, 100], [1, 5], (20000, 2)))
    np.testing.assert_allclose([normal.mean(0), normal.std(0)], [[0, 100], [1, 5]], atol=0.15)
    assert scipy.stats.kstest(np.asarray(rng.uniform(-1, 3, 20000)), "uniform", (-1, 4)).pvalue > 0.001
    assert rng.uniform([[0], [1]], [2, 3, 4]).shape == (2, 3)
    with pytest.raises(ValueError, match="size"):
        rng.normal([[0], [1]], 1, 2)
    with pytest.raises(ValueError, match="negative"):
        rng.normal(0, -1)


def test_a_permutation_sorts_random_keys():
    order = np.argsort(np.array(bits(0, 40), np.uint64))
    assert_same(ts.random.default_rng(SEED).permutation(40), order)
    a = np.arange(80, dtype=np.int32).reshape(2, 40)
    assert_same(ts.random.default_rng(SEED).permutation(a, axis=1), a[:, order])


def test_a_draw_fuses_and_keeps_its_numbers():
    x = ts.random.default_rng(3).standard_normal(1000)
    assert len(ts.explain(x * 2 + 1).kernels) == 1
    assert_same(x * 2, np.asarray(x) * 2)


def test_without_a_seed_generators_differ():
    assert ts.random.default_rng().random(4).tolist() != ts.random.default_rng().random(4).tolist()


def test_a_compiled_function_draws_what_the_plain_one_would():
    def noisy(x):
        return x + ts.random.random(x.shape) - ts.random.rand(*x.shape) * 2

    x = ts.zeros(50)
    runs = []
    for function in (noisy, compiled := ts.compile(noisy), compiled):
        ts.random.seed(4)
        runs.append([function(x).tolist() for _ in range(3)])
    assert runs[0] == runs[1] == runs[2]
    assert runs[0][0] != runs[0][1] != runs[0][2]


@pytest.mark.parametrize(("seed", "repeats"), [(5, True), (None, False)])
def test_a_generator_made_inside_a_compiled_function(seed, repeats):
    function = ts.compile(lambda x: x + ts.random.default_rng(seed).random(8))
    assert (function(ts.zeros(8)).tolist() == function(ts.zeros(8)).tolist()) == repeats
