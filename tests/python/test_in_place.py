"""Item assignment and in-place operators: who sees them, how they cast, and what compiled functions do."""

import copy
import operator

import numpy as np
import pytest

import tensel as ts
from support import DTYPES, assert_same, both_modes, iota, run, seeds


def random_view(rng, shape):
    """A function that takes the namespace and an array of that shape."""
    axes = tuple(map(int, rng.permutation(len(shape))))
    key = tuple(
        int(rng.integers(n)) if rng.random() < 0.15 else slice(None, None, int(rng.choice([1, 1, 1, -1, 2])))
        for n in shape
    )
    start = int(rng.integers(2)) if shape and shape[0] > 1 else 0
    views = [
        lambda xp, x: xp.permute_dims(x, axes),
        lambda xp, x: x[(*key, ...)],
        lambda xp, x: x[start:] if shape else x[None],
        lambda xp, x: xp.reshape(x, tuple(shape[axis] for axis in axes)),
        lambda xp, x: xp.reshape(x, (-1, *shape[2:])),
        lambda xp, x: xp.reshape(x, (2, -1) if np.prod(shape) % 2 == 0 else (1, -1)),
    ]
    return views[rng.integers(len(views))]


@pytest.mark.parametrize("seed", seeds(8))
def test_random_views_and_writes_alias_as_in_numpy(seed):
    def program(xp, first):
        rng, named = np.random.default_rng(seed), [first]
        for step in range(9):
            x = named[rng.integers(max(len(named) - 3, 0), len(named))]
            if step % 3 < 2:
                named.append(random_view(rng, x.shape)(xp, x))
            elif step % 2:
                x[...] = xp.flip(x) * 2
            else:
                x += 100
        return named

    a = iota(4, 3, 6, dtype=np.int32)
    x = ts.asarray(a, layout=ts.Layout.pack4() if seed % 4 == 3 else None)
    layout = x.layout
    results = run(["plain", "compiled"][seed % 2], lambda x: program(ts, x), x)
    flat = ts.concat([x, *results], axis=None)
    assert_same(flat, np.concat([a, *program(np, a)], axis=None))
    assert x.layout == layout


def test_a_reshape_is_a_view_exactly_where_numpys_is():
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(300):
        a = root = iota(4, 3, 6)
        x = origin = ts.asarray(a)
        for _ in range(4):
            view = random_view(rng, a.shape)
            a, x = view(np, a), view(ts, x)
        assert ts.may_share_memory(x, origin) == np.may_share_memory(a, root)
        outcomes.add(ts.may_share_memory(x, origin))
    assert outcomes == {False, True}


def test_earlier_results_and_picked_elements_keep_their_values():
    x = ts.asarray([1, 2, 3])
    doubled, element, view = x * 2, x[0], x[0, ...]
    x[0], x[2] = x[2], x[0]
    element += 10
    assert [t.tolist() for t in (x, doubled, element, view)] == [[3, 2, 1], [2, 4, 6], 11, 3]


def test_overlapping_operands_are_read_first():
    x = ts.asarray([1, 2, 3, 4])
    x[1:] += x[:-1]
    assert x.tolist() == [1, 3, 5, 7]


@pytest.mark.parametrize(
    "build",
    [
        ts.asarray, ts.copy, copy.copy, copy.deepcopy, ts.Tensor.flatten, lambda x: +x, lambda x: x[[0]],
        lambda x: ts.concat([x]), lambda x: ts.stack([x]), lambda x: ts.pad(x, 0), lambda x: ts.roll(x, 0),
        lambda x: ts.tile(x, 1), lambda x: ts.repeat(x, 1), lambda x: ts.diff(x, n=0),
        lambda x: ts.einsum("i->i", x), lambda x: ts.full(1, x), lambda x: ts.reshape(x, 1, copy=True),
        lambda x: x.sum(axis=()), lambda x: x.max(keepdims=True), lambda x: x.mean(axis=0),
        lambda x: ts.meshgrid(x)[0], ts.sort, ts.cumsum,
        lambda x: x[True], lambda x: x.astype(x.dtype), lambda x: x.round(), ts.unique_values,
    ],
)  # fmt: skip
def test_an_operation_with_nothing_to_do_still_gives_a_new_tensor(build):
    x = ts.asarray([1.0])
    assert not ts.may_share_memory(x, build(x))


