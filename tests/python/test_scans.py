"""Scans: every option, long and awkward shapes, rounding and special values."""

import itertools

import numpy as np
import pytest

import tensel as ts
from references import scan_reference
from support import FLOATS, INTEGERS, assert_same, both_modes, random_array, run

SCANS = ["cumsum", "cumprod", "cummax", "cummin"]


@pytest.mark.parametrize("name", SCANS)
@pytest.mark.parametrize(("exclusive", "reverse"), list(itertools.product([False, True], repeat=2)))
def test_every_option_along_every_axis(name, exclusive, reverse):
    a = random_array(np.random.default_rng(0), (67, 45, 35), ts.int32) | 1
    for axis in (None, 0, 1, -1):
        result = getattr(ts, name)(ts.asarray(a), axis, exclusive=exclusive, reverse=reverse, dtype=ts.int32)
        assert_same(result, scan_reference(name, a, axis, exclusive, reverse, ts.int32), f"axis {axis}")


@both_modes
@pytest.mark.parametrize(
    "shape", [(4097,), (700_001,), (16, 2**15), (2**15, 16), (8193, 65), (3, 100_003)], ids=str
)
def test_long_and_thin_shapes(mode, shape):
    a = random_array(np.random.default_rng(0), shape, ts.float32)
    for axis in range(a.ndim):
        assert_same(run(mode, lambda x, axis=axis: ts.cumsum(x, axis), a), scan_reference("cumsum", a, axis))


@pytest.mark.parametrize("dtype", [ts.bool, *INTEGERS], ids=str)
def test_integer_sums_widen_as_in_numpy(dtype):
    a = random_array(np.random.default_rng(0), (20_001,), dtype)
    assert_same(ts.cumsum(ts.asarray(a)), np.cumsum(a))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("shape", [(500_000,), (50_000, 7), (600, 700)], ids=str)
def test_float_sums_are_close_to_float64_and_repeat_exactly(dtype, shape):
    a = (np.random.default_rng(0).random(shape) / 16).astype(dtype)
    x = ts.asarray(a)
    result = np.asarray(ts.cumsum(x, 0))
    # float16 is summed in float32 and rounded once.
    tolerance = {"float16": 5e-4, "float32": 2e-6, "float64": 1e-13}[dtype.name]
    np.testing.assert_allclose(
        result, np.cumsum(a, 0, np.float64), tolerance, np.finfo(dtype).smallest_normal
    )
    assert_same(ts.cumsum(x, 0), result)


def test_float_products_are_close_to_float64():
    a = np.random.default_rng(0).uniform(0.99, 1.01, 20_000).astype(np.float32)
    np.testing.assert_allclose(np.asarray(ts.cumprod(ts.asarray(a))), np.cumprod(a, dtype=np.float64), 1e-4)


@pytest.mark.parametrize("name", SCANS)
@pytest.mark.parametrize("exclusive", [False, True])
def test_special_values_reach_only_what_follows_them(name, exclusive):
    a = np.ones((3, 20_000), np.float32)
    a[:, 12_345] = np.nan, np.inf, -np.inf
    result = getattr(ts, name)(ts.asarray(a), 1, exclusive=exclusive)
    assert_same(result, scan_reference(name, a, 1, exclusive))


def test_empty_and_zero_dimensional_inputs():
    assert_same(ts.cumsum(ts.zeros((3, 0)), 0), np.zeros((3, 0), np.float32))
    assert_same(ts.cumsum(ts.asarray(5)), np.cumsum(5))
