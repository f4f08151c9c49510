"""Every row of the scalar table, and every cast, against NumPy. The bounds are those of docs/accuracy.md."""

import math

import numpy as np
import pytest
import scipy.special

import tensel as ts
from support import DTYPES, FLOATS, INTEGERS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

PREDICATES = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
PREDICATES += ["logical_and", "logical_or", "logical_xor", "logical_not", "isnan", "isinf", "isfinite"]
PREDICATES += ["signbit"]
ON_ANYTHING = ["add", "multiply", "abs", "maximum", "minimum", "floor", "ceil", "trunc", "real", "imag"]
ON_NUMBERS = ["subtract", "negative", "positive", "sign", "square", "round", "conj"]
ON_BITS = ["bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_invert"]
ON_FLOATS = ["copysign", "nextafter"]
ON_INTEGERS = ["floor_divide", "remainder", "fmod", "bitwise_left_shift", "bitwise_right_shift"]
TRIGONOMETRY = {"sin": 3, "cos": 3, "tan": 5, "asin": 3, "acos": 3, "atan": 3, "atan2": 3}
ULPS = {"sqrt": 0.51, "exp": 1, "exp2": 1, "log": 1.5, "log2": 2, "sinh": 3, "cosh": 2, "tanh": 3}
ULPS |= {"asinh": 3, "acosh": 3, "atanh": 5, **TRIGONOMETRY}
ULPS |= {"expm1": 2, "log10": 1.5, "log1p": 2, "hypot": 1.5}


def in_one_kernel(tensors):
    """The tensors stacked as rows. Compiling is most of a test's time."""
    row = ts.asarray(np.arange(len(tensors), dtype=np.int32)[:, None])
    stacked = tensors[0]
    for i, tensor in enumerate(tensors):
        assert tensor.dtype == stacked.dtype
        stacked = ts.where(row == i, tensor, stacked)
    return np.asarray(stacked)


def call(module, name, a, b):
    return getattr(module, name)(*(a, b)[: getattr(getattr(np, name), "nin", 1)])


def run_rows(names, a, b):
    x, y = ts.asarray(a), ts.asarray(b)
    return dict(zip(names, in_one_kernel([call(ts, name, x, y) for name in names]), strict=True))


def edge_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = [
            0,
            info.tiny,
            0.1,
            0.5,
            1 - info.epsneg,
            1,
            1 + info.eps,
            1.5,
            2,
            2.5,
            3,
            7,
            20.625,
            88.5,
            1000,
        ]
        sizes += [2.0**info.nmant - 0.5, 2.0**info.nmant + 1, info.max / 3, info.max, np.inf, np.nan]
        return np.array(sizes + [-size for size in sizes], dtype)
    info = np.iinfo(dtype)
    sizes = [
        0,
        1,
        2,
        3,
        5,
        7,
        8,
        15,
        16,
        31,
        32,
        33,
        63,
        64,
        65,
        768,
        769,
        2**24 + 1,
        2**31,
        2**32,
        2**32 + 1,
    ]
    values = [info.min, info.min + 1, info.max - 1, info.max, *sizes, *(-size for size in sizes)]
    return np.array([value for value in values if info.min <= value <= info.max], dtype)


def random_values(dtype, count, seed):
    """Every size that the type holds is about as likely. Floats also crowd the range where most use is."""
    rng = np.random.default_rng(seed)
    bits = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype)
    if dtype.kind == "b":
        return rng.random(count) < 0.5
    if dtype.kind != "f":
        return bits >> rng.integers(0, 8 * dtype.itemsize, count).astype(dtype)
    usual = (rng.uniform(-1, 1, count) * 2.0 ** rng.integers(-2, 12, count)).astype(dtype)
    return np.where((rng.random(count) < 0.6) | is_subnormal(bits), usual, bits)


def operand_pairs(dtype, count=20000):
    edges = np.meshgrid(edge_values(dtype), edge_values(dtype))
    return [np.concatenate([edge.ravel(), random_values(dtype, count, i)]) for i, edge in enumerate(edges)]


def is_subnormal(x):
    """Whether a driver may take it for zero. That never happens to float16, which is computed in float32."""
    if x.dtype.kind != "f" or x.dtype == np.float16:
        return np.zeros(x.shape, bool)
    return (x != 0) & (abs(x) < np.finfo(x.dtype).tiny)


