"""Reading ONNX files: damage, limits, external data, functions, and what is refused."""

import pickle
import resource

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import tensel as ts
from graphs import assert_close, compare, load, normal, parse, reference

X = {"x": normal(2, 300)}


def affine():
    return parse(
        "g (float[2, 300] x) => (float[2, 300] y) { s = Mul(x, w) y = Add(s, b) }",
        w=normal(300),
        b=normal(2, 300),
    )


def save_external(folder, location="weights.bin"):
    """The data is in weights.bin, whatever the model then says."""
    folder.mkdir(exist_ok=True)
    path = folder / "model.onnx"
    onnx.save(affine(), path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    model = onnx.load(path, load_external_data=False)
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = str(location)
    path.write_bytes(model.SerializeToString())
    return path


def test_every_truncation_is_an_error_that_names_the_file(tmp_path):
    data = parse("g (float[2] x) => (float[2] y) { y = Mul(x, w) }", w=normal(2))
    del data.opset_import[1]
    data = data.SerializeToString()
    for size in range(len(data)):
        (tmp_path / "cut.onnx").write_bytes(data[:size])
        with pytest.raises(ValueError, match=r"cut\.onnx.*truncated"):
            ts.load(tmp_path / "cut.onnx")


def test_a_changed_byte_loads_or_is_an_error(tmp_path):
    text = "g (float[2, 3] x) => (float[n] y) { t = Transpose<perm = [1, 0]>(x) y = Reshape(t, s) }"
    data = parse(text, s=[-1]).SerializeToString()
    refused = 0
    for position in range(len(data)):
        for flipped in (1, 8, 128):
            (tmp_path / "m.onnx").write_bytes(
                data[:position] + bytes([data[position] ^ flipped]) + data[position + 1 :]
            )
            try:
                ts.load(tmp_path / "m.onnx")
            except ValueError, TypeError:
                refused += 1
    assert refused > len(data)


def test_other_files_are_named_as_such(tmp_path):
    (tmp_path / "pointer.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(ValueError, match="not an ONNX model"):
        ts.load(tmp_path / "pointer.onnx")
    with pytest.raises(OSError, match=r"absent\.onnx"):
        ts.load(tmp_path / "absent.onnx")


def test_every_unsupported_node_is_listed(tmp_path):
    model = parse("""g (float[2, 2] x, bool c) => (float y, float[2, 2] z, float[2, 2] w) {
        y = Det(x)
        unused = Det(x)
        p = Pad<mode = "mirror">(x)
        z = local.Mystery(p)
        w = If(c) <then_branch = a () => (float[2, 2] t) { half = Cast<to = 16>(x) t = Cast<to = 1>(half) },
                   else_branch = b () => (float[2, 2] e) { e = Relu<leak = 1.0>(x) }>
    }""")
    with pytest.raises(ValueError, match="not supported") as caught:
        load(model, tmp_path)
    assert [line.strip() for line in str(caught.value).splitlines()[1:]] == [
        "Det 'y': Tensel has no such operator",
        "Pad 'p': mode=mirror is not supported, only constant,edge,reflect,wrap",
        "local.Mystery 'z': Tensel has no such operator",
        "Relu 'e': its attribute leak is not supported",
        "Cast 'half': its attribute to is bfloat16",
    ]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = Relu(q)", "Relu 'y' needs 'q', which nothing before it makes"),
        ("y = Relu(x) y = Neg(x)", "makes 'y' twice"),
        ("t = Relu(x)", "an output needs 'y'"),
        ("y = Add(x)", "Add 'y': its input B is missing"),
        ("y = Not(x)", "declares output 'y' as float32, but computes bool"),
        ("y = Softmax<axis = 1.0>(x)", "Softmax 'y': its attribute axis is not an integer"),
        (
            "a = MatMul(x, x) b = Softmax<axis = 5>(x) y = Add(a, b)",
            r"MatMul 'a': .*\[2, 3\].*\n  Softmax 'b': axis 5",
        ),
    ],
)
def test_an_inconsistent_model_is_refused_at_load(body, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        load(parse(f"g (float[2, 3] x) => (float[2, 3] y) {{ {body} }}"), tmp_path)


def test_tile_needs_a_count_for_each_axis(tmp_path):
    proto = parse("g (float[2, 3] x) => (float[] y) { y = Tile(x, repeats) }", repeats=[2])
    with pytest.raises(ValueError, match="not one for each axis"):
        load(proto, tmp_path)


def test_an_old_opset_is_refused(tmp_path):
    with pytest.raises(ValueError, match="opset 6 is older than 7"):
        load(parse("g (float x) => (float y) { y = Relu(x) }", opset=6), tmp_path)


def test_a_huge_declared_tensor_allocates_nothing(tmp_path):
    ts.default_device().ping()
    before = ts.stats().bytes_in_use, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    model = affine()
    model.graph.initializer[0].dims[:] = [2**20, 2**20]
    with pytest.raises(ValueError, match=r"tensor 'w' is float32 \[1048576, 1048576\].* but it has 1200"):
        load(model, tmp_path)
    text = "g (float x) => (float[n, n] y) { big = ConstantOfShape(s) e = Exp(big) y = Add(e, x) }"
    loaded = load(parse(text, s=[2**14, 2**14]), tmp_path)
    assert loaded.outputs["y"].shape == ("n", "n")
    assert ts.stats().bytes_in_use <= before[0]
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < before[1] + 100_000


def with_functions(bodies):
    """A model that calls f0, where f<i> has the i-th body."""
    header = '<domain: "local", opset_import: ["": 17, "local": 1]>'
    functions = "".join(f"{header} f{i} (a) => (b) {{ {body} }}" for i, body in enumerate(bodies))
    return parse("g (float x) => (float y) { y = local.f0(x) }" + functions)


def test_limits_stop_what_expands_without_end(tmp_path):
    with pytest.raises(ValueError, match="nested past the limit of 32"):
        load(with_functions(["b = local.f0(a)"]), tmp_path)
    doubling = [f"t = local.f{i + 1}(a) b = local.f{i + 1}(t)" for i in range(30)]
    with pytest.raises(ValueError, match="limit of 250000 nodes"):
        load(with_functions([*doubling, "b = Neg(a)"]), tmp_path)

    def field(number, payload):
        return bytes([number << 3 | 2, len(payload) & 127 | 128, len(payload) >> 7]) + payload

    graph = b""
    for _ in range(1000):
        graph = field(1, field(5, field(6, graph)))
    (tmp_path / "deep.onnx").write_bytes(field(7, graph))
    with pytest.raises(ValueError, match="nested past the limit of 32"):
        ts.load(tmp_path / "deep.onnx")


def test_functions_take_attributes_defaults_and_their_own_names(tmp_path):
    text = """g (float[2, 300] x) => (float[2, 300] y) { t = local.outer<slope = 0.5>(x) y = local.leak(t) }
        <domain: "local", opset_import: ["": 17, "local": 1]>
        outer <slope> (x) => (y) { t = local.leak<alpha: float = @slope>(x) y = Neg(t) }
        <domain: "local", opset_import: ["": 17]>
        leak <alpha: float = 0.25> (t) => (x) { x = LeakyRelu<alpha: float = @alpha>(t) }"""
    expected = np.where(X["x"] < 0, -0.5, -0.25).astype(np.float32) * X["x"]
    assert_close(load(parse(text), tmp_path)(X), {"y": expected})


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "uint64", "float16", "float32"])
def test_typed_fields_read_as_raw_data_does(dtype, tmp_path):
    values = np.array([-3, 0, 7]).astype(dtype)
    code = helper.np_dtype_to_tensor_dtype(values.dtype)
    output = helper.make_tensor_value_info("w", code, [3])
    model = helper.make_model(
        helper.make_graph([], "g", [], [output], [helper.make_tensor("w", code, [3], values)])
    )
    assert_close(load(model, tmp_path)({}), {"w": values}, 0)


