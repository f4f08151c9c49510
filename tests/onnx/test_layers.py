"""Layers as exporters write them, against onnxruntime: folding, patterns and half precision."""

import numpy as np
import pytest

import tensel as ts
from graphs import assert_close, compare, load, nodes_by_kernel, normal, parse
from support import FOUR_BINDINGS, needs_vulkan

both_precisions = pytest.mark.parametrize(("precision", "tolerance"), [(None, 1e-4), ("float16", 1e-2)])
NUMBERS = {
    name: np.float32(value)
    for name, value in {
        "half": 0.5,
        "one": 1,
        "two": 2,
        "root": 2**0.5,
        "epsilon": 1e-5,
        "least": -3e38,
    }.items()
}
LAYER_NORM = """mean = ReduceMean<axes = [-1]>(x) d = Sub(x, mean) square = Pow(d, two)
    variance = ReduceMean<axes = [-1]>(square) sum = Add(variance, epsilon)
    deviation = Sqrt(sum) n = Div(d, deviation)"""


@both_precisions
def test_a_residual_block_takes_one_kernel_for_each_convolution(precision, tolerance, tmp_path):
    text = """g (float[1, 8, 9, 9] x) => (float[1, 8, 9, 9] y) {
        a = Conv<pads = [1, 1, 1, 1]>(x, w1, b1)
        b = BatchNormalization(a, scale, bias, mean, variance) c = Relu(b)
        d = Conv<auto_pad = "SAME_UPPER", group = 8>(c, w2)
        e = BatchNormalization<epsilon = 0.5>(d, scale, bias, mean, variance)
        f = Add(e, c) y = Relu(f)
    }"""
    vectors = {name: normal(8, seed=i) for i, name in enumerate(["b1", "scale", "bias", "mean"])}
    proto = parse(text, w1=normal(8, 8, 3, 3), w2=normal(8, 1, 2, 2), variance=1 + normal(8) ** 2, **vectors)
    inputs = {"x": normal(1, 8, 9, 9)}
    model = compare(proto, tmp_path, inputs, tolerance, precision=precision)
    kernels = [
        kernel for kernel in model.explain(inputs).kernels if kernel.kernel.name not in ("map", "transpose")
    ]
    fused = [["Conv"], ["Conv"]] if FOUR_BINDINGS else [["Conv", "Relu"], ["Conv", "Add", "Relu"]]
    assert [[node.split()[0] for node in kernel.nodes] for kernel in kernels] == fused
    assert not any("sqrt" in kernel.kernel.operations for kernel in kernels)
    assert kernels[0].result.startswith(precision or "float32")


@both_precisions
def test_a_transformer_block_is_recognised(precision, tolerance, tmp_path):
    text = f"""g (float[2, length, 16] x, float[2, 1, 1, length] keep) => (float[2, length, 16] y) {{
        {LAYER_NORM}
        p = MatMul(n, w) heads = Reshape(p, split)
        q = Transpose<perm = [0, 2, 1, 3]>(heads) k = Transpose<perm = [0, 2, 3, 1]>(heads)
        dropped = Sub(one, keep) mask = Mul(dropped, least)
        raw = MatMul(q, k) scaled = Div(raw, two) scores = Add(scaled, mask)
        weights = Softmax<axis = -1>(scores)
        mixed = MatMul(weights, q) back = Transpose<perm = [0, 2, 1, 3]>(mixed) joined = Reshape(back, join)
        h = MatMul(joined, w) t = Div(h, root) e = Erf(t) s = Add(e, one)
        m = Mul(h, s) activated = Mul(m, half)
        y = Add(activated, x)
    }}"""
    proto = parse(text, w=normal(16, 16, scale=0.25), split=[0, 0, 2, 8], join=[0, 0, 16], **NUMBERS)
    inputs = {"x": normal(2, 7, 16), "keep": (np.arange(14) % 7 < 5).astype(np.float32).reshape(2, 1, 1, 7)}
    model = compare(proto, tmp_path, inputs, tolerance, precision=precision)
    operators = {node for kernel in nodes_by_kernel(model, inputs) for node in kernel}
    assert {"LayerNormalization", "FusedAttention", "Gelu"} <= operators
    assert not {"Softmax", "Erf", "Sqrt"} & operators