def test_no_copy_gives_the_tensor_itself():
    x = ts.zeros(2)
    assert ts.astype(x, ts.float32, copy=False) is x
    assert ts.may_share_memory(ts.asarray(x, copy=False), x)


OPERATORS = "iadd isub imul ifloordiv imod ipow iand ior ixor ilshift irshift itruediv imatmul"


@pytest.mark.parametrize("name", OPERATORS.split())
def test_each_operator_updates_its_tensor(name):
    a, b = iota(2, 2, dtype=np.float32 if name == "itruediv" else np.int32) + 5, np.int8([[1, 2], [4, 2]])
    x = ts.asarray(a)
    assert getattr(operator, name)(x, b) is x
    assert_same(x, getattr(operator, name)(a, b))


@pytest.mark.parametrize("target", DTYPES, ids=str)
def test_in_place_casting_is_refused_where_numpy_refuses_it(target):
    def is_refused(xp, other):
        x = xp.zeros(2, dtype=target)
        try:
            x += xp.ones(2, dtype=other) if isinstance(other, np.dtype) else other
        except TypeError:
            return True
        assert x.dtype == target
        return False

    others = [*DTYPES, True, 1, 0.5]
    assert [is_refused(ts, other) for other in others] == [is_refused(np, other) for other in others]


def test_assignment_casts_and_broadcasts():
    x = ts.zeros((2, 3), ts.uint8)
    x[0] = np.array([[1.9, 2.9, 3.9]])
    x[1, 1:] = ts.asarray(258)
    x[1, 0] = 7.5
    assert x.tolist() == [[1, 2, 3], [7, 2, 2]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: operator.setitem(x, 0, 300), "300 is out of range for uint8"),
        (lambda x: operator.setitem(x, 0, [1, 2]), r"shape \[2\] does not broadcast to \[3\]"),
        (lambda x: operator.setitem(x, x < 9, [1, 2]), r"shape \[2\] does not broadcast to \[6\]"),
        (lambda x: operator.iadd(x[0], x), "cannot be stored in place"),
        (lambda x: operator.iadd(ts.broadcast_to(x, (2, 2, 3))[0], 1), "read-only"),
    ],
)
def test_a_refused_assignment_changes_nothing(call, message):
    x = ts.ones((2, 3), ts.uint8)
    with pytest.raises(ValueError, match=message):
        call(x)
    assert x.tolist() == [[1] * 3] * 2


def test_a_heat_step_in_place_is_one_kernel():
    def step(u):
        u[1:-1, 1:-1] += 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
        u[0] = 1

    a = iota(6, 7)
    x = ts.asarray(a)
    step(a), step(x)
    assert len(ts.explain(x).kernels) == 1
    assert_same(x, a)


def test_filling_element_by_element():
    x = ts.zeros(300, ts.int32)
    for i in range(300):
        x[i] = i
    assert_same(x, np.arange(300, dtype=np.int32))


def test_a_compiled_function_assigns_to_its_arguments_at_each_call():
    traces = []

    @ts.compile
    def scale(x, gain):
        traces.append(None)
        gain += 1
        x[1:] *= gain

    x, other = ts.asarray([1, 2, 3]), ts.asarray([[1, 1, 1], [5, 5, 5]])
    assert scale(x, 1) is None
    scale(x, 2), scale(other[1], 1)
    assert (x.tolist(), other.tolist(), len(traces)) == ([1, 12, 18], [[1, 1, 1], [5, 10, 10]], 1)


