"""Scatters against NumPy's put_along_axis and ufunc.at."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import tensel as ts
from references import UFUNCS, applied, key_along
from strategies import examples
from support import FLOATS, assert_same, both_modes, crowded_array, random_array, run

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

HOWS = ["put", *UFUNCS]


@pytest.mark.parametrize("how", HOWS)
@pytest.mark.parametrize("dtype", [ts.bool, ts.uint8, ts.int32, ts.uint32, ts.int64, *FLOATS], ids=str)
def test_colliding_indices_combine(how, dtype):
    rng = np.random.default_rng(0)
    make = crowded_array if dtype.kind != "f" or how not in ("add", "multiply") else random_array
    x, values = make(rng, (60,), dtype), make(rng, (200,), dtype)
    if dtype.kind == "f" and how == "multiply":
        values = rng.choice([-1, 0.5, 1, 2], 200).astype(dtype)
    indices = np.minimum(rng.integers(-50, 90, 200), 40)
    assert_same(ts.scatter(x, indices, values, how=how), applied(how, x, indices, values))


@examples(12)
@given(st.data())
def test_any_shape_and_axis(data):
    shape = data.draw(hnp.array_shapes(max_dims=3, max_side=6))
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    spread = [data.draw(st.sampled_from([extent, 1])) for extent in shape]
    spread[axis] = data.draw(st.integers(0, 9))
    indices = data.draw(hnp.arrays(np.int16, spread, elements=st.integers(-shape[axis], shape[axis] - 1)))
    how = data.draw(st.sampled_from(["put", "add"]))
    rng = np.random.default_rng(1)
    x, values = random_array(rng, shape, ts.float32), random_array(rng, spread, ts.float32)
    wanted = applied(how, x, key_along(shape, indices, axis), values)
    assert_same(ts.scatter(x, indices, values, axis, how=how), wanted)


@both_modes
@pytest.mark.parametrize(
    ("how", "dtype"), [("put", ts.float32), ("add", ts.float32), ("add", ts.int32)], ids=str
)
def test_rows_share_an_index(mode, how, dtype):
    rng = np.random.default_rng(2)
    x, values = random_array(rng, (9, 2, 5), dtype), random_array(rng, (30, 7, 1, 5), dtype)
    indices = rng.integers(-9, 5, (30, 7))
    got = run(mode, lambda x, i, v: ts.scatter_rows(x + 1, i, v * 2, how=how) - x, x, indices, values)
    assert_same(got, applied(how, x + 1, indices, values * 2) - x)


@pytest.mark.parametrize("dtype", [ts.int32, ts.int64, ts.float32], ids=str)
@pytest.mark.parametrize("bins", [1, 100, 50000])
def test_long_runs_of_one_index_and_short_ones(dtype, bins):
    rng = np.random.default_rng(3)
    indices = np.where(rng.random(70001) < 0.7, bins // 2, rng.integers(0, bins, 70001))
    x, values = np.zeros(bins, dtype), random_array(rng, indices.shape, dtype)
    assert_same(ts.scatter_add(x, indices, values), applied("add", x, indices, values))


def test_float_sums_are_accurate_and_the_same_on_every_run():
    rng = np.random.default_rng(4)
    indices, values = rng.integers(0, 100, 70001), rng.random(70001, np.float32)
    first, second = (np.asarray(ts.scatter_add(np.zeros(100, np.float32), indices, values)) for _ in range(2))
    assert first.tobytes() == second.tobytes()
    np.testing.assert_allclose(first, np.bincount(indices, values), rtol=128 * 2.0**-24)


def test_flat_positions_and_numbers_as_values():
    x = np.zeros((2, 3), np.float32)
    assert_same(ts.scatter(x, [[-1], [1]], 0.5), np.float32([[0, 0.5, 0], [0, 0, 0.5]]))
    assert_same(ts.scatter(x, [], 1), x)


@pytest.mark.parametrize("index", [3, -4, 2**32, -(2**63)])
@pytest.mark.parametrize("how", ["put", "add"])
def test_an_index_out_of_range_raises_and_leaves_the_tensor_alone(index, how):
    x = ts.asarray([1, 2, 3])
    with pytest.raises(IndexError, match=f"scatter: index {index} .* extent 3"):
        np.asarray(ts.scatter(x, [0, index], 9, how=how))
    assert x.tolist() == [1, 2, 3]


def test_put_assigns_through_a_view_unless_an_index_is_bad():
    x = ts.asarray([[1, 2, 3], [4, 5, 6]])
    ts.put(ts.flip(x), [0, 4], [60, 20])
    ts.put_along_axis(x, [[0], [1]], 0, 1)
    with pytest.raises(IndexError, match="put: index 6"):
        ts.put(x, [0, 6], 9)
    with pytest.raises(IndexError, match="put: index 2"):
        ts.put_along_axis(x, [[0, 0, 2]], 9, 0)
    assert x.tolist() == [[0, 20, 3], [4, 0, 60]]


def test_arguments_that_do_not_suit_are_named():
    x = ts.zeros((2, 3))
    with pytest.raises(ValueError, match=r"indices of shape \[3, 1\].*\[2, 3\]"):
        ts.scatter(x, np.zeros((3, 1), int), 1, axis=1)
    with pytest.raises(ValueError, match=r"values of shape \[2, 1\]"):
        ts.scatter(x, [0, 1], [[1], [2]])
    with pytest.raises(IndexError, match="integers"):
        ts.scatter(x, [0.5], 1)
    with pytest.raises(ValueError, match=r"'sum'.*'add'"):
        ts.scatter(x, [0], 1, how="sum")
