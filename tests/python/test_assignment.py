"""A module's write is an assignment: who sees it, and who keeps the old value."""

import numpy as np
import pytest

import tensel as ts
from support import needs_vulkan

pytestmark = needs_vulkan

SOURCE = """#version 450
layout(binding = 0) buffer Data { float data[]; };
void main() { data[gl_WorkGroupID.x] += 10; }"""


@pytest.fixture(scope="module")
def add_ten():
    module = ts.SpirvModule.from_glsl(SOURCE)
    return lambda x: module.dispatch(x.size, {"Data": x})


@pytest.fixture
def x():
    return ts.asarray([1.0, 2.0])


@pytest.mark.parametrize("evaluated", [False, True])
def test_views_see_the_write(add_ten, x, evaluated):
    views = [
        x[::-1],
        ts.reshape(x, (2, 1)),
        ts.reshape(x, (2,)),
        ts.broadcast_to(x, (2, 2))[1, 1:],
        x[0, ...],
    ]
    for base in [10, 20]:
        if evaluated:
            ts.eval(*views)
        add_ten(x)
        a, b = base + 1, base + 2
        assert [view.tolist() for view in views] == [[b, a], [[a], [b]], [a, b], [b], a]


def test_a_view_sees_a_write_to_a_tensor_that_is_gone(add_ten):
    x = ts.asarray([1.0, 2.0])
    view = x[1:]
    add_ten(x)
    del x
    assert view.tolist() == [12]


@pytest.mark.parametrize("evaluated", [False, True])
@pytest.mark.parametrize(
    "build",
    [
        lambda x: x + 0,
        lambda x: x[:] * 1,
        lambda x: ts.astype(x, ts.float32),
        lambda x: ts.to_layout(x, x.layout),
        lambda x: ts.clip(x),
        lambda x: ts.cumsum(x[None], axis=0),
        lambda x: ts.compile(lambda a: a)(x),
        lambda x: ts.compile(lambda: x)(),
    ],
)
def test_results_and_their_sources_are_apart(add_ten, x, build, evaluated):
    first, second = build(x), build(x)
    if evaluated:
        ts.eval(first, second)
    add_ten(second)
    add_ten(x)
    add_ten(x)
    assert [np.ravel(t).tolist() for t in (first, second, x)] == [[1, 2], [11, 12], [21, 22]]


def test_a_write_is_in_place_unless_the_old_value_is_needed(add_ten, x):
    before = ts.stats().bytes_in_use
    add_ten(x)
    assert ts.stats().bytes_in_use == before
    earlier = x + 0
    add_ten(x)
    assert ts.stats().bytes_in_use > before
    del earlier
    assert ts.stats().bytes_in_use == before


def test_a_write_passes_through_a_view(add_ten, x):
    alone, earlier = ts.reshape(x + 1, (1, 2)), x[:] * 1
    add_ten(alone)
    add_ten(x[1:])
    add_ten(x[None])
    assert (x.tolist(), alone.tolist(), earlier.tolist()) == ([11, 22], [[12, 13]], [1, 2])
    with pytest.raises(ValueError, match="read-only"):
        add_ten(ts.broadcast_to(x, (2, 2)))


def test_a_module_reads_the_old_value_of_what_it_writes(x):
    module = ts.SpirvModule.from_glsl("""#version 450
        layout(binding = 0) readonly buffer A { float a[]; };
        layout(binding = 1) buffer B { float b[]; };
        void main() { for (int i = 0; i < b.length(); ++i) b[i] = a[b.length() - 1 - i]; }""")
    module.dispatch(1, {"A": x, "B": x})
    assert x.tolist() == [2, 1]


def test_a_compiled_function_sees_the_present_value_without_tracing_again(add_ten, x):
    flipped, earlier, same, traces = x[::-1], x * 1, ts.astype(x, ts.float32), []

    @ts.compile
    def f(a):
        traces.append(None)
        return a + x, a + flipped, a + x[:1], a + earlier + same

    for base in [0, 10, 20]:
        a, b = base + 1, base + 2
        assert [t.tolist() for t in f(ts.zeros(2))] == [[a, b], [b, a], [a, a], [2, 4]]
        add_ten(x)
    assert len(traces) == 1


def test_a_compiled_function_traces_again_if_it_took_a_value_in(add_ten, x):
    constant, made = ts.ones(2), []

    def keeps_state(a):
        if not made:
            made.append(ts.asarray([1.0, 1.0]))
        return a + made[0]

    functions = [
        ts.compile(lambda a: a + constant),
        ts.compile(lambda a: a + x[0].item()),
        ts.compile(keeps_state),
    ]
    for expected in [1, 11, 21]:
        assert [f(ts.zeros(2)).tolist() for f in functions] == [[expected] * 2] * 3
        for tensor in (constant, x, made[0]):
            add_ten(tensor)


def test_a_dispatch_is_refused_while_tracing(add_ten, x):
    with pytest.raises(ValueError, match="inside a compiled function"):
        ts.compile(lambda a: add_ten(x) or a)(x)
    add_ten(x)
    assert x.tolist() == [11, 12]


def test_a_dispatch_can_be_timed(add_ten, x):
    assert ts.benchmark(lambda: add_ten(x), warm_up_ms=1, batches=1).median_ms > 0


def test_a_long_chain_of_views_follows_and_is_freed(add_ten, x):
    view = x
    for _ in range(100_000):
        view = view[::-1]
    add_ten(x)
    assert (view + 1).shape == (2,)
    del view
    assert x.tolist() == [11, 12]


def test_a_module_does_not_hide_an_index_error(x):
    module = ts.SpirvModule.from_glsl("""#version 450
    layout(binding = 0) readonly buffer In { float given[]; };
    layout(binding = 1) buffer Out { float made[]; };
    void main() { made[gl_WorkGroupID.x] = given[gl_WorkGroupID.x]; }""")
    with pytest.raises(IndexError, match="index 7"):
        module.dispatch(2, {"In": x[[0, 7]], "Out": x})
    assert x.tolist() == [1, 2]
