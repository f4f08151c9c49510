"""Reading and assigning with every kind of key, beside NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tensel as ts
from strategies import arrays, examples, shapes, xps
from support import assert_same, both_modes, iota, run

A = iota(3, 4, 5, dtype=np.int32)
ROWS = np.array([True, False, True])
KEYS = np.s_[
    [2, 0, -1], [], [[0], [2]], np.array(1), (..., np.uint8([4, 4])), ([[0], [2]], [1, 3]),
    ([0, 2], slice(None), [1, 3]), (1, slice(1, 3), [1, 3, 0]), (slice(None), [1], None, [0, 2]),
    (slice(None), [1, 2], ..., [0, 2]), (slice(None, None, -1), 2, [0, 2]), A % 7 == 0, A < 0, ROWS,
    (ROWS, slice(None), [1, 4]), (slice(None), A[0] > 11), True, (0, False), (ROWS, 1), ([], [9]),
]  # fmt: skip


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_reading_and_assigning_agree_with_numpy(key):
    x, a = ts.asarray(A), A.copy()
    assert_same(x[key], a[key])
    x[key] = a[key] = -1 - iota(*a[key].shape, dtype=np.int32)
    assert_same(x, a)


@st.composite
def keys(draw, shape):
    """Tensors among slices, integers, new axes and an ellipsis."""
    parts = []
    for extent in shape:
        positions = arrays(st.sampled_from([(2,), (3, 1), ()]), dtype=np.int64).map(
            lambda a, n=extent: a % (2 * n) - n
        )
        masks = st.permutations(np.arange(extent) == 0).map(np.array)
        parts.append(draw(positions | st.slices(extent) | st.integers(-extent, extent - 1) | masks))
    first = draw(st.integers(0, len(parts)))
    parts[first : first + draw(st.integers(0, 1))] = draw(st.sampled_from([[...], [..., None]]))
    return tuple(parts)


@examples(12)
@given(st.data())
def test_any_key_agrees_with_numpy(data):
    a = data.draw(arrays(shapes(min_side=1)))
    key = data.draw(keys(a.shape) | xps.indices(a.shape, allow_newaxis=True))
    x = ts.asarray(a)
    assert_same(x[key], a[key])
    shape = np.shape(a[key])
    x[key] = a[key] = data.draw(arrays(shape[data.draw(st.integers(0, len(shape))) :], dtype=a.dtype))
    assert_same(x, a)


@both_modes
def test_filling_a_mask_waits_for_nothing_and_fuses(mode):
    def function(x):
        y = x * 2
        y[y > 30] = 0
        y[x[:, 0, 0] < 10] = x[0, 0]
        return y

    assert_same(run(mode, function, A), function(A))
    assert len(ts.explain(function(ts.asarray(A))).kernels) == 1


@both_modes
def test_indices_can_be_computed(mode):
    def function(x, order, row):
        y = x[order % 3][:, row]
        y[order[:2] % 3, 0] = row
        return y

    order = np.array([5, 1, 3, 3])
    assert_same(run(mode, function, A, order, 2), function(A, order, 2))


def test_gathered_integers_are_not_held_in_floats():
    assert ts.asarray([0, 17378479], ts.int32)[[1]].tolist() == [17378479]


@both_modes
@pytest.mark.parametrize("index", [3, -4, 2**32])
def test_an_index_out_of_range_raises_when_the_result_is_read(mode, index):
    y = run(mode, lambda x, i: x[i, 0] + 1, A, np.array([0, index]))
    with pytest.raises(IndexError, match=f"index {index} is out of range"):
        y.tolist()


@both_modes
@pytest.mark.parametrize("assignment", ["x[1] = y[i]", "x[...] = y[i]", "x += 2 * y[i]", "x[i] = 0"])
def test_assigning_what_a_bad_index_gave_loses_nothing(mode, assignment):
    def function(x, y, i):
        exec(assignment)

    a, b = np.arange(4).reshape(2, 2), np.array([5, 6])
    x, y = ts.asarray(a), ts.asarray(b)
    with pytest.raises(IndexError, match="index 2 is out of range"):
        run(mode, function, x, y, np.array([0, 2]))
    assert_same(x, a)
    run(mode, function, x, y, np.array([1, 0]))
    function(a, b, np.array([1, 0]))
    assert_same(x, a)


def test_an_index_error_from_an_earlier_call_stops_all_of_a_calls_assignments():
    @ts.compile
    def accumulate(count, total, value):
        count += 1
        total += value

    count, total = ts.asarray([0]), ts.asarray([3])
    bad = ts.compile(ts.take)(total, np.array([1]))
    with pytest.raises(IndexError, match="index 1"):
        accumulate(count, total, bad)
    with pytest.raises(IndexError, match="index 1"):
        total[:] = bad
    assert [count.tolist(), total.tolist()] == [[0], [3]]


def test_assigning_stores_no_more_than_the_value_and_waits_once():
    points = ts.asarray(np.arange(40_000, dtype=np.float32))[ts.arange(40_000)]
    rows = ts.zeros((2, 40_000))
    rows[0] = (points[:, None] - points)[5]
    assert_same(rows[0], 5 - np.arange(40_000, dtype=np.float32))

    x = ts.asarray(np.arange(8))[ts.arange(8)]
    x[0] += 1
    before = ts.stats().kernels_compiled, ts.stats().bytes_in_use
    for i in range(1, 8):
        x[i] += 1
    assert (ts.stats().kernels_compiled, ts.stats().bytes_in_use) <= before
    assert_same(x, np.arange(8) + 1)


def test_assigning_a_few_picks_lets_their_source_go():
    picks = ts.zeros((4, 2), ts.int32)
    before = ts.stats().bytes_in_use
    for i in range(4):
        picks[i] = ts.asarray(np.full(1 << 18, i, np.int32))[np.array([1, 5])]
    assert ts.stats().bytes_in_use - before < 1 << 20
    assert picks[:, 0].tolist() == [0, 1, 2, 3]


def test_an_assignment_that_fails_changes_nothing():
    x = ts.asarray(A)
    with pytest.raises(IndexError, match="index 4 is out of range"):
        x[0, ts.asarray([0, 4])] = 1
    assert_same(x, A)


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ([0.5], "integers or bool, not float32"),
        (ROWS[:2], r"mask of shape \[2\] does not match"),
        (([0, 1], [0, 1, 2]), "do not fit together"),
        ((A > 0, 0), "4 indices are too many"),
        (([0], ..., ...), "one ellipsis"),
        (([0], 4), "index 4 is out of range"),
        ("name", "not a str"),
    ],
)
def test_a_bad_key_names_the_cause(key, message):
    with pytest.raises(IndexError, match=message):
        ts.asarray(A)[key]


def test_an_index_error_spoils_only_its_own_result_among_many():
    x = ts.asarray([1, 2])
    results = [x + 1 for _ in range(70)] + [x[[5]]]
    ts.eval(*results)
    assert [y.tolist() for y in results[:-1]] == [[2, 3]] * 70
    with pytest.raises(IndexError, match="index 5"):
        results[-1].tolist()


def test_take_along_axis_does_not_store_a_broadcast_source():
    row, picks = np.arange(100_000)[None], np.arange(50_000)[:, None] * 2
    assert_same(ts.take_along_axis(row, picks, axis=1), picks)


def windows(xp):
    return ts.sliding_window_view if xp is ts else np.lib.stride_tricks.sliding_window_view


# Of a [40, 50] array and a few indices.
FROM_LARGE_VIEWS = {
    "broadcast axis": lambda xp, x, i: xp.broadcast_to(x, (10_000, 40, 50))[i],
    "past 2^32 elements": lambda xp, x, i: xp.broadcast_to(x, (2**22, 40, 50))[i, i, i],
    "beside a broadcast axis": lambda xp, x, i: xp.broadcast_to(x[::-1], (9, 40, 50))[::2, i, i],
    "windows": lambda xp, x, i: windows(xp)((x * 2).reshape(-1), 500)[i],
    "patches": lambda xp, x, i: windows(xp)(x, (9, 11))[i, i[::-1]],
    "along windows": lambda xp, x, i: xp.take_along_axis(windows(xp)(x, 25, 1), i[None, None, :1], axis=2),
    "flattened": lambda xp, x, i: xp.take(windows(xp)(x.T, 20, 0), i * 1000),
}


@pytest.mark.parametrize("name", FROM_LARGE_VIEWS)
def test_indexing_does_not_store_a_large_view(name):
    a, i = np.arange(2000, dtype=np.int32).reshape(40, 50), np.array([3, -1, 17], np.int32)
    result = FROM_LARGE_VIEWS[name](ts, ts.asarray(a), ts.asarray(i))
    assert ts.explain(result).temporary_bytes < 2 * a.nbytes
    assert_same(result, FROM_LARGE_VIEWS[name](np, a, i))


def test_an_index_along_a_broadcast_axis_is_still_checked():
    with pytest.raises(IndexError, match="index 1000 is out of range"):
        ts.broadcast_to(ts.asarray([1, 2]), (1000, 2))[[1000]].tolist()
