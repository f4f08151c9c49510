"""Kinds of fault that other GPU libraries have shipped, each as a small input with its right result."""

import functools
import operator

import numpy as np
import pytest

import tensel as ts
from support import assert_same, both_modes, iota, run

TEXELS = ts.Layout.texel2x2()
PACKED = pytest.mark.parametrize("layout", [ts.Layout.row_major(), ts.Layout.pack4(), TEXELS], ids=repr)


@both_modes
@pytest.mark.parametrize("shape", [(1_000_000,), (200_000, 3), (3, 200_000)], ids=str)
def test_long_scan_of_ones_is_exact(mode, shape):
    ones, axis = np.ones(shape, np.float32), int(np.argmax(shape))
    assert_same(run(mode, lambda x: ts.cumsum(x, axis), ones), ones.cumsum(axis))


@pytest.mark.parametrize("rank", range(5, 9))
def test_high_ranks(rank):
    a = iota(*[3, 2, 3, 2, 3, 2, 3, 2][:rank])

    def function(xp, x):
        moved = xp.permute_dims(xp.flip(x + 1, 1)[::2, ..., ::-1], (*range(1, rank), 0))
        padded = xp.pad(xp.where(moved > 9, moved, -moved), [(0, 1), *[(0, 0)] * (rank - 2), (2, 0)])
        return xp.cumsum(padded, axis=rank - 3)

    assert_same(function(ts, ts.asarray(a)), function(np, a))


def test_degenerate_scan():
    assert ts.cumsum(ts.asarray([[1.0, 2.0]]), 0, exclusive=True, reverse=True).tolist() == [[0, 0]]


def test_permutation_is_not_its_inverse():
    y = ts.permute_dims(ts.asarray(iota(1, 2, 3, 4)), (0, 2, 3, 1))
    assert y.shape == (1, 3, 4, 2)
    assert y.reshape(-1)[:4].tolist() == [0, 12, 1, 13]


def test_reshape_of_packed_data():
    assert_same(ts.asarray(iota(9, 1), layout=TEXELS).reshape((3, 3, 1)), iota(3, 3, 1))


@PACKED
def test_padding_does_not_leak_into_a_sum(layout):
    halves = ts.to_layout(ts.sigmoid(ts.asarray(np.zeros((129, 129), np.float32), layout=layout)), layout)
    ts.eval(halves)
    assert_same(halves @ halves, np.full((129, 129), 32.25, np.float32))
    for axis in (0, 1):
        assert set(ts.cumsum(halves * halves, axis, reverse=True)[(slice(None),) * axis + (0,)].tolist()) == {
            32.25
        }


@PACKED
def test_padding_does_not_leak_as_nan(layout):
    ones, two = ts.asarray(np.ones((3, 3), np.float32), layout=layout), ts.asarray([2.0], layout=layout)
    quotient = ts.to_layout(ones / two, layout)
    ts.eval(quotient)
    assert ts.sum(quotient).item() == ts.cumsum(quotient)[-1].item() == 4.5


@PACKED
def test_broadcast_of_one_element(layout):
    assert_same(ts.asarray(iota(4, 6), layout=layout) + ts.asarray([1.0], layout=layout), iota(4, 6) + 1)


@PACKED
def test_work_is_sized_from_the_result(layout):
    operands = [ts.asarray(a, layout=layout) for a in ([True, False] * 4, [0.0], iota(8))]
    assert ts.where(*operands).tolist() == [0, 1, 0, 3, 0, 5, 0, 7]


def test_integers_are_not_held_in_floats():
    x = ts.asarray([16777217, 17378479], ts.int32)
    assert (x[:1] == ts.asarray([16777216], ts.int32)).tolist() == [False]
    assert (x[:1] == ts.asarray([16777216.0])).tolist() == [False]
    assert x[1:].tolist() == [17378479]


def test_remainder_of_negatives():
    assert (ts.asarray([-1, -5, -768, -769], ts.int32) % ts.asarray([768], ts.int32)).tolist() == [
        767,
        763,
        0,
        767,
    ]


