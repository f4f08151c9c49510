"""Ranges, padding and joining: their accuracy, their edges and what they fuse into."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tensel as ts
from strategies import arrays, examples, shapes
from support import assert_same, both_modes, iota, run

MODES = ["constant", "edge", "wrap", "reflect", "symmetric"]


@pytest.mark.parametrize(
    "limits",
    [(0, 1, 11), (-1, 1, 2001), (1e-30, 1e-29, 77), (-3e37, 1e38, 1000), (1e-20, 1, 50), (7, -0.3, 99_999)],
)
def test_linspace_is_float64s_rounded_once(limits):
    np.testing.assert_array_max_ulp(
        np.asarray(ts.linspace(*limits)), np.linspace(*limits, dtype=np.float32), 1
    )


@pytest.mark.parametrize("limits", [(0, 1, 0.1), (-1, 1, 0.1), (5.5, -3, -0.37), (1, 0, 0.5), (0.5, 1, 1e30)])
def test_float_ranges_have_numpys_length_and_values(limits):
    assert_same(ts.arange(*limits), np.arange(*limits).astype(np.float32))


def test_integer_ranges_are_exact_at_the_ends_of_their_types():
    assert ts.arange(2**64 - 3, 2**64 - 1, dtype=ts.uint64).tolist() == [2**64 - 3, 2**64 - 2]
    assert ts.arange(-(2**63), 2**63 - 1, 2**63).tolist() == [-(2**63), 0]
    assert ts.arange(2**32 - 1, 0, -(2**31), dtype=ts.uint32).tolist() == [2**32 - 1, 2**31 - 1]
    assert_same(ts.linspace(-5, 10, 7, dtype=ts.int16), np.linspace(-5, 10, 7, dtype=np.int16))


@pytest.mark.parametrize("mode", MODES)
@examples(4)
@given(st.data())
def test_pad_agrees_with_numpy(mode, data):
    a = data.draw(arrays(shapes(1, 3, min_side=1)))
    widths = [(data.draw(st.integers(0, 7)), 11 - data.draw(st.integers(0, 11))) for _ in a.shape]
    assert_same(ts.pad(a, widths, mode), np.pad(a, widths, mode))


@pytest.mark.parametrize("values", [7, (1, 2), ((1, 2), (3, 4))], ids=str)
def test_pad_takes_a_constant_for_each_side(values):
    a = iota(2, 3)
    assert_same(ts.pad(a, (1, 2), constant_values=values), np.pad(a, (1, 2), constant_values=values))


@pytest.mark.parametrize("rank", range(5, 9))
def test_pad_at_high_ranks(rank):
    a, mode = iota(*[2, 3] * 4)[(0,) * (8 - rank)], MODES[rank - 5]
    widths = [(axis % 2, axis % 3) for axis in range(rank)]
    assert_same(ts.pad(ts.asarray(a), widths, mode), np.pad(a, widths, mode))


def test_padding_an_empty_tensor_gives_zeros():
    assert_same(
        ts.pad(ts.asarray(np.ones((0, 4), np.float32)), ((1, 1), (0, 0))), np.zeros((2, 4), np.float32)
    )


@both_modes
def test_concat_of_more_inputs_than_bindings(mode):
    assert run(mode, lambda *xs: ts.concat(xs), *(np.float32([k]) for k in range(32))).tolist() == list(
        range(32)
    )


def test_stack_of_a_thousand():
    x = ts.asarray(iota(1000, 2))
    assert_same(ts.stack(list(x)[::-1]), iota(1000, 2)[::-1])


@pytest.mark.parametrize("layout", [ts.Layout.pack4(), ts.Layout.texel2x2()], ids=repr)
def test_a_stencil_of_rearrangements_is_one_kernel(layout):
    def function(xp, x):
        framed = xp.pad(x, 1, "edge")
        return xp.concat([framed[2:, 1:-1] - xp.roll(x, 1, axis=1), xp.tril(x) + xp.eye(5, 7, dtype=x.dtype)])

    result = function(ts, ts.asarray(iota(5, 7), layout=layout))
    assert len(ts.explain(result).kernels) == 1
    assert_same(result, function(np, iota(5, 7)))


@pytest.mark.parametrize("decimals", [2, -1])
@pytest.mark.parametrize("dtype", [ts.float32, ts.int32], ids=str)
def test_round_to_decimals(dtype, decimals):
    a = np.array([-25, -15, -14.987, 5, 15, 16.125, 25.004, 2**24 + 6], dtype)
    np.testing.assert_allclose(ts.round(a, decimals), np.round(a, decimals), rtol=2e-7 * (dtype.kind == "f"))


def test_integers_that_round_to_one_float_are_not_close():
    assert ts.isclose([2**40, 5, -(2**63)], [2**40 + 1, 5, 2**63 - 1], rtol=0).tolist() == [
        False,
        True,
        False,
    ]


x = ts.zeros((2, 3))
ERRORS = [
    (lambda: ts.arange(0, 1, 0), ValueError, "step cannot be zero"),
    (lambda: ts.arange(0, ts.nan), ValueError, "no usable length"),
    (lambda: ts.arange(300, dtype=ts.uint8), ValueError, "out of range for uint8"),
    (lambda: ts.arange(2**62), ValueError, "arange.*limit"),
    (lambda: ts.linspace(0, 1, -1), ValueError, "linspace.*negative"),
    (lambda: ts.linspace(0, 1, 2**40, dtype=ts.int32), MemoryError, "linspace.*limit"),
    (lambda: ts.tril(1), ValueError, "tril: a 0-d"),
    (lambda: ts.meshgrid([1], indexing="yx"), ValueError, "not 'yx'"),
    (lambda: ts.concat([]), ValueError, "nothing to join"),
    (lambda: ts.concat([x, x.T]), ValueError, r"\[2, 3\] and \[3, 2\] differ on more than axis 0"),
    (lambda: ts.concat([x, x[0]]), ValueError, r"\[2, 3\] and \[3\]"),
    (lambda: ts.stack([x, x[:1]]), ValueError, "stack: shapes"),
    (lambda: ts.pad(x, -1), ValueError, "cannot be negative"),
    (lambda: ts.pad(x, 1.5), TypeError, "must hold integers"),
    (lambda: ts.pad(x, (1, 2, 3)), ValueError, "a pair for each axis"),
    (lambda: ts.pad(x, 1, "median"), ValueError, "not 'median'"),
    (lambda: ts.pad(x[:0], 1, "wrap"), ValueError, "axis 0 is empty"),
    (lambda: ts.roll(x, (1, 2, 3), (0, 1)), ValueError, "do not suit axes"),
    (lambda: ts.tile(x, -1), ValueError, "tile: the count -1"),
    (lambda: ts.repeat(x, [1, -1], 0), ValueError, "a count is negative"),
    (lambda: ts.repeat(x, [1, 2**40], 0), MemoryError, "the counts add up to more than the limit"),
    (lambda: ts.repeat(x, [1, 2], 1), ValueError, "do not suit extent 3"),
    (lambda: ts.moveaxis(x, (0, 0), (0, 1)), ValueError, "given twice"),
    (lambda: ts.split(x, 2, 1), ValueError, "array_split"),
    (lambda: ts.cumulative_sum(x), ValueError, "needs an axis"),
    (lambda: ts.reshape(x.T, -1, copy=False), ValueError, "takes a copy"),
    (lambda: ts.asarray([1], copy=False), ValueError, "asarray: this takes a copy"),
]


@pytest.mark.parametrize(("call", "kind", "message"), ERRORS, ids=[message for _, _, message in ERRORS])
def test_error_names_the_cause(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def test_repeat_and_tile_work_at_the_greatest_rank():
    a = np.arange(24, dtype=np.int32).reshape(2, *[1] * 7, 3, *[1] * 6, 4)
    assert_same(ts.repeat(a, 2, axis=8), np.repeat(a, 2, axis=8))
    assert_same(ts.tile(a, (2, *[1] * 14, 3)), np.tile(a, (2, *[1] * 14, 3)))