def test_a_compiled_function_keeps_state_in_captured_tensors():
    total, history, traces, made = ts.zeros(2), ts.asarray([0.0, 0.0, 0.0]), [], []
    newest = history[2:]

    @ts.compile
    def step(x):
        traces.append(None)
        if not made:
            made.append(ts.zeros((), ts.int32))
        made[0] += 1
        before = total * 1
        total[:] += x
        history[:2] = history[1:]
        newest[:] = total[0]
        return before, history + 0

    for i in range(1, 6):
        before, seen = step(ts.asarray([1.0, 2.0]))
        assert (before.tolist(), total.tolist(), made[0].item()) == ([i - 1, 2 * i - 2], [i, 2 * i], i)
        assert seen.tolist() == history.tolist() == [max(i - 2, 0), i - 1, i]
    assert len(traces) == 2
    step.explain(ts.asarray([1.0, 2.0]))
    assert made[0].item() == 5


@both_modes
def test_an_assignment_is_seen_under_a_tensors_other_names(mode):
    x = ts.asarray([1, 2])

    def twice(a, b):
        a += 10
        return b * 1

    def as_captured(a):
        a += 10
        return x * 1

    def as_argument(a):
        x[:] += 10
        return a * 1

    assert run(mode, twice, x, x[::-1]).tolist() == [12, 11]
    assert run(mode, as_captured, x[:1]).tolist() == [21, 12]
    assert run(mode, as_argument, x).tolist() == x.tolist() == [31, 22]


def test_a_trace_that_fails_assigns_nothing():
    x = ts.asarray([1, 2])

    def function(a):
        x[0] = 9
        return a + ts.zeros(3)

    with pytest.raises(ValueError, match="do not broadcast"):
        ts.compile(function)(ts.zeros(2))
    assert x.tolist() == [1, 2]


def test_an_export_refuses_to_drop_an_assignment_to_a_captured_tensor(tmp_path):
    total = ts.zeros(2)
    with pytest.raises(ValueError, match="keeps no state"):
        ts.export_web(lambda x: operator.iadd(total, x), tmp_path, example_inputs=[ts.ones(2)])
    assert total.tolist() == [0, 0]


@pytest.mark.parametrize(
    "scalar", [lambda x: x[1], lambda x: x.sum(), lambda x: x @ x, lambda x: x.dot(x), lambda x: -x[1]]
)
def test_what_numpy_holds_as_a_scalar_is_not_changed_in_place(scalar):
    def program(x):
        total, history = scalar(x), []
        for value in x:
            total += value
            history.append(total)
        total /= 2
        total += x
        return [t.tolist() for t in [*history, total]]

    assert program(ts.asarray([1, 2, 3])) == program(np.array([1, 2, 3]))


@both_modes
def test_a_scalar_argument_is_not_changed_but_a_0d_array_is(mode):
    def count(n):
        n += 1
        return n * 1

    function = ts.compile(count) if mode == "compiled" else count
    scalar = ts.asarray([1, 2]).sum()
    array = ts.asarray(scalar)
    ts.eval(scalar)
    assert [function(n).item() for n in (array, scalar, array, scalar)] == [4, 4, 5, 4]


def test_a_scalar_is_an_integer_as_a_key():
    def program(x):
        i = x[:, 0].argmax()
        x[i][0] = 9
        row = x[i, 1:]
        row += 1
        x[i - 1] += 5
        return x.tolist(), len(set(x[:, 0] // 100)), {1: "found"}[i]

    a = iota(2, 3, dtype=np.int32)
    assert program(ts.asarray(a)) == program(a)


def test_a_compiled_function_assigns_through_a_row_at_a_run_time_position():
    def program(x, j):
        x[x[:, 0].argmax()][0] = 9
        row = x[j]
        row += 1
        row[2] = 7
        x[j - 1] += 5
        return x * 1

    def stale(x, j):
        row = x[j]
        x += 1
        row[0] = 1
        return x

    a = iota(3, 4)
    assert_same(ts.compile(program)(ts.asarray(a), 1), program(a, 1))
    with pytest.raises(ValueError, match="index x again"):
        ts.compile(stale)(ts.asarray(a), 1)


def test_ravel_is_a_view_exactly_where_numpys_is():
    a = iota(4, 3)
    x = ts.asarray(a)
    for key in np.s_[:, 1:, 1, ::2, ::-1, (..., 0), (..., slice(1)), (1, slice(None, None, -1))]:
        assert ts.may_share_memory(x, x[key].ravel()) == np.shares_memory(a, a[key].ravel())
