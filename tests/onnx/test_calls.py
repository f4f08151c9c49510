"""Calling a model: its inputs, dynamic shapes, branches, and what is done only once."""

import threading

import numpy as np
import pytest

import tensel as ts
from graphs import assert_close, compare, load, nodes_by_kernel, normal, parse, reference
from support import FOUR_BINDINGS

DENSE = parse(
    "g (float[batch, 16] x) => (float[batch, 8] y) { t = Transpose(w) p = MatMul(x, t) y = Relu(p) }",
    w=normal(8, 16),
)
BRANCH = """g (float[n] x) => (float[n] y) {{
    {condition}
    y = If(c) <then_branch = a () => (float[n] t) {{ t = Neg(x) }},
               else_branch = b () => (float[n] e) {{ e = Exp(x) }}>
}}"""


def test_ports_have_the_declared_types_and_shapes(tmp_path):
    model = load(parse("g (uint8[batch, ?, 3] b, float[] a) => (uint8[] y) { y = Identity(b) }"), tmp_path)
    described = [(name, port.dtype, port.shape) for name, port in model.inputs.items()]
    assert described == [("b", ts.uint8, ("batch", None, 3)), ("a", ts.float32, None)]
    assert list(model.outputs) == ["y"]


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        ({"image": normal(1, 16)}, ValueError, "no input 'image'; its inputs are 'x'"),
        ({}, ValueError, r"input 'x', float32 \[batch, 16\], is missing"),
        (
            {"x": normal(1, 15)},
            ValueError,
            r"input 'x' has shape \[1, 15\], but the model takes float32 \[batch, 16\]",
        ),
        ({"x": normal(16)}, ValueError, r"input 'x' has shape \[16\]"),
        ({"x": np.zeros((1, 16), np.int32)}, TypeError, "input 'x' is int32, but the model takes float32"),
        ({"x": np.zeros((1, 16))}, TypeError, "input 'x'.*float64"),
    ],
)
def test_a_wrong_input_is_named(inputs, error, message, tmp_path):
    with pytest.raises(error, match=message):
        load(DENSE, tmp_path)(inputs)


def test_an_unknown_precision_is_refused(tmp_path):
    with pytest.raises(ValueError, match="precision int8"):
        load(DENSE, tmp_path, precision="int8")


def test_many_sizes_share_the_weights_and_their_kernels(tmp_path):
    model = load(DENSE, tmp_path)
    for batch in [0, 1, 2, 3, 33]:
        assert_close(model({"x": normal(batch, 16)}), reference(DENSE, {"x": normal(batch, 16)}))
    before = ts.stats()
    for batch in range(35, 63, 2):
        assert_close(model({"x": normal(batch, 16)}), reference(DENSE, {"x": normal(batch, 16)}))
    assert ts.stats().kernels_compiled - before.kernels_compiled <= 2
    assert ts.stats().bytes_in_use <= before.bytes_in_use


def test_shape_arithmetic_costs_no_kernel(tmp_path):
    text = """g (float[a, b, 6] x) => (float[] y) {
        shape = Shape(x)
        b = Gather(shape, one)
        twice = Add(b, b)
        real = Cast<to = 1>(twice)
        whole = Floor(real)
        back = Cast<to = 7>(whole)
        listed = Unsqueeze(back, first)
        head = Slice(shape, first, second)
        wanted = Concat<axis = 0>(head, listed, rest)
        t = Reshape(x, wanted)
        y = Mul(t, real)
    }"""
    proto = parse(text, one=1, first=[0], second=[1], rest=[-1])
    for shape in [(2, 5, 6), (3, 1, 6)]:
        model = compare(proto, tmp_path, {"x": normal(*shape)})
        assert len(nodes_by_kernel(model, {"x": normal(*shape)})) == 1


def test_a_model_fuses_into_a_compiled_function_and_replays(tmp_path):
    model = load(DENSE, tmp_path)
    gain = ts.asarray([1.0])
    traces = []

    @ts.compile
    def function(x):
        traces.append(x)
        return model({"x": x})["y"] * gain

    for factor in (1, 3):
        gain[0] = factor
        expected = reference(DENSE, {"x": normal(5, 16)})["y"] * factor
        assert_close({"y": function(normal(5, 16))}, {"y": expected})
    assert len(traces) == 1
    assert len(function.explain(normal(5, 16)).kernels) == (2 if FOUR_BINDINGS else 1)


def test_a_branch_on_a_shape_is_compiled(tmp_path):
    proto = parse(BRANCH.format(condition="size = Size(x) c = Greater(size, two)"), two=2)
    model = load(proto, tmp_path)
    function = ts.compile(lambda x: model({"x": x})["y"])
    for size in (2, 3):
        assert_close({"y": function(normal(size))}, reference(proto, {"x": normal(size)}))


def test_a_branch_on_data_is_followed_in_each_call(tmp_path):
    proto = parse(BRANCH.format(condition="s = ReduceSum(x) c = Greater(s, zero)"), zero=np.float32(0))
    model = load(proto, tmp_path)
    for sign in (1, -1, 1):
        inputs = {"x": sign * np.ones(3, np.float32)}
        assert_close(model(inputs), reference(proto, inputs))
    with pytest.raises(ValueError, match="If 'y': a shape or a branch depends on the values"):
        ts.compile(lambda x: model({"x": x})["y"])(normal(3))


def test_a_loop_runs_until_its_data_says(tmp_path):
    text = """g (float x, bool go) => (float y, float[n] all) {
        y, all = Loop("", go, x) <body = b (int64 i, bool c, float v) => (bool more, float next, float seen) {
            next = Add(v, v) more = Less(next, limit) seen = Identity(v) }>
    }"""
    for x in (1, 30):
        compare(
            parse(text, limit=np.float32(100)), tmp_path, {"x": np.array(x, np.float32), "go": np.array(True)}
        )


def test_an_index_out_of_range_raises(tmp_path):
    model = load(
        parse("g (int64[n] ids) => (float[n, 4] y) { y = Gather(table, ids) }", table=normal(100, 4)),
        tmp_path,
    )
    with pytest.raises(IndexError, match="100"):
        np.asarray(model({"ids": [3, 100]})["y"])


def test_assigning_to_an_output_changes_neither_input_nor_weight(tmp_path):
    model = load(
        parse("g (float[300] x) => (float[300] y, float[300] w) { y = Identity(x) }", w=normal(300)), tmp_path
    )
    x = ts.asarray(normal(300, seed=1))
    for _ in range(2):
        outputs = model({"x": x})
        assert_close(outputs, {"y": normal(300, seed=1), "w": normal(300)}, 0)
        for output in outputs.values():
            output[:] = 0


def test_threads_share_a_model(tmp_path):
    model = load(DENSE, tmp_path)
    results = {}

    def call(seed):
        results[seed] = model({"x": normal(2, 16, seed=seed)})

    threads = [threading.Thread(target=call, args=(seed,)) for seed in range(4)]
    for thread in threads:
        thread.start()
    for seed, thread in enumerate(threads):
        thread.join()
        assert_close(results[seed], reference(DENSE, {"x": normal(2, 16, seed=seed)}))


def test_explain_takes_an_input_that_carries_an_index_check(tmp_path):
    model = load(parse("g (float[2] x) => (float[2] y) { y = Relu(x) }"), tmp_path)
    x = ts.take(ts.asarray(normal(5)), ts.asarray([4, 0]))
    assert [kernel.nodes for kernel in model.explain({"x": x}).kernels] == [["Relu 'y'"]]
