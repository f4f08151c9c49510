"""Reductions and normalisations, against NumPy at a higher precision."""

import warnings

import numpy as np
import pytest

import tensel as ts
from support import (
    DTYPES,
    FLOATS,
    FOUR_BINDINGS,
    ON_GLES,
    assert_same,
    both_modes,
    iota,
    random_array,
    run,
    seeds,
)

EXACT = ["sum", "max", "min", "argmax", "argmin", "any", "all", "count_nonzero"]
LAYOUTS = [ts.Layout.row_major(), ts.Layout.row_major(), ts.Layout.pack4(axis=0), ts.Layout.texel2x2()]
fuses_rows = pytest.mark.skipif(ON_GLES, reason="fragments cannot share a row")


def kernels(tensor):
    return [kernel.name for kernel in ts.explain(tensor).kernels]


def random_shape(rng):
    """Short, odd, round and long axes in any order."""
    shape = [int(rng.choice([1, 2, 3, 4, 5, 7, 16, 33, 64])) for _ in range(rng.integers(1, 5))]
    if rng.random() < 0.7:
        axis = rng.integers(len(shape))
        shape[axis] = max(int(2 ** rng.uniform(12, 19)) // int(np.prod(shape)), 1) * shape[axis]
    return shape


def random_case(rng, dtype):
    """An array, the same as a tensor behind a random layout and permutation, and some of its axes."""
    a = random_array(rng, random_shape(rng), dtype)
    order = rng.permutation(a.ndim).tolist() if rng.random() < 0.4 else list(range(a.ndim))
    x = ts.asarray(a, layout=LAYOUTS[rng.integers(len(LAYOUTS))])
    axes = tuple(rng.choice(a.ndim, rng.integers(1, a.ndim + 1), replace=False).tolist())
    return a.transpose(order), x, order, axes


def apply(rng, function, x):
    return (ts.compile(function) if rng.random() < 0.5 else function)(x)


@pytest.mark.parametrize("seed", seeds(48))
def test_exact_reductions_equal_numpy(seed):
    rng = np.random.default_rng(seed)
    name, dtype = EXACT[seed % len(EXACT)], DTYPES[rng.integers(len(DTYPES))]
    a, x, order, axes = random_case(rng, dtype)
    if name.startswith("arg"):
        axes = None if len(axes) > 2 else axes[0]
    options = {"axis": axes, "keepdims": bool(rng.integers(2))}
    result = apply(rng, lambda x: getattr(ts, name)(ts.permute_dims(x, order), **options), x)
    wide = name == "sum" and dtype.kind == "f"
    expected = np.asarray(getattr(np, name)(a.astype(np.float64) if wide else a, **options))
    assert_same(result, expected.astype(dtype) if wide else expected, f"{name} {a.shape} {order} {options}")


def softmax(a, axis):
    terms = np.exp(a - a.max(axis, keepdims=True))
    return terms / terms.sum(axis, keepdims=True)


ROUNDED = {
    "mean": np.mean,
    "var": np.var,
    "std": np.std,
    "logsumexp": lambda a, axis: np.log(np.exp(a).sum(axis)),
    "softmax": softmax,
    "log_softmax": lambda a, axis: np.log(softmax(a, axis)),
    "layer_norm": lambda a, axis: (
        (a - a.mean(axis, keepdims=True)) / np.sqrt(a.var(axis, keepdims=True) + 1e-5)
    ),
}


@pytest.mark.parametrize("seed", seeds(28))
def test_statistics_and_normalisations_are_close_to_exact(seed):
    rng = np.random.default_rng(seed)
    name, dtype = list(ROUNDED)[seed % len(ROUNDED)], FLOATS[rng.integers(len(FLOATS))]
    a, x, order, axes = random_case(rng, dtype)
    result = apply(rng, lambda x: getattr(ts, name)(ts.permute_dims(x, order), axis=axes), x)
    expected = ROUNDED[name](a.astype(np.longdouble), axes)
    assert (result.shape, result.dtype) == (np.shape(expected), dtype)
    error = np.finfo(dtype).eps * (1 if dtype == ts.float16 else 16)
    floor = np.finfo(dtype).tiny if name == "softmax" else error
    np.testing.assert_allclose(result, expected, error, floor, err_msg=f"{name} {a.shape} {order} {axes}")


def test_products_wrap_and_do_not_overflow_on_the_way():
    a = np.arange(1, 201).reshape(2, 100) | 1
    assert_same(ts.prod(a, axis=1), a.prod(1))
    assert_same(ts.prod(a, axis=0, dtype=ts.uint8), a.prod(0, np.uint8))
    assert ts.prod(np.float32([2.0**100, 2.0**-100] * 500 + [3])).item() == 3


@pytest.mark.parametrize("shape", [(200_000,), (200_000, 3), (3, 200_000)])
def test_long_sums_are_whole(shape):
    axis = shape.index(200_000)
    assert_same(ts.sum(np.ones(shape, np.float32), axis), np.ones(shape, np.float32).sum(axis))


def test_a_long_sum_stays_within_its_bound():
    a = np.random.default_rng(0).random(3_000_000, np.float32)
    np.testing.assert_allclose(ts.sum(a), a.sum(dtype=np.float64), 2e-6)


def test_a_large_mean_costs_the_variance_no_digits():
    a = (np.random.default_rng(0).normal(size=(3, 5000)) + 1e6).astype(np.float32)
    np.testing.assert_allclose(ts.var(a, 1, ddof=1), a.astype(np.float64).var(1, ddof=1), 1e-5)


def test_layer_norm_of_rows_that_do_not_fit_on_chip():
    a = (np.random.default_rng(0).normal(size=(3, 40_000)) + 1000).astype(np.float32)
    np.testing.assert_allclose(ts.layer_norm(a), ROUNDED["layer_norm"](a.astype(np.float64), 1), atol=1e-5)


def test_extremes_have_no_made_up_identity():
    for value in (-1e30, -np.inf):
        a = np.full(1000, value, np.float32)
        assert_same(ts.max(a), a.max())
        assert ts.argmax(a).item() == 0


def test_the_first_of_equal_extremes_wins_and_nan_beats_all():
    a = np.zeros(1024, np.float32)
    a[[3, 130, 900]] = 7
    assert ts.argmax(a).item() == 3
    a[0] = -0.0
    assert ts.argmin(ts.flip(ts.asarray(a))).item() == 0
    a[[500, 700]] = np.nan
    assert [ts.argmax(a).item(), ts.argmin(a).item()] == [500, 500]
    assert np.isnan([ts.max(a).item(), ts.min(a).item()]).all()


def test_padding_stays_out_of_a_sum():
    ones = ts.asarray(np.ones((3, 3), np.float32), layout=ts.Layout.texel2x2())
    packed = ts.to_layout(ones / ts.asarray([2.0]), ts.Layout.texel2x2())
    ts.eval(packed)
    assert ts.sum(packed).item() == 4.5


def test_half_precision_accumulates_in_float32():
    np.testing.assert_allclose(ts.layer_norm(np.float16([800, -800, 0, 0])), [1.414, -1.414, 0, 0], 1e-3)
    assert ts.mean(np.full(5000, 60000, np.float16)).item() == 60000


@pytest.mark.parametrize("length", [8, 40_000])
def test_masked_rows_and_infinities(length):
    a = np.full((3, length), -np.inf, np.float32)
    a[0, -2:], a[2, 5] = 1000, np.inf
    with np.errstate(invalid="ignore"):
        assert_same(ts.softmax(a), softmax(a, 1))
    np.testing.assert_allclose(ts.logsumexp(a, 1), [1000 + np.log(2), -np.inf, np.inf])


def test_empty_and_single_axes():
    empty = np.zeros((2, 0), np.float32)
    with warnings.catch_warnings(action="ignore"):
        for name in ("sum", "prod", "mean", "var", "any", "all", "count_nonzero"):
            for a, axis in [(empty, 0), (empty, 1), (iota(2, 1), 1), (iota(2, 2), ()), (iota(), None)]:
                assert_same(getattr(ts, name)(a, axis), np.asarray(getattr(np, name)(a, axis)), name)
    assert ts.max(empty, 0).shape == (0,)
    for name in ("max", "min", "argmax", "argmin"):
        with pytest.raises(ValueError, match=rf"{name}: shape \[2, 0\] has no elements"):
            getattr(ts, name)(empty, 1)


def test_bad_axes_are_named():
    with pytest.raises(ValueError, match="sum: axis -1 is given twice"):
        ts.sum(iota(2, 3), (1, -1))
    with pytest.raises(ValueError, match="mean: axis 2"):
        ts.mean(iota(2, 3), 2)


@fuses_rows
def test_a_row_that_fits_is_read_by_one_kernel():
    x, w = ts.asarray(iota(64, 1000)), ts.asarray(iota(1000))
    groups = ts.reshape(ts.layer_norm(ts.reshape(x, (64, 10, 100))), (64, 1000)) * w
    for y in (ts.softmax(x * 2), ts.max(x, 1) - ts.min(x, 1), ts.logsumexp(x, 0)):
        assert kernels(y) == ["reduce"]
    for y in (ts.layer_norm(x, w) + 1, groups):
        assert kernels(y) == (["reduce", "map"] if FOUR_BINDINGS else ["reduce"])


def test_a_short_sum_is_part_of_the_kernel_around_it():
    a = iota(50, 3) % 7
    x = ts.asarray(a)
    forces = ts.sum((x[None] - x[:, None]) * ts.sum((x[None] - x[:, None]) ** 2, -1, keepdims=True), 1)
    assert "map" not in kernels(forces)
    assert_same(
        forces, ((a[None] - a[:, None]) * ((a[None] - a[:, None]) ** 2).sum(-1, keepdims=True)).sum(1)
    )


@both_modes
@pytest.mark.parametrize(
    "program",
    [
        lambda xp, x: x - xp.sum(x, 1),
        lambda xp, x: x - xp.max(x, 1)[::-1, None],
        lambda xp, x: xp.sum(x, 0) + xp.sum(x, 1),
        lambda xp, x: xp.sum(x, 1) * xp.max(x, 1)[::-1],
        lambda xp, x: xp.sum(x * xp.min(x, 1, keepdims=True), 1)[5:30:3],
        lambda xp, x: xp.reshape(x - xp.min(x, 0), (-1,)),
        lambda xp, x: xp.argmin(xp.sum(x[:, None] * x[None, :9], 2), 1),
    ],
)
def test_results_are_used_in_the_rows_that_they_belong_to(program, mode):
    a = random_array(np.random.default_rng(0), (40, 40), ts.float32)
    assert_same(run(mode, lambda x: program(ts, x), a), program(np, a))


@both_modes
@pytest.mark.parametrize(
    ("shape", "window", "axis"), [((9000,), 32, 0), ((70, 90), (3, 5), None), ((50, 200), 7, 0)]
)
def test_rolling_statistics(shape, window, axis, mode):
    a = random_array(np.random.default_rng(0), shape, ts.float32)
    inner = tuple(range(len(shape), len(shape) + np.size(window)))
    result = run(mode, lambda x: ts.var(ts.sliding_window_view(x, window, axis), inner), a)
    np.testing.assert_allclose(
        result, np.lib.stride_tricks.sliding_window_view(a, window, axis).var(inner), 1e-5
    )
    with pytest.raises(ValueError, match=r"window \[4\] does not fit in shape \[3\]"):
        ts.sliding_window_view(iota(3), 4)


@both_modes
def test_results_that_share_a_kernel_keep_their_own_values(mode):
    def program(xp, x):
        shared = x * x
        return shared + 1, shared > 9, xp.flip(x, 1) - shared, x[::-1] * 2, xp.sum(shared, 0)

    a = random_array(np.random.default_rng(0), (70, 333), ts.float32)
    results = run(mode, lambda x: program(ts, x), a)
    ts.eval(*results)
    for result, expected in zip(results, program(np, a), strict=True):
        assert_same(result, expected)


@both_modes
@pytest.mark.parametrize("shape", [(3001, 10), (700, 50), (5, 300, 64)])
def test_short_rows_that_are_used_again(shape, mode):
    a, w = (random_array(np.random.default_rng(0), s, ts.float32) for s in (shape, shape[-1:]))
    result = run(mode, lambda x, w: ts.softmax(x + w) * x, a, w)
    np.testing.assert_allclose(result, softmax((a + w).astype(np.float64), -1) * a, 1e-6)
