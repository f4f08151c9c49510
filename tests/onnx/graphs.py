"""Writing small models as text, and comparing Tensel with onnxruntime on them."""

import numpy as np
import onnx
import onnxruntime

import tensel as ts


def parse(text, opset=17, **weights):
    """A model in ONNX's text form, less its header, with arrays as its initializers."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]> {text}')
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return model


def load(model, folder, **options):
    path = folder / "model.onnx"
    path.write_bytes(model.SerializeToString())
    return ts.load(path, **options)


def reference(model, inputs):
    """onnxruntime's outputs by name, for a model or its path."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    session = onnxruntime.InferenceSession(source, options)
    return dict(
        zip((output.name for output in session.get_outputs()), session.run(None, inputs), strict=True)
    )


def assert_close(outputs, expected, tolerance=1e-4):
    """Names, order, types and shapes exactly; floats within a share of the largest."""
    assert list(outputs) == list(expected)
    for name, wanted in expected.items():
        error = tolerance * np.abs(wanted).max(initial=0) if wanted.dtype.kind == "f" else 0
        np.testing.assert_allclose(np.asarray(outputs[name]), wanted, 0, error, err_msg=name, strict=True)


def compare(model, folder, inputs, tolerance=1e-4, **options):
    loaded = load(model, folder, **options)
    assert_close(loaded(inputs), reference(model, inputs), tolerance)
    return loaded


def normal(*shape, scale=1.0, seed=0):
    return np.asarray(np.random.default_rng([seed, *shape]).normal(0, scale, shape), np.float32)


def nodes_by_kernel(model, inputs):
    """The operators in each kernel."""
    return [[node.split()[0] for node in kernel.nodes] for kernel in model.explain(inputs).kernels]


def classifier():
    """Takes what an ImageNet model does, and scores each colour by its mean."""
    text = """g (float[1, 3, 224, 224] input) => (float[1, 3] output) {
        c = Conv<strides = [8, 8]>(input, w) p = GlobalAveragePool(c) output = Flatten(p)
    }"""
    return parse(text, w=np.eye(3, dtype=np.float32)[..., None, None])
