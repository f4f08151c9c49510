"""The tensel command and the example, on models."""

import copy
import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

import tensel as ts
from graphs import assert_close, classifier, normal, parse, reference

COMMAND = shutil.which(os.path.abspath(given) if (given := os.environ.get("TENSEL_COMMAND")) else "tensel")
TEXT = """g (float[batch, 4] x) => (float[batch, 3] y, float[batch, 4] "../z") {
    p = MatMul(x, w) y = Relu(p) "../z" = Neg(x)
}"""
MODEL = parse(TEXT, w=normal(4, 3))

pytestmark = [
    pytest.mark.once,
    pytest.mark.skipif(not (COMMAND or given), reason="set TENSEL_COMMAND, or put tensel on PATH"),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(os.path.abspath, sys.path)))
    monkeypatch.chdir(tmp_path)
    onnx.save(MODEL, "m.onnx")
    np.save("x.npy", normal(2, 4))


def tensel(arguments, status=0):
    done = subprocess.run([COMMAND, *arguments.split()], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def test_run_writes_each_output_inside_the_folder():
    tensel("run m.onnx --input x=x.npy -o out")
    assert_close(
        {"y": np.load("out/y.npy"), "../z": np.load("out/.._z.npy")}, reference(MODEL, {"x": normal(2, 4)})
    )


def test_explain_gives_nodes_results_times_and_source():
    kernels = json.loads(tensel("explain m.onnx --input x=2,4 --json --source wgsl"))["kernels"]
    (product,) = [kernel for kernel in kernels if kernel["nodes"] == ["MatMul 'p'", "Relu 'y'"]]
    assert product["result"] == "float32 [2, 3]"
    assert product["ms"] > 0
    assert "@compute" in product["source"]
    assert "input 'x': float32 [batch, 4]" in tensel("explain m.onnx --input x=x.npy")


def test_a_trace_has_the_kernels_end_to_end():
    kernels = json.loads(tensel("explain m.onnx --json --trace command.json"))["kernels"]
    profile = ts.load("m.onnx").explain()
    profile.save_trace("python.json")
    for name, expected in [
        ("command.json", [(kernel["nodes"], kernel["ms"]) for kernel in kernels]),
        ("python.json", [(kernel.nodes, kernel.ms) for kernel in profile.kernels]),
    ]:
        events = json.loads(Path(name).read_text())["traceEvents"]
        first, second = slices = [event for event in events if event["ph"] == "X"]
        assert (first["ts"], second["ts"]) == (0, first["dur"])
        for event, (nodes, ms) in zip(slices, expected, strict=True):
            assert event["args"]["nodes"] == nodes
            assert event["dur"] == pytest.approx(1000 * ms, abs=1e-3)


def test_a_pickled_model_loads_on_the_default_device_and_a_copy_stays():
    model = ts.load("m.onnx", device=ts.devices()[-1], precision="float16")
    loaded = pickle.loads(pickle.dumps(model))
    assert (loaded.device, loaded.precision) == (ts.default_device(), ts.float16)
    assert copy.deepcopy(model).device == model.device != loaded.device


def test_bench_and_export_take_a_model():
    assert "host to host" in tensel("bench m.onnx --input x=2,4")
    assert json.loads(tensel("bench m.onnx --json"))["host_to_host_ms"] > 0
    tensel("export m.onnx --web site --precision float16")
    assert (
        np.fromfile("site/m.bin", np.float16)[:12].tolist()
        == normal(4, 3).astype(np.float16).ravel().tolist()
    )


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("run m.onnx -o out", 1, "input 'x', float32 [batch, 4], is missing"),
        ("run m.onnx -i q=x.npy -o out", 1, "no input 'q'"),
        ("run m.onnx -i x=x.npy -o y.npy", 2, "-o names a folder"),
        ("run m.onnx -i x=x.npy -o out --shape 3", 2, "--shape is only for a kernel"),
        ("explain m.onnx -i x=2,5", 1, "input 'x' has shape [2, 5]"),
        ("explain x.npy", 1, "not an ONNX model"),
        ("explain m.onnx --trace ./m.onnx", 2, "would replace the model"),
        ("bench --precision float16", 2, "requires model"),
    ],
)
def test_a_failure_names_its_cause(arguments, status, message):
    assert message in tensel(arguments, status)


def test_the_example_classifies_the_middle_of_a_photo():
    onnx.save(classifier(), "classifier.onnx")
    Path("labels.txt").write_text("red\ngreen\nblue\n")
    photo = Image.new("RGB", (900, 250), "red")
    photo.paste("blue", (325, 0, 575, 250))
    photo.save("photo.png")
    script = Path(__file__).parents[2] / "examples/classify/classify.py"
    command = [sys.executable, script, "classifier.onnx", "--photo", "photo.png", "--labels", "labels.txt"]
    assert subprocess.check_output(command, text=True).split()[:2] == ["98.2%", "blue"]