@pytest.mark.parametrize(
    "body",
    [
        "s = MatMul(x, x) p = Softmax<axis = 1>(s) y = MatMul(p, x)",
        "r = MatMul(x, x) s = Mul(r, row) p = Softmax(s) y = MatMul(p, x)",
        "r = MatMul(x, x) s = Add(r, wider) p = Softmax(s) y = MatMul(p, x)",
        "t = Div(x, two) e = Erf(t) s = Add(e, one) m = Mul(x, s) y = Mul(m, half)",
        LAYER_NORM.replace("[-1]>(square)", "[1]>(square)") + " y = Neg(n)",
    ],
)
def test_what_only_resembles_a_pattern_keeps_its_meaning(body, tmp_path):
    proto = parse(
        f"g (float[2, 4, 4] x) => (float[] y) {{ {body} }}",
        row=normal(4),
        wider=normal(3, 1, 4, 4),
        **NUMBERS,
    )
    compare(proto, tmp_path, {"x": normal(2, 4, 4)})


def test_half_precision_normalises_and_sums_in_float32(tmp_path):
    text = """g (float[1, 4096] x) => (float[1, 4] y) {
        h = MatMul(x, w) square = Mul(h, h) mean = ReduceMean<axes = [1]>(square)
        rms = Sqrt(mean) y = Div(h, rms)
    }"""
    weights = np.tile(np.float32([1, -1, 0, 0]), (4096, 1))
    model = load(parse(text, w=weights), tmp_path, precision="float16")
    inputs = {"x": np.ones((1, 4096), np.float32)}
    assert_close(model(inputs), {"y": np.float32([[2**0.5, -(2**0.5), 0, 0]])}, 1e-3)
    assert model.explain(inputs).weight_bytes < 0.6 * weights.nbytes


@pytest.mark.parametrize(
    "body",
    [
        # One row is all masked.
        "m = Mul(rows, least) s = Add(h, m) t = Transpose<perm = [0, 1]>(s) y = Softmax(t)",
        "m = Mul(rows, least) c = CastLike(m, h) y = Transpose(c)",
        "p = Pad(h, pads, least) y = Neg(p)",
        "i = ArgMax<axis = 1>(h) j = Add(i, far) f = Cast<to = 1>(j) t = Transpose(f) y = Sin(t)",
        "p = Add(rows, late) a = MatMul(p, rates) t = Transpose(a) y = Sin(t)",
        'p = Add(rows, late) a = Einsum<equation = "ik,kj->ijk">(p, rates) t = Transpose(a) y = Sin(t)',
    ],
)
def test_half_precision_keeps_masks_and_positions_in_float32(body, tmp_path):
    proto = parse(
        f"g (float[2, 4] x, float[2, 1] rows) => (float[] y) {{ h = MatMul(x, w) {body} }}",
        w=normal(4, 4),
        pads=[0, 0, 0, 1],
        far=5001,
        late=np.float32(5001),
        rates=np.float32([[1, 0.3]]),
        **NUMBERS,
    )
    inputs = {"x": normal(2, 4), "rows": np.float32([[0], [1]])}
    compare(proto, tmp_path, inputs, 1e-2, precision="float16")


@pytest.mark.parametrize(
    "body",
    [
        's = Einsum<equation = "ik,kj->ij">(q, k) t = Mul(s, small) y = Softmax(t)',
        "s = MatMul(q, k) t = Mul(s, small) m = Where(keep, t, least) p = Softmax(m) y = MatMul(p, k)",
        "s = Gemm(q, k) t = Mul(s, small) c = Tanh(t) y = LogSoftmax(c)",
        "s = MatMul(q, k) t = Mul(s, small) e = Exp(t) total = ReduceSum(e) y = Div(e, total)",
    ],
)
def test_half_precision_keeps_unscaled_scores_in_float32(body, tmp_path):
    proto = parse(
        f"g (float[4, 4] q, float[4, 4] k, bool[4, 4] keep) => (float[] y) {{ {body} }}",
        small=np.float32(1e-5),
        **NUMBERS,
    )
    inputs = {"q": normal(4, 4, scale=300), "k": normal(4, 4, scale=300, seed=1), "keep": np.tri(4) > 0}
    assert np.abs(inputs["q"] @ inputs["k"]).max() > 65504
    compare(proto, tmp_path, inputs, 1e-2, precision="float16")


