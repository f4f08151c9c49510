"""Small models that ask for much: each is refused, or loads, within a little memory and time."""

import os
import pickle

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import tensel as ts
from capped import outcomes
from graphs import assert_close, load, normal, parse

WEIGHT_BYTES = 1 << 22
COPIES = 200


def outcome_of(model, folder, mebibytes=256):
    onnx.save(model, folder / "model.onnx")
    return outcomes(["ts.load('model.onnx', device='none').outputs"], folder, mebibytes)[0]


def with_external(places):
    """Adds to its input a tensor from each location, offset and length."""
    names = ", ".join(f"w{i}" for i in range(len(places)))
    model = parse(f"g (uint8[n] x) => (uint8[n] y) {{ y = Max(x, {names}) }}")
    for i, (location, offset, size) in enumerate(places):
        tensor = model.graph.initializer.add(
            name=f"w{i}", dims=[size], data_type=TensorProto.UINT8, data_location=TensorProto.EXTERNAL
        )
        tensor.external_data.add(key="location", value=location)
        tensor.external_data.add(key="offset", value=str(offset))
    return model


def called_often(node, doublings=15):
    """A model whose functions expand to 2^doublings copies of a node from a to b."""
    header = '<domain: "local", opset_import: ["": 17, "local": 1]>'
    bodies = [f"t = local.f{i + 1}(a) b = local.f{i + 1}(t)" for i in range(doublings)] + ["b = Neg(a)"]
    functions = "".join(f"{header} f{i} (a) => (b) {{ {body} }}" for i, body in enumerate(bodies))
    model = parse("g (float x) => (float y) { y = local.f0(x) }" + functions)
    model.functions[-1].node[0].CopyFrom(node)
    return model


@pytest.mark.once
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_file_is_held_once_however_many_links_name_it(link, tmp_path):
    (tmp_path / "weights").write_bytes(bytes(WEIGHT_BYTES))
    for i in range(COPIES):
        link(tmp_path / "weights", tmp_path / f"link{i}")
    model = with_external([(f"link{i}", i, 1) for i in range(COPIES)])
    assert outcome_of(model, tmp_path).startswith("{'y'")
    copy = pickle.loads(pickle.dumps(load(model, tmp_path)))
    assert WEIGHT_BYTES < len(pickle.dumps(copy)) < 1.1 * WEIGHT_BYTES


@pytest.mark.once
def test_tensors_may_share_external_data_but_not_without_end(tmp_path):
    (tmp_path / "weights").write_bytes(bytes(WEIGHT_BYTES))
    places = [("weights", i, WEIGHT_BYTES - COPIES) for i in range(COPIES)]
    assert list(load(with_external(places[:3]), tmp_path).outputs) == ["y"]
    with pytest.raises(ValueError, match="past the limit of 16 times"):
        load(with_external(places), tmp_path)


def test_an_array_is_uploaded_once_however_often_it_is_reshaped(tmp_path):
    def model(count, weights):
        steps = " ".join(f"r{i} = Reshape(w, s) y{i + 1} = Add(y{i}, r{i})" for i in range(count))
        text = f"g (float y0) => (float[] y{count}) {{ {steps} }}"
        return parse(text, w=weights, s=[2, -1])

    weights = normal(3, 100)
    outputs = load(model(3, weights), tmp_path)({"y0": np.float32(0)})
    assert_close(outputs, {"y3": 3 * weights.reshape(2, -1)})
    assert outcome_of(model(COPIES, np.zeros(WEIGHT_BYTES // 4, np.float32)), tmp_path).startswith("{'y200'")


@pytest.mark.parametrize(
    "use", ["y = Add(x, r)", "i = Cast<to = 7>(r) y = Expand(x, i)", "n = NonZero(p) y = CastLike(n, x)"]
)
def test_loading_leaves_heavy_work_on_constants_to_the_call(use, tmp_path):
    text = f"""g (float[1] x) => (float[] y) {{
        c = ConstantOfShape(s) e = Exp(c) p = MatMul(e, e) f = Reshape(p, flat) r = ReduceMin(f) {use}
    }}"""
    before = ts.stats().dispatches
    load(parse(text, s=[2**12, 2**12], flat=[-1]), tmp_path)
    assert ts.stats().dispatches == before


def test_work_that_loading_left_is_done_by_the_call(tmp_path):
    text = """g (float x) => (float[] y) {
        c = ConstantOfShape<value = float[1] {2}>(s) r = ReduceMax<keepdims = 0>(c) y = Add(x, r)
    }"""
    model = load(parse(text, s=[2**12 + 8, 2**12]), tmp_path)
    assert_close(model({"x": np.float32(1)}), {"y": np.float32(3)})


@pytest.mark.once
@pytest.mark.parametrize(
    "node",
    [
        helper.make_node("Transpose", ["a"], ["b"], perm=range(100_000)),
        helper.make_node("Neg", ["a"], ["b", "n" * 1_000_000]),
        helper.make_node("Neg", ["a"], ["b"], **{"n" * 1_000_000: 1}),
    ],
    ids=["list", "name", "attribute"],
)
def test_long_lists_and_names_count_at_each_expansion(node, tmp_path):
    assert "4000000 names and numbers" in outcome_of(called_often(node), tmp_path)


@pytest.mark.once
def test_an_error_lists_a_hundred_nodes(tmp_path):
    with pytest.raises(ValueError, match=r"supported:(\n  Det 'b'.*){100}\n  and more$"):
        load(called_often(helper.make_node("Det", ["a"], ["b"]), 7), tmp_path)


@pytest.mark.once
def test_recurrent_layers_count_with_their_steps(tmp_path):
    layers = " ".join(f'u{i}, h{i + 1} = LSTM(x, w, w, "", "", h{i})' for i in range(1000))
    text = f"g (float[10000, 1, 1] x, float[1, 1, 1] h0) => (float[] h1000) {{ {layers} }}"
    outcome = outcome_of(parse(text, w=normal(1, 4, 1)), tmp_path, mebibytes=3072)
    assert "past the limit of 1000000 operations" in outcome


@pytest.mark.once
def test_indices_count_at_each_use(tmp_path):
    text = """g (float[1000000] x) => (float[] y) {
        y = Loop(many, "", x) <body = b (int64 k, bool c, float[] p) =>
            (bool c, float[] q) { q = Gather(p, i) }>
    }"""
    model = parse(text, many=10**5, i=np.arange(10**6, dtype=np.int32))
    assert "shapes, indices and settings are past the limit" in outcome_of(model, tmp_path)
