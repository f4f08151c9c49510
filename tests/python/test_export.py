"""What an export writes and refuses. The tests in tests/web run what it writes."""

import os
import subprocess
import sys

import numpy as np
import pytest

import tensel as ts
from support import iota

pytestmark = pytest.mark.once


def dynamic(function):
    return ts.compile(function, {0: (0,)})


def test_files_are_the_same_with_no_driver(tmp_path):
    script = """if True:
        import sys, numpy as np, tensel as ts
        kernel = ts.Kernel("void main() { setOutput(getAAtOutCoords() / 3.0); }", inputs=["A"])
        weight = ts.asarray(np.arange(4, dtype=np.float16), device=sys.argv[2] or None)
        ts.export_web(lambda x: kernel(x + weight), sys.argv[1], [np.zeros(4, np.float16)])
        assert bool(ts.devices()) != bool(sys.argv[2])"""
    no_driver = {
        "VK_ICD_FILENAMES": "none.json",
        "__EGL_VENDOR_LIBRARY_FILENAMES": "none.json",
        "TENSEL_DEVICE": "",
    }
    subprocess.run([sys.executable, "-c", script, tmp_path / "a", ""], check=True)
    subprocess.run(
        [sys.executable, "-c", script, tmp_path / "b", "none"], check=True, env=os.environ | no_driver
    )
    for name in ("program.js", "program.d.ts", "program.bin"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


def test_device_none_runs_nothing():
    with pytest.raises(ts.DeviceError, match="runs nothing"):
        (ts.asarray(iota(3), device="none") + 1).tolist()


def test_dict_of_examples_follows_the_parameters(tmp_path):
    def function(x, gain):
        assert (x.shape, gain.shape) == ((3,), ())
        return x * gain

    _, declarations = ts.export_web(function, tmp_path, {"gain": 2.0, "x": iota(3)})
    assert '"gain": number;' in declarations.read_text()


def test_default_range_keeps_tensors_modest(tmp_path):
    _, declarations = ts.export_web(dynamic(lambda x: x[:, None] * x), tmp_path, [iota(5)])
    assert "float32 [1 to 4096]" in declarations.read_text()


def test_module_has_only_what_the_program_needs(tmp_path):
    module, _ = ts.export_web(lambda x: -x, tmp_path, [iota(3)], backends=["webgl2"])
    assert "texelFetch" in module.read_text()
    for word in ("requestAdapter", "fetch(", "drawImage"):
        assert word not in module.read_text()


def test_functions_own_exception_passes_through(tmp_path):
    with pytest.raises(KeyError):
        ts.export_web(lambda x: {}[x.ndim], tmp_path, [iota(3)])


IMAGE = np.zeros((4, 4, 3), np.uint8)
REFUSED = {
    "cannot express": (dynamic(lambda x: x + 1 if x.shape[0] % 3 else -x), [iota(4)], {}),
    "a few programs": (dynamic(lambda x: x * float(np.log(x.shape[0] + 1))), [iota(4)], {}),
    "host data that changes": (dynamic(lambda x: x + np.arange(x.shape[0], dtype=np.int8)), [iota(4)], {}),
    "no other extent than 4": (dynamic(lambda x: ts.reshape(x, (2, 2))), [iota(4)], {}),
    "outputs differ": (dynamic(lambda x: x > 0 if x.shape[0] > 9 else x), [iota(4)], {}),
    "limit": (lambda x: -x, [iota(4)], {"ranges": {("x", 0): (1, 2**30)}}),
    "no extent is in the range": (lambda x: -x, [iota(4)], {"ranges": {("x", 0): (9, 2)}}),
    "which is no input": (lambda x: -x, [iota(4)], {"ranges": {"y": (0, 1)}}),
    "not an integer scalar": (lambda x: -x, [iota(4)], {"ranges": {"x": (0, 1)}}),
    "no float64": (lambda x: -x, [np.zeros(4)], {}),
    "radius must be an argument": (lambda x, r: ts.image.box_blur(x, r + 1), [IMAGE, 1], {}),
    "1 outputs, but 2 are named": (lambda x: -x, [iota(4)], {"outputs": ["a", "b"]}),
    "names two outputs": (lambda x: (x, -x), [iota(4)], {"outputs": ["a", "a"]}),
    "no back end 'webgl'": (lambda x: -x, [iota(4)], {"backends": ["webgl"]}),
    "without a folder": (lambda x: -x, [iota(4)], {"name": "sub/name"}),
    "a list or a dict": (lambda x: -x, iota(1, 4), {}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusal_names_its_cause_and_writes_nothing(cause, tmp_path):
    function, examples, options = REFUSED[cause]
    with pytest.raises((ValueError, TypeError, MemoryError), match=cause):
        ts.export_web(function, tmp_path / "out", examples, **options)
    assert not (tmp_path / "out").exists()
