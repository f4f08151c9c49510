"""Writes the files that the fuzz targets start from: `python samples.py FOLDER` fills FOLDER/TARGET.

The shaders include every piece of GLSL in the project's own tests, docs and examples.
"""

import ast
import io
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx

ROOT = Path(__file__).parents[2]

INPUTS = {
    "x": "float[1, 4, 4, 4]",
    "w": "float[4, 4, 3, 3]",
    "t": "float[2, 3, 4]",
    "m": "float[4, 4]",
    "v": "float[4]",
    "i": "int64[4, 4]",
    "j": "int64[2, 2]",
    "n": "int64[4]",
    "u": "uint8[1, 4, 4, 4]",
    "grid": "float[1, 3, 3, 2]",
    "theta": "float[1, 2, 3]",
    "angles": "float[2, 3, 2]",
    "gates1": "float[1, 4, 4]",
    "gates3": "float[1, 12, 4]",
    "gates4": "float[1, 16, 4]",
}
CONSTANTS = {
    "zero": np.array([0]),
    "one": np.array([1]),
    "pair": np.array([2, 2]),
    "dims": np.array([1, 2, 8, 4]),
    "pads": np.array([0, 0, 1, -1, 0, 0, 2, 1]),
    "three": np.array(3),
    "step": np.array(1),
    "half": np.array(0.5, np.float32),
    "bits": np.array([0, 1], np.float32),
    "scales": np.array([1, 1, 2, 0.7], np.float32),
    "middle": np.array(128, np.uint8),
    "yes": np.array(True),
}
WINDOW = "kernel_shape = [3, 3], strides = [1, 2], pads = [1, 0, 1, 1], dilations = [1, 1]"
BODIES = f"""
a = Conv<{WINDOW}, group = 1>(x, w, v) b = BatchNormalization(a, v, v, v, v) y = Relu(b)
y = ConvTranspose<{WINDOW}, output_padding = [0, 1], group = 1>(x, w, v)
y = ConvTranspose<auto_pad = "SAME_UPPER", strides = [2, 2], output_shape = [8, 8]>(x, w)
a, b = MaxPool<{WINDOW}, ceil_mode = 1, storage_order = 1>(x) y = Cast<to = 1>(b)
y = AveragePool<{WINDOW}, ceil_mode = 1, count_include_pad = 1>(x)
a = LpPool<kernel_shape = [2, 2], auto_pad = "SAME_LOWER", p = 3>(x) y = GlobalMaxPool(a)
y = Resize<mode = "cubic", antialias = 1>(x, "", scales)
y = Resize<mode = "linear", coordinate_transformation_mode = "align_corners">(x, "", "", dims)
y = Resize<axes = [2, 3], keep_aspect_ratio_policy = "not_larger">(x, "", "", pair)
y = GridSample<padding_mode = "reflection", align_corners = 1>(x, grid)
y = AffineGrid(theta, dims)
a = Reshape<allowzero = 0>(x, dims) b = Transpose<perm = [3, 1, 0, 2]>(a) y = Flatten<axis = 2>(b)
a = Unsqueeze(m, zero) b = Squeeze(a, zero) y = Tile(b, pair)
a = Expand(v, dims) y = Concat<axis = 1>(a, a)
y = Slice(x, one, zero, one, one)
a, y = Split<axis = 1>(x, pair)
y = Pad<mode = "reflect">(x, pads)
a = Pad(x, pads, half) y = CenterCropPad<axes = [2, 3]>(a, pair)
a = DepthToSpace<blocksize = 2>(x) y = SpaceToDepth<blocksize = 2>(a)
a = Shape<start = 1, end = 3>(x) b = Gather(a, zero) c = Concat<axis = 0>(b, a) y = ConstantOfShape(c)
a = Mod(pair, three) b = Div(a, step) c = Less(b, one) d = Where(c, a, b) y = Cast<to = 1>(d)
a = Range(step, three, step) b = Slice(a, zero, one) e = Expand(b, pair) y = OneHot<axis = 0>(e, three, bits)
a = EyeLike<k = 1>(m) y = Trilu<upper = 0>(a, step)
y = HannWindow<periodic = 0>(three)
a = Gather<axis = 1>(x, pair) y = Gather(a, i)
a = GatherElements<axis = 1>(m, i) y = ScatterElements<axis = 0, reduction = "add">(m, i, a)
a = GatherND<batch_dims = 0>(x, j) y = ScatterND(x, j, a)
y = ReverseSequence<batch_axis = 1, time_axis = 0>(m, n)
y, b = TopK<axis = 1, largest = 0>(x, one)
a = NonZero(m) y = Cast<to = 1>(a)
a = ReduceLogSumExp<keepdims = 0>(x, one) y = CumSum<exclusive = 1, reverse = 1>(a, step)
a = ArgMax<axis = 1, select_last_index = 1>(x) y = CastLike(a, half)
y = SoftmaxCrossEntropyLoss<ignore_index = 1>(m, n, v)
y = NegativeLogLikelihoodLoss<reduction = "none">(m, n)
a = LayerNormalization<axis = -1>(x, v, v) b = RMSNormalization(a, v) y = Hardmax<axis = 1>(b)
a = GroupNormalization<num_groups = 2>(x, v, v) b = InstanceNormalization(a, v, v) y = LRN<size = 3>(b)
a = LpNormalization<axis = 1, p = 1>(x) y = MeanVarianceNormalization<axes = [0, 2]>(a)
y = Gemm<transA = 1, alpha = 0.5>(m, m, v)
y = Einsum<equation = "...ij,jk->...ki">(t, m)
a = MatMul(x, m) b = Mul(a, half) c = Add(b, m) d = Softmax<axis = -1>(c) y = MatMul(d, x)
y = Attention<is_causal = 1>(x, x, x, m)
y, a, b = Attention<q_num_heads = 2, kv_num_heads = 2, softcap = 2.0>(t, t, t)
y = RotaryEmbedding<num_heads = 1, interleaved = 1, rotary_embedding_dim = 4>(t, angles, angles)
a = QuantizeLinear<axis = 1, block_size = 2>(x, x) y = DequantizeLinear<axis = 1>(a, v)
a = QLinearMatMul(u, half, middle, u, half, middle, half, middle) y = Cast<to = 1>(a)
a = ConvInteger<strides = [1, 1]>(u, u, middle) y = Cast<to = 1>(a)
a = Clip(m, half) b = PRelu(a, v) c = Pow(b, three) d = Dropout(c) y = Max(d, v, half)
y = RNN<hidden_size = 4, layout = 1>(t, gates1, gates1)
y = GRU<linear_before_reset = 1>(t, gates3, gates3)
a, y = LSTM<direction = "reverse", clip = 1.0>(t, gates4, gates4)
y = If(yes) <then_branch = p () => (float a) {{ a = Neg(m) }}, else_branch = q () => (float m) {{}}>
y = Loop(three, yes, m) <body = p (int64 k, bool c, float a) => (bool c, float b) {{ b = Neg(a) }}>
y = Scan<num_scan_inputs = 1, scan_input_axes = [1], body = p (float a) => (float b) {{ b = Neg(a) }}>(t)
a = local.twice<slope = 0.5>(m) y = local.twice(a)
"""
FUNCTION = """<domain: "local", opset_import: ["": 23]>
    twice <slope: float = 0.25> (a) => (b) { c = LeakyRelu<alpha: float = @slope>(a) b = Add(c, c) }"""