def assert_matches(name, got, exact, operands, ulps=0):
    """NaN, infinities and the signs of zeros must agree, whatever `ulps` allows."""
    wanted = exact.astype(got.dtype)
    right = got == wanted
    if got.dtype.kind == "f":
        unit = np.spacing(np.minimum(abs(wanted), np.finfo(got.dtype).max / 1.5))
        right |= np.isfinite(wanted) & (abs(got - exact) <= ulps * unit.astype(exact.dtype))
        # Here NumPy's choice between 0 and -0 depends on the processor or the type.
        if name not in ("maximum", "minimum", "nextafter"):
            right &= np.signbit(got) == np.signbit(wanted)
        flushed = is_subnormal(np.nextafter(wanted, 0)) | is_subnormal(wanted)
        right |= (np.isnan(got) & np.isnan(wanted)) | (flushed & (got == 0))
    wrong = np.flatnonzero(~right)[:4]
    assert wrong.size == 0, f"{name}{[x[wrong] for x in operands]} gave {got[wrong]}, not {wanted[wrong]}"


def wider(x):
    return x.astype(np.longdouble if x.dtype == np.float64 else np.float64)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_exact_rows_match_numpy(dtype):
    more = {"b": ON_BITS, "f": ON_NUMBERS + ON_FLOATS}.get(dtype.kind, ON_NUMBERS + ON_BITS + ON_INTEGERS)
    a, b = operand_pairs(dtype)
    for name, got in (run_rows(ON_ANYTHING + more, a, b) | run_rows(PREDICATES, a, b)).items():
        assert got.dtype == (bool if name in PREDICATES else dtype)
        assert_matches(name, got, call(np, name, a, b), (a, b))


