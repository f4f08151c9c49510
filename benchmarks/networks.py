"""Makes a network with random weights, as files for each runtime. Needs PyTorch and torchvision.

    python benchmarks/networks.py NAME FOLDER [--small]

The folder gets model.onnx, model.pt, input.npy and expected.npy, and ncnn's files if pnnx is installed.
"""

import argparse
import importlib
import importlib.util
import os
import subprocess
import warnings
from pathlib import Path
from typing import Any

import numpy as np

TORCHVISION = {
    "ResNet-18": "resnet18",
    "ResNet-50": "resnet50",
    "MobileNetV2": "mobilenet_v2",
    "SqueezeNet": "squeezenet1_1",
    "ViT-B-16": "vit_b_16",
}
NAMES = [*TORCHVISION, "ESPCN"]


def super_resolution(nn: Any) -> Any:
    """Shi and others' sub-pixel network, which triples the size of a grey picture."""
    layers = []
    for inputs, outputs, size in [(1, 64, 5), (64, 64, 3), (64, 32, 3)]:
        layers += [nn.Conv2d(inputs, outputs, size, padding=size // 2), nn.ReLU()]
    return nn.Sequential(*layers, nn.Conv2d(32, 9, 3, padding=1), nn.PixelShuffle(3))


def randomize(model: Any, nn: Any) -> None:
    """Keeps the signal near 1 through every layer, so a wrong layer shows and float16 holds it."""
    for name, layer in model.named_modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            is_rectified = isinstance(layer, nn.Conv2d) and not name.endswith(("conv.2", "downsample.0"))
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu" if is_rectified else "linear")
            if layer.bias is not None:
                nn.init.normal_(layer.bias, std=0.1)
        elif isinstance(layer, nn.BatchNorm2d):
            gain = 0.6 if name.endswith(("bn2", "bn3")) else 1
            nn.init.uniform_(layer.weight, 0.8 * gain, 1.2 * gain)
            nn.init.uniform_(layer.running_var, 0.8, 1.2)
            nn.init.normal_(layer.bias, std=0.1)
            nn.init.normal_(layer.running_mean, std=0.1)


def make(name: str, folder: Path, small: bool = False, for_ncnn: bool = True) -> None:
    torch = importlib.import_module("torch")
    torch.manual_seed(0)
    side = 32 if small else 224
    if name in TORCHVISION:
        options = {"image_size": side} if name.startswith("ViT") else {}
        model = importlib.import_module("torchvision").models.get_model(TORCHVISION[name], **options)
    else:
        model = super_resolution(torch.nn)
    randomize(model.eval(), torch.nn)
    x = torch.randn(1, 3 if name in TORCHVISION else 1, side, side)

    folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    converter = None
    if for_ncnn and (pnnx := importlib.util.find_spec("pnnx")) and pnnx.origin:
        torch.jit.trace(model, x, check_trace=False).save(folder / "traced.pt")
        command = [
            str(Path(pnnx.origin).with_name("pnnx")),
            "traced.pt",
            f"inputshape={list(x.shape)}",
            "fp16=0",
        ]
        command += [f"pnnxbin={os.devnull}", f"pnnxonnx={os.devnull}"]
        converter = subprocess.Popen(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
    batches = {"input": {0: "batch"}, "output": {0: "batch"}}
    names = {"input_names": ["input"], "output_names": ["output"]}
    torch.onnx.export(
        model, x, folder / "model.onnx", opset_version=17, dynamic_axes=batches, dynamo=False, **names
    )
    torch.save(model, folder / "model.pt")
    np.save(folder / "input.npy", x.numpy())
    np.save(folder / "expected.npy", model(x).detach().numpy())
    if converter and converter.wait() != 0:
        raise RuntimeError(f"pnnx could not convert {name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--small", action="store_true", help="pictures of 32 pixels a side, not 224")
    arguments = parser.parse_args()
    make(arguments.name, arguments.folder, arguments.small)