DECLARATIONS = {
    "layout(binding = 0) buffer B { uint n; float b[]; };": "b[n] = b.length();",
    """struct S { mat2x3 m; ivec2 k[2]; };
    layout(set = 1, binding = 2, row_major) uniform U { S s[2]; double d; } u;
    layout(push_constant) uniform P { vec3 p[2][2]; bool q; };""": "float f = u.s[1].m[0].x + p[1][0].y;",
    """layout(constant_id = 3) const int n = 4;
    layout(constant_id = 4) const bool c = true;
    layout(local_size_x_id = 0, local_size_y = 2) in;
    struct T { vec3 v; mat3 m; };
    shared T tile[n * 2 + (c ? 1 : n / 2)];
    layout(binding = 0) uniform U { vec4 a[n]; };""": "tile[0].v = a[1].xyz; barrier();",
    """layout(binding = 0) uniform texture2D t;
    layout(binding = 1) uniform sampler s;
    layout(binding = 2) uniform isampler3D c;
    layout(binding = 3, rgba8) writeonly uniform image2DArray o;
    vec4 f(texture2D a, sampler b) { return texture(sampler2D(a, b), vec2(0)); }""": (
        "imageStore(o, ivec3(0), f(t, s) + texelFetch(c, ivec3(0), 0));"
    ),
    """layout(binding = 0) buffer A { float a[4]; };
    layout(binding = 0) readonly buffer B { uvec2 b[]; };
    layout(binding = 1) buffer Unused { int c; };""": "a[0] = b[1].x;",
}