def test_weights_that_are_listed_as_inputs_are_not_asked_for(tmp_path):
    model = affine()
    model.graph.input.append(helper.make_tensor_value_info("w", TensorProto.FLOAT, [300]))
    assert list(compare(model, tmp_path, X).inputs) == ["x"]


def test_external_data_is_read_and_travels_in_a_pickle(tmp_path):
    model = ts.load(save_external(tmp_path), precision="float16")
    for file in tmp_path.iterdir():
        file.unlink()
    copy = pickle.loads(pickle.dumps(model))
    assert (copy.device, copy.precision) == (model.device, ts.float16)
    for each in (model, copy):
        assert_close(each(X), reference(affine(), X))


@pytest.mark.parametrize("way", ["parent", "absolute", "link"])
def test_external_data_outside_the_folder_is_refused(way, tmp_path):
    outside = tmp_path / "weights.bin"
    location = {"parent": "sub/../../weights.bin", "absolute": outside, "link": "weights.bin"}[way]
    path = save_external(tmp_path / "model", location)
    path.with_name("weights.bin").rename(outside)
    path.with_name("weights.bin").symlink_to(outside)
    with pytest.raises(ValueError, match="is not a file in the model's folder"):
        ts.load(path)


def test_a_download_cache_may_link_both_files(tmp_path):
    save_external(tmp_path / "blobs")
    for name in ("model.onnx", "weights.bin"):
        (tmp_path / "snapshot").mkdir(exist_ok=True)
        (tmp_path / "snapshot" / name).symlink_to(
            (tmp_path / "blobs" / name).rename(tmp_path / "blobs" / name[:2])
        )
    assert_close(ts.load(tmp_path / "snapshot/model.onnx")(X), reference(affine(), X))


def test_short_or_missing_external_data_is_named(tmp_path):
    path = save_external(tmp_path)
    (tmp_path / "weights.bin").write_bytes(bytes(2000))
    with pytest.raises(ValueError, match=r"tensor 'b' takes 2400 bytes from offset 1200 of 'weights\.bin'"):
        ts.load(path)
    (tmp_path / "weights.bin").unlink()
    with pytest.raises(OSError, match=r"weights\.bin', the external data of"):
        ts.load(path)
