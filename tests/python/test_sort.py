"""sort, argsort and topk against NumPy's stable sort, bit for bit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import tensel as ts
from strategies import examples
from support import DTYPES, FLOATS, assert_same, both_modes, crowded_array, needs_vulkan, run

# Longer than any workgroup holds.
LONG = 9001


def order_of(a, axis=-1, descending=False):
    if descending:
        a = -a if a.dtype.kind == "f" else ~a
    return np.argsort(a, axis, kind="stable")


def assert_same_bits(tensor, expected):
    bits = f"u{expected.dtype.itemsize}"
    assert tensor.dtype == expected.dtype
    assert_same(np.asarray(tensor).view(bits), expected.view(bits))


def check_sorts(a, axis=-1, descending=False, mode="plain"):
    order = order_of(a, axis, descending)
    assert_same(run(mode, lambda x: ts.argsort(x, axis, descending=descending), a), order)
    values = run(mode, lambda x: ts.sort(x, axis, descending=descending), a)
    assert_same_bits(values, np.take_along_axis(a, order, axis))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_type_sorts_in_both_directions(dtype):
    a = crowded_array(np.random.default_rng(0), (37, 61), dtype)
    for descending in (False, True):
        check_sorts(a, descending=descending)


@pytest.mark.parametrize(
    ("dtype", "descending"),
    [(ts.uint8, True), (ts.int64, False), (ts.float32, False), (FLOATS[0], True)],
    ids=str,
)
def test_long_rows_are_stable(dtype, descending):
    check_sorts(crowded_array(np.random.default_rng(1), (LONG,), dtype), descending=descending)


@examples(20)
@given(st.data())
def test_any_shape_and_axis(data):
    a = data.draw(
        hnp.arrays(
            np.float32, hnp.array_shapes(max_dims=3, min_side=0, max_side=9), elements=st.floats(width=32)
        )
    )
    check_sorts(a, data.draw(st.integers(-a.ndim, a.ndim - 1)))


@pytest.mark.parametrize(
    "length", [2, 3, 255, 256, 257, 1024, 1025, 2048, 2049, 3840, 4096, 4097, 7680, 7681]
)
def test_lengths_at_the_edges_of_tiles(length):
    a = np.random.default_rng(length).integers(0, 256, (5, length), np.uint8)
    assert_same(ts.argsort(a), order_of(a))


@both_modes
@pytest.mark.parametrize("shape", [(3, 50, 70), (2, LONG, 3)])
def test_a_middle_axis(mode, shape):
    a = crowded_array(np.random.default_rng(2), shape, ts.int8)
    assert_same(run(mode, lambda x: ts.argsort(x, 1), a), order_of(a, 1))


@needs_vulkan
def test_many_long_rows_share_bands_of_several_tiles():
    a = np.random.default_rng(3).integers(0, 256, (2049, 4100), np.uint8)
    assert_same(ts.sort(a), np.sort(a, kind="stable"))


def test_a_row_of_many_bands():
    a = np.random.default_rng(4).standard_normal(
        1_000_003 if not ts.default_device().is_software else 150_001
    )
    assert_same(ts.sort(a.astype(np.float32)), np.sort(a.astype(np.float32)))


@pytest.mark.parametrize("length", [100, LONG])
def test_the_work_before_and_after_fuses_in_any_layout(length):
    rng = np.random.default_rng(5)
    a, b, c = (rng.integers(0, 100, (5, length), np.uint8) for _ in range(3))
    x = ts.asarray(a, layout=ts.Layout.pack4(axis=0))
    y = ts.to_layout(ts.flip(ts.sort(x + ts.asarray(b))) + ts.asarray(c), ts.Layout.texel2x2())
    assert_same(y, np.flip(np.sort(a + b)) + c)


def test_no_axis_flattens_and_a_bad_one_is_refused():
    assert_same(ts.sort(np.array([[4, 1], [3, 2]]), None), np.array([1, 2, 3, 4]))
    with pytest.raises(ValueError, match=r"argsort.*axis"):
        ts.argsort(np.zeros(3, np.int32), 1)


@pytest.mark.parametrize(
    ("shape", "k", "axis", "dtype"),
    [
        ((5, 20), 20, 1, ts.int32),
        ((5, 20), 0, 1, ts.int32),
        ((5, 1001), 7, 1, ts.float32),
        ((700, 3), 1, 0, ts.bool),
        ((30011,), 3, 0, ts.int8),
    ],
    ids=str,
)
@pytest.mark.parametrize("largest", [True, False])
def test_topk_is_the_start_of_a_stable_sort(shape, k, axis, dtype, largest):
    a = crowded_array(np.random.default_rng(6), shape, dtype)
    if a.ndim == 2:
        # Here every chunk ties with the padding.
        np.moveaxis(a, axis, -1)[0] = np.nan if dtype.kind == "f" else not largest
    order = np.take(order_of(a, axis, largest), range(k), axis)
    top = ts.topk(a, k, axis, largest=largest)
    assert_same(top.indices, order)
    assert_same_bits(top.values, np.take_along_axis(a, order, axis))


@pytest.mark.parametrize("k", [-1, 4])
def test_topk_refuses_more_than_there_are(k):
    with pytest.raises(ValueError, match=f"topk: k is {k}.*3"):
        ts.topk(np.zeros(3, np.float32), k)