def arrays() -> Iterator[bytes]:
    for version in (1, 2, 3):
        for dtype, shape in [("?", ()), (">i2", (2, 3)), ("f4", (5,)), ("u8", (0, 9))]:
            file = io.BytesIO()
            np.lib.format.write_array(file, np.ones(shape, dtype).T, (version, 0))
            yield file.getvalue()


def models() -> Iterator[bytes]:
    for body in BODIES.strip().splitlines():
        names = set(re.findall(r"\w+", body))
        inputs = ", ".join(f"{kind} {name}" for name, kind in INPUTS.items() if name in names)
        model = onnx.parser.parse_model(
            f'<opset_import: ["": 23]> g ({inputs}) => (float[] y) {{ {body} }}'
            + FUNCTION * ("local" in names)
        )
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(array, name) for name, array in CONSTANTS.items() if name in names
        )
        yield model.SerializeToString()
    model = onnx.parser.parse_model('<opset_import: ["": 23]> g () => (uint8[4] y) { y = Abs(e) }')
    external = model.graph.initializer.add(
        name="e", dims=[4], data_type=onnx.TensorProto.UINT8, data_location="EXTERNAL"
    )
    external.external_data.add(key="location", value="weights")
    external.external_data.add(key="offset", value="2")
    yield model.SerializeToString()


def kernel_texts() -> Iterator[str]:
    yield from (path.read_text() for path in sorted(ROOT.glob("examples/*.glsl")))
    yield from re.findall(r'"""(.*?)"""', (ROOT / "docs/kernels.md").read_text().replace("\n...", "\n"), re.S)
    for path in sorted(ROOT.glob("tests/python/test_kernel*.py")):
        tree = ast.parse(path.read_text())
        texts = [
            node.value
            for node in ast.walk(tree)
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
        ]
        yield from (text for text in texts if "void main" in text)
        # The test of the language has one text of operands, and many expressions over them.
        for operands in (text for text in texts if text.startswith("\nfloat x = getA(0)")):
            for text in texts:
                if re.match(r"\(?\w+\(.*[)\]]$", text):
                    yield f"void main() {{ {operands} setOutput(length({text})); }}"


def kernels() -> Iterator[bytes]:
    """After the byte that chooses the call."""
    for text in kernel_texts():
        rank = 2 if "ivec2" in text else 1
        yield bytes([rank | 4 * ("setOutputAt" in text or "barrier" in text)]) + text.encode()


def modules() -> Iterator[bytes]:
    for declarations, body in DECLARATIONS.items():
        for version in ("1.0", "1.3"):
            with tempfile.NamedTemporaryFile() as file:
                subprocess.run(
                    [
                        "glslangValidator",
                        "--target-env",
                        f"vulkan{version}",
                        "--stdin",
                        "-S",
                        "comp",
                        "-o",
                        file.name,
                    ],
                    input=f"#version 450\n{declarations}\nvoid main() {{ {body} }}".encode(),
                    stdout=subprocess.DEVNULL,
                    check=True,
                )
                yield file.read()


if __name__ == "__main__":
    for target, samples in {"npy": arrays, "onnx": models, "glsl": kernels, "module": modules}.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for number, sample in enumerate(samples()):
            (folder / f"sample-{number}").write_bytes(sample)