def test_half_precision_stores_a_classifiers_weights_as_float16(tmp_path):
    weights = normal(64, 64, scale=0.1)
    proto = parse("g (float[2, 64] x) => (float[] y) { s = MatMul(x, w) y = Softmax(s) }", w=weights)
    inputs = {"x": normal(2, 64)}
    profile = compare(proto, tmp_path, inputs, 1e-2, precision="float16").explain(inputs)
    assert profile.weight_bytes + profile.temporary_bytes < 0.7 * weights.nbytes


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("y, a, b, c, d = BatchNormalization(x, v, v, v, v)", "training mode"),
        ("y = Scan<num_scan_inputs = 1, body = b (float[] a) => (float[] c) { c = Neg(a) }>(x)", "opset 9"),
    ],
)
def test_old_forms_with_another_meaning_are_refused_at_load(body, cause, tmp_path):
    proto = parse(f"g (float[n, 2, 3] x) => (float[] y) {{ {body} }}", 8, v=np.ones(2, np.float32))
    with pytest.raises(ValueError, match=cause):
        load(proto, tmp_path)


def test_a_float16_model_keeps_its_types(tmp_path):
    text = """g (float16[1, 8, 6, 6] x) => (float16[1, 2, 12, 12] y) {
        a = Conv(x, w, b) c = HardSwish(a) y = DepthToSpace<blocksize = 2, mode = "CRD">(c)
    }"""
    proto = parse(text, w=normal(8, 8, 1, 1).astype(np.float16), b=normal(8).astype(np.float16))
    compare(proto, tmp_path, {"x": normal(1, 8, 6, 6).astype(np.float16)}, 3e-3)


@pytest.mark.parametrize(
    ("opset", "body", "weights"),
    [
        (7, "p = Pad<pads = [0, 0, 1, -1, 0, 0, 0, 2], value = 3.0>(x) y = Clip<min = -0.5>(p)", {}),
        (9, "s = Slice<starts = [1], ends = [9], axes = [3]>(x) y = Softmax<axis = 2>(s)", {}),
        (9, "y = Upsample(x, scales)", {"scales": np.float32([1, 1, 2, 1.5])}),
        (11, "u = Unsqueeze<axes = [-1, 0]>(x) a, y = Split<axis = 3, split = [1, 4]>(u)", {}),
        (13, 'y = Resize<nearest_mode = "floor">(x, "", scales)', {"scales": np.float32([1, 1, 3, 0.7])}),
        (13, "y = Gather<axis = 3>(x, indices)", {"indices": [[9, -1], [0, 4]]}),
        (
            13,
            "y = Slice(x, start, end, axis, step)",
            {"start": [-99], "end": [-999], "axis": [3], "step": [-2]},
        ),
        (13, "a, b, c = DynamicQuantizeLinear(x) y = DequantizeLinear(a, b, c)", {}),
    ],
)
def test_forms_that_the_node_tests_lack(opset, body, weights, tmp_path):
    proto = parse(f"g (float[1, 2, 5, 10] x) => (float[] y) {{ {body} }}", opset, **weights)
    compare(proto, tmp_path, {"x": normal(1, 2, 5, 10)})


@pytest.mark.parametrize(("layer", "gates"), [("LSTM<", 4), ("GRU<linear_before_reset = 1, ", 3)])
def test_recurrent_layers_stop_at_each_sequence_length(layer, gates, tmp_path):
    text = f"""g (float[3, 2, 5] x, int32[2] lengths) => (float[] y, float[] h) {{
        y, h = {layer}hidden_size = 4, direction = "bidirectional">(x, w, r, b, lengths)
    }}"""
    proto = parse(text, w=normal(2, 4 * gates, 5), r=normal(2, 4 * gates, 4), b=normal(2, 8 * gates))
    compare(proto, tmp_path, {"x": normal(3, 2, 5), "lengths": np.int32([2, 3])})


def test_resize_rounds_positions_exactly(tmp_path):
    text = """g (float[301] x) => (float[n] y) {
        y = Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">(x, "", scale)
    }"""
    y = load(parse(text, scale=np.float32([72])), tmp_path)({"x": np.arange(301, dtype=np.float32)})
    assert_close(y, {"y": np.repeat(np.arange(301, dtype=np.float32), 72)}, 0)


@needs_vulkan
@pytest.mark.skipif(ts.default_device().max_buffer_bytes <= 2**27, reason="the device has no pages")
def test_gather_nd_reaches_places_past_32_bits(tmp_path):
    text = "g (float[1009] x, int64[2, 2] i) => (float[2] y) { e = Expand(x, shape) y = GatherND(e, i) }"
    model = load(parse(text, shape=np.array([2**24, 1009])), tmp_path)
    inputs = {"x": np.arange(1009, dtype=np.float32), "i": np.array([[2**24 - 1, 5], [2**23, 1000]])}
    assert model(inputs)["y"].tolist() == [5, 1000]
