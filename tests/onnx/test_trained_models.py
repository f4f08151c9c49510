"""Published models against onnxruntime. The weights are downloaded, and a test skips if they cannot be.

The full sizes are slow on a software driver, so they run only with TENSEL_TEST_SCALE above 1.
"""

import os
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

import tensel as ts
from graphs import assert_close, compare, normal, parse, reference

FULL = float(os.environ.get("TENSEL_TEST_SCALE", "1")) > 1
only_in_full = pytest.mark.skipif(not FULL, reason="set TENSEL_TEST_SCALE above 1")
each_precision = pytest.mark.parametrize(
    ("precision", "tolerance"), [(None, 1e-4), ("float16", 2e-2)][: 1 + FULL]
)


def download(repository, name):
    try:
        return hf_hub_download(repository, name)
    except OSError as error:
        pytest.skip(f"{repository} cannot be downloaded: {error}")


def resnet18(weights):
    """The graph that timm's weights belong to, with the batch norms as nodes."""
    weights = {name.replace(".", "_"): array for name, array in weights.items() if array.ndim}
    lines = []

    def layer(x, conv, norm, stride):
        pads = [weights[f"{conv}_weight"].shape[-1] // 2] * 4
        statistics = ", ".join(f"{norm}_{part}" for part in ("weight", "bias", "running_mean", "running_var"))
        lines.append(f"{conv} = Conv<pads = {pads}, strides = {[stride] * 2}>({x}, {conv}_weight)")
        lines.append(f"{norm} = BatchNormalization({conv}, {statistics})")
        return norm

    def node(text):
        lines.append(f"v{len(lines)} = {text}")
        return f"v{len(lines) - 1}"

    x = node(f"Relu({layer('input', 'conv1', 'bn1', 2)})")
    x = node(f"MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>({x})")
    for block in (f"layer{stage}_{i}" for stage in (1, 2, 3, 4) for i in (0, 1)):
        shrinks = f"{block}_downsample_0_weight" in weights
        y = node(f"Relu({layer(x, f'{block}_conv1', f'{block}_bn1', 1 + shrinks)})")
        y = layer(y, f"{block}_conv2", f"{block}_bn2", 1)
        x = layer(x, f"{block}_downsample_0", f"{block}_downsample_1", 2) if shrinks else x
        x = node(f"Relu({node(f'Add({x}, {y})')})")
    features = node(f"Flatten({node(f'GlobalAveragePool({x})')})")
    lines.append(f"output = Gemm<transB = 1>({features}, fc_weight, fc_bias)")
    return parse(f"g (float[n, 3, h, w] input) => (float[n, 1000] output) {{ {' '.join(lines)} }}", **weights)


@only_in_full
@each_precision
def test_resnet18(precision, tolerance, tmp_path):
    proto = resnet18(load_file(download("timm/resnet18.a1_in1k", "model.safetensors")))
    compare(proto, tmp_path, {"input": normal(1, 3, 224, 224)}, tolerance, precision=precision)


@each_precision
def test_a_sentence_encoder_at_several_lengths(precision, tolerance):
    path = download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    model = ts.load(path, precision=precision)
    for batch, length in [(2, 7), (1, 1), (1, 32), (3, 50), (1, 129), (1, 20)][: 6 if FULL else 1]:
        ids = np.random.default_rng(length).integers(1000, 30000, (batch, length))
        mask = np.arange(length) < length - 2 * np.arange(batch)[:, None]
        inputs = {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": 0 * ids}
        assert_close(model(inputs), reference(path, inputs), tolerance)


@only_in_full
@each_precision
@pytest.mark.skipif(not find_spec("rapidocr"), reason="rapidocr is not installed")
def test_a_text_detector_at_several_sizes(precision, tolerance):
    from PIL import Image, ImageDraw

    (path,) = Path(find_spec("rapidocr").origin).parent.glob("models/*_det_*.onnx")
    model = ts.load(path, precision=precision)
    for size in [(96, 64), (160, 32), (128, 224)]:
        picture = Image.new("RGB", size, "white")
        ImageDraw.Draw(picture).text((5, 5), "Tensel 20", "black", font_size=18)
        inputs = {"x": np.asarray(picture, np.float32).transpose(2, 0, 1)[None] / 127.5 - 1}
        expected = reference(path, inputs)
        assert next(iter(expected.values())).max() > 0.9
        assert_close(model(inputs), expected, 5 * tolerance)


@only_in_full
@pytest.mark.skipif(not find_spec("torchvision"), reason="torchvision is not installed")
@pytest.mark.parametrize("name", ["ResNet-50", "MobileNetV2", "SqueezeNet", "ViT-B-16", "ESPCN"])
def test_an_exported_network_with_random_weights(name, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    import networks

    networks.make(name, tmp_path, small=ts.default_device().is_software, for_ncnn=False)
    inputs = {"input": np.load(tmp_path / "input.npy")}
    expected = reference(tmp_path / "model.onnx", inputs)
    for precision, tolerance in [(None, 1e-4), ("float16", 2e-2)]:
        assert_close(ts.load(tmp_path / "model.onnx", precision=precision)(inputs), expected, tolerance)
