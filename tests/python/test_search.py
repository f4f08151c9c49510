"""Selection by masks, searches, the set functions and histograms, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import tensel as ts
from strategies import examples
from support import FLOATS, assert_same, both_modes, crowded_array, run

SOME_DTYPES = [ts.bool, ts.int8, ts.uint64, *FLOATS]


@pytest.mark.parametrize("dtype", SOME_DTYPES, ids=str)
def test_compress_keeps_the_order_however_many_are_kept(dtype):
    rng = np.random.default_rng(0)
    a = crowded_array(rng, (20011,), dtype)
    chance = np.interp(np.arange(a.size), [0, 4500, 10000, 15000], [0, 0, 1, 1])
    for mask in (rng.random(a.size) < chance, np.zeros(a.size, bool)):
        assert_same(ts.compress(mask, a), a[mask])


def test_compress_fuses_the_condition_and_what_follows():
    a = np.random.default_rng(1).standard_normal(8192).astype(np.float32)
    x = ts.asarray(a)
    y = ts.compress(x > 0, x * 2) + 1
    assert len(ts.explain(y).kernels) == 1
    assert_same(y, a[a > 0] * 2 + 1)


def test_compress_takes_slices_by_a_condition_of_any_length():
    a = np.arange(24, dtype=np.int32).reshape(2, 4, 3)
    for condition in ([0, 1, 1, 0], [1, 0, 1], [1, 0, 0, 1, 0]):
        assert_same(ts.compress(condition, a, 1), np.compress(condition, a, 1))
    with pytest.raises(IndexError, match="compress: index 4"):
        np.asarray(ts.compress([1, 0, 0, 0, 1], a, 1))


@examples(12)
@given(
    hnp.arrays(
        np.float32, hnp.array_shapes(min_side=0, max_side=7), elements=st.sampled_from([0, -0.0, 1, np.nan])
    )
)
def test_nonzero_gives_coordinates(a):
    for got, wanted in zip(ts.nonzero(a), np.nonzero(a), strict=True):
        assert_same(got, wanted)
    assert_same(ts.argwhere(a), np.argwhere(a))
    assert_same(ts.flatnonzero(a), np.flatnonzero(a))


@pytest.mark.parametrize("name", ["nonzero", "unique_values", "unique_all", "bincount", "histogram"])
def test_a_shape_that_depends_on_data_cannot_be_compiled(name):
    with pytest.raises(ValueError, match="compiled function"):
        ts.compile(getattr(ts, name))(ts.asarray([1, 2]))


@pytest.mark.parametrize("dtype", SOME_DTYPES, ids=str)
def test_searchsorted_and_isin_on_every_kind_of_value(dtype):
    rng = np.random.default_rng(2)
    a, values = crowded_array(rng, (300,), dtype), crowded_array(rng, (7, 50), dtype)
    for side in ("left", "right"):
        assert_same(ts.searchsorted(np.sort(a), values, side), np.searchsorted(np.sort(a), values, side))
    assert_same(ts.isin(values, a[:40]), np.isin(values, a[:40]))


@both_modes
def test_searchsorted_through_a_sorter(mode):
    a, values = np.int32([5, 1, 9, 5, 3]), np.float32([0, 5, 5.5, 10])
    got = run(mode, lambda x, v: ts.searchsorted(x, v, sorter=ts.argsort(x)), a, values)
    assert_same(got, np.searchsorted(a, values, sorter=np.argsort(a)))


def test_searches_with_numbers_and_with_nothing():
    a, empty = np.int8([1, 5, 127]), np.int8([])
    assert [int(ts.searchsorted(a, value)) for value in (-1000, 5, 5.5, 1000)] == [0, 1, 2, 3]
    assert_same(ts.searchsorted(empty, a), np.zeros(3, np.int64))
    assert_same(ts.isin(a, empty, invert=True), np.ones(3, bool))
    assert_same(ts.isin(a, 5), a == 5)
    assert ts.isin(5, a)


@pytest.mark.parametrize("dtype", [ts.bool, ts.int64, ts.float32], ids=str)
@pytest.mark.parametrize("shape", [(), (0, 2), (15, 21)])
def test_the_set_functions(dtype, shape):
    a = crowded_array(np.random.default_rng(3), shape, dtype)
    wanted = np.unique_all(a)
    assert_same(ts.unique_values(a), wanted.values)
    for result in (ts.unique_all(a), ts.unique_counts(a), ts.unique_inverse(a)):
        for field in result._fields:
            assert_same(getattr(result, field), getattr(wanted, field), field)
    for got, part in zip(ts.unique(a, True, True, True), np.unique(a, True, True, True), strict=True):
        assert_same(got, part)


@pytest.mark.parametrize(("size", "top"), [(0, 1), (100, 7), (70001, 256), (70001, 9000)])
def test_bincount(size, top):
    a = np.random.default_rng(4).integers(0, top, size, np.int16)
    assert_same(ts.bincount(a, minlength=10), np.bincount(a, minlength=10))


def test_bincount_sums_weights_and_refuses_negatives():
    assert_same(ts.bincount([2, 0, 2], [0.5, 1, 2]), np.float32([1, 0, 2.5]))
    assert not np.signbit(np.asarray(ts.bincount([2, 0, 2], [0.5, 1, 2]))).any()
    with pytest.raises(ValueError, match=r"bincount.*-1"):
        ts.bincount([1, -1])


@examples(25)
@given(
    st.sampled_from([ts.uint8, ts.int64, *FLOATS]),
    st.integers(5, 60),
    st.sampled_from([None, (0.1, 7.3), (-300, 700), (3, 3)]),
    st.integers(0, 1000),
)
def test_histograms_have_numpys_edges_and_agree_on_them(dtype, bins, limits, seed):
    a = np.random.default_rng(seed).uniform(0, 11, 100).astype(dtype)
    edges = np.histogram_bin_edges(a, bins, limits)
    near = np.concatenate([edges, np.nextafter(edges, -np.inf), np.nextafter(edges, np.inf)])
    a = np.append(a, near.clip(a.min(), a.max()).astype(dtype))
    counts, edges = np.histogram(a, bins, limits)
    got = ts.histogram(a, bins, limits)
    assert_same(got[1], edges.astype(dtype if dtype.kind == "f" else np.float32))
    assert_same(got[0], np.histogram(a, edges)[0])
    assert int(np.asarray(got[0]).sum()) == counts.sum()


def test_histograms_between_given_edges_compare_without_rounding():
    a = np.float32([0.1, 0.2, 0.3, 0.7, np.nan, np.inf, -np.inf, 0])
    edges = [-np.inf, 0.1, 0.3, 0.3, 0.7]
    assert_same(ts.histogram(a, edges)[0], np.histogram(a, edges)[0])
    large = np.int32([2**24, 2**24 + 1, 2**24 + 2])
    assert ts.histogram(large, [0, 2**24 + 1, 2**40])[0].tolist() == [1, 2]


def test_equal_bins_need_no_search_and_drop_what_is_outside():
    a = np.float32([np.nan, np.inf, -np.inf, 3e38, -3e38, -1e-6, 0, 0.25, 1, 1.000001])
    counts = ts.histogram(a, 4, (0, 1))[0]
    assert "searchsorted" not in [kernel.name for kernel in ts.explain(counts).kernels]
    assert counts.tolist() == [1, 1, 0, 1]


@both_modes
def test_histograms_with_weights_and_as_densities(mode):
    a, weights = np.float32([0.5, 1, 3, 3, 9]), np.float32([1, 2, 3, 4, 5])
    got = run(mode, lambda x, w: ts.histogram(x, [0, 1, 4], density=True, weights=w)[0], a, weights)
    np.testing.assert_allclose(got, np.histogram(a, [0, 1, 4], density=True, weights=weights)[0], 1e-6)


@pytest.mark.parametrize(
    ("a", "bins", "message"),
    [
        ([1, np.nan], 3, "finite"),
        ([1, 2], 0, "bins is 0"),
        ([1, 2], [2, 1], "edges"),
        ([1e9, 1e9], 3, "fewer"),
    ],
)
def test_histograms_refuse_what_numpy_does(a, bins, message):
    with pytest.raises(ValueError, match=message):
        ts.histogram(np.float32(a), bins)