@pytest.mark.skipif(ts.float64 not in FLOATS, reason="the device has no float64")
@pytest.mark.parametrize("name", ["trunc", "round"])
def test_doubles_round_at_ties_and_past_32_bits(name):
    sizes = np.array(
        [0, 0.1, np.nextafter(0.5, 0), 0.5, 0.7, 1.5, 2.5, 2**31 + 1.5, 2**52 - 0.5, 2**52 + 1, np.inf]
    )
    a = np.concatenate([sizes, -sizes])
    assert np.asarray(getattr(ts, name)(ts.asarray(a))).tobytes() == getattr(np, name)(a).tobytes()


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_powers_wrap_and_negative_ones_truncate(dtype):
    a, b = operand_pairs(dtype)
    wanted = np.where(b >= 0, a ** np.maximum(b, 0), np.where(abs(a) == 1, a ** (b & 1), 0))
    assert_matches("pow", np.asarray(ts.asarray(a) ** ts.asarray(b)), wanted, (a, b))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_float_remainders_are_exact_and_quotients_round_once(dtype):
    a, b = operand_pairs(dtype)
    got = run_rows(["divide", "floor_divide", "remainder", "fmod", "reciprocal"], a, b)
    assert_matches("fmod", got["fmod"], np.fmod(a, b), (a, b))
    assert_matches("reciprocal", got["reciprocal"], 1 / wider(a), (a,), np.where(abs(a) < 2.0**99, 0.51, 2.5))
    exact = wider(a) / wider(b)
    assert_matches("divide", got["divide"], exact, (a, b), ulps=np.where(abs(exact) > 2.0**-99, 0.51, 2.5))
    keep = ~is_subnormal(np.fmod(a, b))
    a, b, rest, quotient = a[keep], b[keep], got["remainder"][keep], got["floor_divide"][keep]
    assert_matches("remainder", rest, a % b, (a, b))
    small = abs(a // b) < 2.0 ** (np.finfo(dtype).nmant - 2)
    assert_matches("floor_divide", quotient, a // b, (a, b), ulps=np.where(small, 0, 4))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_functions_stay_within_their_bounds(dtype):
    a, b = operand_pairs(dtype, 100000)
    for name, got in run_rows(ULPS, a, b).items():
        ulps = 0.51 if dtype == np.float16 else ULPS[name]
        assert_matches(name, got, call(np, name, wider(a), wider(b)), (a, b), ulps)


def normal_below(x):
    """The chance that a normal variable is below x. SciPy has no long doubles, so they take the square."""
    tail = scipy.special.erfcx(abs(x).astype(np.float64) / 2**0.5) * np.exp(-x * x / 2) / 2
    return np.where(x < 0, tail, 1 - tail)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_activations_stay_within_their_bounds(dtype):
    a = np.concatenate([operand_pairs(dtype)[0], np.linspace(-12, 12, 50001).astype(dtype)])
    x, t = wider(a), ts.asarray(a)
    got = in_one_kernel([ts.erf(t), ts.sigmoid(t), ts.gelu(t), ts.gelu_tanh(t)])
    half = dtype == np.float16
    erf = np.array([math.erf(value) for value in a], x.dtype)
    assert_matches("erf", got[0], erf, (a,), 0.51 if half else 3)
    assert_matches("sigmoid", got[1], 1 / (1 + np.exp(-x)), (a,), 0.51 if half else 5)
    root = np.sqrt(8 / np.arccos(x.dtype.type(-1)))
    gates = normal_below(x), 1 / (1 + np.exp(-root * (x + 0.044715 * x**3)))
    for name, result, gate in zip(["gelu", "gelu_tanh"], got[2:], gates, strict=True):
        lost = (gate < 2 * np.finfo(np.float32 if half else dtype).tiny) & (abs(wider(result)) < 1e-35)
        ulps = 0.52 if half else 10 - 3 * np.log(gate[~lost])
        assert_matches(name, result[~lost], (x * gate)[~lost], (a[~lost],), ulps)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_logaddexp_neither_overflows_nor_loses_the_smaller_term(dtype):
    a, b = operand_pairs(dtype)
    exact = np.logaddexp(wider(a), wider(b))
    got = np.asarray(ts.logaddexp(a, b))
    # Under a small result, only the terms' own last places are known.
    large = ~(abs(exact) < 1)
    assert_matches("logaddexp", got[large], exact[large], (a[large], b[large]), 2)
    assert abs(got - exact)[~large].max() <= 2 * np.finfo(dtype).eps
    assert np.asarray(ts.logaddexp(np.array(-8, dtype), 0)) == pytest.approx(3.354063729e-4, 1e-3)


def test_philox_gives_the_published_answers():
    counters = np.array([0, 2**64 - 1, 0x85A308D3_243F6A88], np.uint64)
    keys = np.array([0, 2**32 - 1, 0x13198A2E], np.uint64)
    wanted = [0x6CD10DF2_FF1DAE59, 0xAB4FD7AD_2C3F628B, 0xF62A4C12_DD7CE038]
    assert ts.philox(counters, keys).tolist() == wanted


@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
def test_angles_next_to_quarter_turns_keep_their_digits(dtype):
    far = 2.0 ** np.linspace(14, np.finfo(dtype).maxexp - 2, 20000) // 1
    turns = np.concatenate([np.arange(1, 20000), far])
    # The float32 numbers that lie closest to a quarter turn, below and above the switch between methods,
    # and the closest float64.
    closest = [252.89820861816406, 16367173 * 2.0**72, 6381956970095103 * 2.0**797]
    a = np.append(turns * (np.pi / 2), closest).astype(dtype)
    for name, got in run_rows(["sin", "cos", "tan"], a, a).items():
        assert_matches(name, got, getattr(np, name)(wider(a)), (a,), ULPS[name])


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_float_powers_stay_within_their_bound(dtype):
    a, b = operand_pairs(dtype)
    rng = np.random.default_rng(2)
    bases = np.append(abs(a), rng.uniform(0.5, 2, a.size)).astype(dtype)
    exponents = (rng.uniform(-1, 1, bases.size) * np.finfo(dtype).maxexp / np.log2(wider(bases))).astype(
        dtype
    )
    a, b = np.append(a, bases), np.append(b, np.where(is_subnormal(exponents), 0, exponents))
    exact = wider(a) ** wider(b)
    ulps = 1 + np.nan_to_num(abs(np.log2(abs(exact))), posinf=0) / 24
    assert_matches("pow", np.asarray(ts.asarray(a) ** ts.asarray(b)), exact, (a, b), ulps)


@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
def test_results_that_a_float_holds_come_out_exactly(dtype):
    cases = [(n, k, n**k) for n in range(-2100, 2100) for k in range(25) if abs(n) ** k <= 2**24]
    cases += [(n * n, 0.5, n) for n in range(4096)] + [(2, k, 2.0**k) for k in range(-126, 128)]
    a, b, wanted = np.array(cases, dtype).T
    np.testing.assert_array_equal(ts.asarray(a) ** ts.asarray(b), wanted)
    k = np.arange(-126, 128).astype(dtype)
    np.testing.assert_array_equal(ts.exp2(ts.asarray(k)), 2**k)
    np.testing.assert_array_equal(ts.log2(ts.asarray(2**k)), k)
    np.testing.assert_array_equal(ts.log10(np.array([10**k for k in range(11)], dtype)), range(11))
    n = np.arange(1, 4096).astype(dtype)
    np.testing.assert_array_equal(ts.sqrt(ts.asarray(n * n)), n)
    np.testing.assert_array_equal(ts.asarray(n * n[::-1]) / ts.asarray(n), n[::-1])


def test_faults_that_peers_have_shipped():
    np.testing.assert_array_equal(ts.asarray(np.int32([-1, -5, -768, -769])) % 768, [767, 763, 0, 767])
    np.testing.assert_array_equal(ts.pow(-2, ts.asarray(np.float32([2, 3, 0.5]))), [4, -8, np.nan])
    assert np.asarray(ts.asarray(np.float32(-2000)) ** 2) == 4000000
    np.testing.assert_array_equal(ts.tanh(ts.asarray(np.float32([1000, -1000]))), [1, -1])
    x = ts.asarray(np.float32(20.625))
    assert np.asarray(0.5 * x * (1 + ts.tanh(0.7978845608 * (x + 0.044715 * x**3)))) == 20.625
    assert np.asarray(ts.gelu(x)) == np.asarray(ts.gelu_tanh(x)) == 20.625
    assert np.isnan(ts.sinh(ts.asarray(np.float32("nan"))))


def saturated(x, dtype):
    """A cast from floats to integers, where NumPy's depends on the processor if the value does not fit."""
    bits = max(8 * dtype.itemsize, 32)
    highest = 2 ** (bits - (dtype not in (np.uint32, np.uint64))) - 1
    whole = [int(value) for value in np.nan_to_num(x.astype(np.float64))]
    return np.array([min(max(value, -(2 ** (bits - 1))), highest) % 2**64 for value in whole], np.uint64)


def cast_sources(dtype):
    """Includes numbers at and beside the ties of each narrower float type."""
    ties = [(2**digits + odd << shift) + nudge for digits in (11, 24, 53) for odd in (1, 3)
            for shift in range(64 - digits) for nudge in (-1, 0, 1)]  # fmt: skip
    ties = np.array(ties, np.uint64)
    near = [ties.astype(dtype), (-ties.astype(np.int64)).astype(dtype)]
    if dtype.kind == "f":
        near.append((ties * 2.0**-50).astype(dtype))
    return np.concatenate([edge_values(dtype), *near, random_values(dtype, 4000, 0)])[:4000]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_cast_matches_numpy(dtype):
    sources = [cast_sources(source) for source in DTYPES]
    results = in_one_kernel([ts.astype(ts.asarray(x), dtype) for x in sources])
    for x, got in zip(sources, results, strict=True):
        wanted = saturated(x, dtype) if x.dtype.kind == "f" and dtype.kind in "iu" else x
        assert_matches(f"{x.dtype} to {dtype}", got, wanted.astype(dtype), (x,))


@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
def test_every_float16_and_every_tie_between_two_converts_exactly(dtype):
    halves = np.arange(65536, dtype=np.uint16).view(np.float16)
    wide = halves.astype(dtype)
    assert_matches("widen", np.asarray(ts.astype(ts.asarray(halves), dtype)), wide, (halves,))
    ties = np.append((wide[1:] + wide[:-1]) / 2, np.array([65520, -65520], dtype))
    x = np.concatenate([wide, ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties)])
    assert_matches("narrow", np.asarray(ts.astype(ts.asarray(x), ts.float16)), x.astype(np.float16), (x,))