def test_power_of_a_negative_base():
    result = ts.asarray([-2.0, -2, -2, -2000]) ** ts.asarray([2, 3, 0.5, 2])
    assert_same(result, np.float32([4, -8, np.nan, 4_000_000]))


def test_no_overflow_inside_a_function():
    assert ts.tanh(ts.asarray([-1000.0, 1000.0])).tolist() == [-1, 1]


@pytest.mark.parametrize("value", [-1e30, -np.inf])
def test_no_made_up_identity(value):
    a = np.full(10_000, value, np.float32)
    assert_same(ts.cummax(ts.asarray(a)), a)
    assert_same(ts.cummin(ts.asarray(-a)), -a)


def test_special_values():
    zero = ts.asarray([0.0])
    assert np.isnan((zero / zero).item())
    assert_same(ts.relu(ts.asarray([-np.inf, np.nan])), np.float32([0, np.nan]))
    assert np.isnan(ts.sinh(ts.asarray([np.nan])).item())
    assert ts.clip(ts.asarray([-1.0, 2.0]), 0, np.inf).tolist() == [0, 2]


def test_half_precision_is_summed_in_float32():
    assert ts.cumsum(ts.asarray([60000, 60000, -60000, -60000], ts.float16))[-1].item() == 0
    assert ts.cumsum(ts.asarray(np.ones(10_000, np.float16)))[-1].item() == 10_000


@both_modes
def test_empty_tensors_broadcast(mode):
    empty = np.zeros((2, 0), np.float32)
    assert_same(run(mode, operator.add, empty, iota(2, 1)), empty)


def test_more_workgroups_than_one_launch_axis_allows():
    images = np.random.default_rng(0).integers(0, 256, (66_000, 1, 1, 1), np.uint8)
    blurred = ts.image.box_blur(ts.asarray(images), 1)
    assert ts.explain(blurred).kernels[0].workgroups > 65_535
    assert_same(blurred, images)


@both_modes
def test_more_inputs_than_bindings(mode):
    inputs = [np.float32([k]) for k in range(32)]
    assert run(mode, lambda *xs: functools.reduce(operator.add, xs), *inputs).item() == 496


def test_larger_than_one_binding_names_the_limit():
    limit = ts.default_device().max_buffer_bytes
    with pytest.raises(MemoryError, match=str(limit)):
        ts.eval(ts.broadcast_to(ts.asarray([1.0]), limit // 4 + 1024) + 1)


def test_cache_keys_do_not_collide():
    x = ts.asarray([-1.0, 1.0])
    assert [ts.relu(x).tolist(), abs(x).tolist()] == [[0, 1], [1, 1]]
    assert ts.sigmoid(x).tolist() == pytest.approx([0.26894142, 0.73105858])
    for constant in (1000015, 1000025):
        for mode in ("plain", "compiled"):
            assert run(mode, lambda x, c=constant: x + c, x).tolist() == [constant - 1, constant + 1]


def test_invisible_colour_does_not_bleed():
    row = ts.asarray([[[255, 0, 0, 0], [255, 255, 255, 255], [255, 0, 0, 0]]], ts.uint8)
    assert ts.image.box_blur(row, 1)[0, 1].tolist() == [255, 255, 255, 85]


@pytest.mark.parametrize("dtype", [ts.uint8, ts.uint16], ids=str)
def test_window_sums_do_not_overflow(dtype):
    white = np.full((50, 60, 4), np.iinfo(dtype).max, dtype)
    assert_same(ts.image.box_blur(ts.asarray(white), 200), white)
    transparent = white * np.array([1, 1, 1, 0], dtype)
    assert_same(ts.image.box_blur(ts.asarray(transparent), 200), 0 * white)


def test_radius_beyond_the_image():
    image = np.full((3, 3), 200, np.uint8)
    assert_same(ts.image.box_blur(ts.asarray(image), 10), image)


def test_a_long_queue_finishes():
    step = ts.compile(lambda x: x + 1)
    x = ts.zeros(8)
    for _ in range(3000):
        x = step(x)
    assert x.tolist() == [3000] * 8


def test_a_long_lazy_chain_finishes():
    x = ts.asarray([0], ts.int32)
    for _ in range(20_000):
        x = x + 1
    assert x.item() == 20_000
