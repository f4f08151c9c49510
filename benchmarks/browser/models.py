"""Times a network against onnxruntime-web in one Chromium, from an array on the page to an array on the page.

    python benchmarks/networks.py MobileNetV2 FOLDER && python benchmarks/browser/models.py FOLDER

Needs chromium, node and npm. Exits with 1 if a result is wrong. A missed target is only reported.
"""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

import numpy as np
from compare import HARDWARE_FLAGS, HERE, SOFTWARE_FLAGS, Record, install, measure

import tensel as ts

REQUIRED = {"webgl2": 2, "webgpu": 1}


def publish(folder: Path, site: Path) -> Record:
    arrays = {name: np.load(folder / f"{name}.npy") for name in ("input", "expected")}
    # onnxruntime-web's WebGL takes no open extents.
    onnx = importlib.import_module("onnx")
    model = onnx.load(folder / "model.onnx")
    for port in (*model.graph.input, *model.graph.output):
        port.type.tensor_type.shape.dim[0].dim_value = 1
    onnx.save(model, site / "model.onnx")
    ts.export_web(ts.load(site / "model.onnx"), site, name="model")
    (site / "models.js").symlink_to(HERE / "models.js")
    job: Record = {"title": folder.name, "page": "/models.js", "contestants": ["tensel", "onnxruntime"]}
    for name, array in arrays.items():
        array.tofile(site / f"{name}.bin")
        job[name] = {"file": f"/{name}.bin", "dtype": "float32"}
    files = {"module": "/model.js", "model": "/model.onnx", "shape": arrays["input"].shape}
    return job | files | {"tolerance": 1e-3 * float(np.abs(arrays["expected"]).max())}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what networks.py wrote")
    parser.add_argument("--gpu", action="store_true", help="use the machine's GPU, not software rendering")
    arguments = parser.parse_args()
    install(parser)
    print("| API | Tensel ms | Peer ms | Speed-up | Required | Met | First: Tensel | Peer |")
    print("| --- " * 8 + "|")
    failed = False
    with tempfile.TemporaryDirectory() as site:
        job = publish(arguments.folder, Path(site))
        jobs = [job | {"api": api} for api in REQUIRED]
        for row in measure(jobs, Path(site), HARDWARE_FLAGS if arguments.gpu else SOFTWARE_FLAGS):
            if "error" in row:
                failed = True
                print(f"| {row['api']} | FAILED: {row['error']} |")
                continue
            ours, theirs, required = row["tensel"], row["onnxruntime"], REQUIRED[row["api"]]
            speedup = theirs["ms"] / ours["ms"]
            cells = [row["api"], f"{ours['ms']:.1f}", f"{theirs['ms']:.1f}", f"{speedup:.2f}", str(required)]
            cells += [
                "yes" if speedup >= required else "NO",
                f"{ours['first_ms']:.0f}",
                f"{theirs['first_ms']:.0f}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
