"""What an export writes and refuses. The tests in tests/web run what it writes."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
from einops.array_api import rearrange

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


def test_explained_source_of_a_users_kernel_is_what_an_export_runs(tmp_path):
    # A browser's division and float16 need code that most devices do without.
    kernel = ts.Kernel("void main() { setOutput(3.0 / getAAtOutCoords()); }", inputs=["A"])
    x = ts.asarray(np.ones(8, np.float16))
    module, _ = ts.export_web(lambda x: kernel(x), tmp_path, [x], backends=["webgpu"])
    exported = next(line for line in module.read_text().splitlines() if line.startswith('["'))
    [report] = ts.compile(lambda x: kernel(x)).explain(x).kernels
    for call in ("select(", "fma(", "pack2x16float("):
        assert report.source("wgsl").count(call) == exported.count(call), call


def boxes(function, folder, **options):
    """The extents that each variant serves."""
    module, _ = ts.export_web(dynamic(function), folder, [iota(5)], backends=["webgl2"], **options)
    return sorted(
        (int(lo), int(hi)) for lo, hi in re.findall(r"\[\[\[(\d+),(\d+)\]\],\(n", module.read_text())
    )


RARE_BRANCHES = {
    "equal": (lambda x: x.shape[0] == 777, (777, 777)),
    "interval": (lambda x: 70_001 < x.size * 2 - 1 <= 70_007, (35_002, 35_004)),
    "truth": (lambda x: not x[3:].shape[0] - 774, (777, 777)),
    "tuple": (lambda x: x.shape in [(12_345,)], (12_345, 12_345)),
    "quotient": (lambda x: x.nbytes // 8 == 4321, (8642, 8643)),
}


@pytest.mark.parametrize("name", RARE_BRANCHES)
def test_rare_branch_on_a_size_gets_a_variant(name, tmp_path):
    condition, extents = RARE_BRANCHES[name]
    assert extents in boxes(lambda x: -x if condition(x) else x + 1, tmp_path)


def test_size_that_escapes_is_tried_at_every_extent(tmp_path):
    ranges = {("x", 0): (1, 400)}
    assert (377, 377) in boxes(lambda x: -x if len(x) == 377 else x + 1, tmp_path, ranges=ranges)


def test_sizes_given_to_operations_keep_a_wide_range(tmp_path):
    def function(x):
        n = x.shape[0]
        pairs = ts.reshape(ts.pad(x, (0, n)), (n, 2))
        assert pairs.shape == (n, 2)
        assert pairs.shape[1] in {2, 3}
        return pairs[n - 1] * n**-0.5 + ts.full(2, n) + ts.arange(n)[:1] + 1 / n

    assert boxes(function, tmp_path)[-1][1] >= 2**20
    assert type(ts.zeros(2).shape[0]) is int


def test_windows_are_indexed_where_both_sizes_vary(tmp_path):
    module, _ = ts.export_web(
        lambda x, i: ts.take(ts.sliding_window_view(x, 8), i, axis=0),
        tmp_path,
        [np.zeros(1000, np.float32), np.zeros(10, np.int32)],
        ranges={("x", 0): (16, 4096), ("i", 0): (1, 4096)},
        backends=["webgpu"],
    )
    assert "4096" in module.read_text()


def test_einops_keeps_a_wide_range(tmp_path):
    assert boxes(lambda x: rearrange(x, "(a b) -> (b a)", b=5), tmp_path)[-1][1] >= 2**20


IMAGE = np.zeros((4, 4, 3), np.uint8)
REFUSED = {
    "cannot express": (dynamic(lambda x: x + 1 if x.shape[0] % 3 else -x), [iota(4)], {}),
    "a few programs": (dynamic(lambda x: x * x.shape[0] ** 0.3), [iota(4)], {}),
    "branch on axis 0 of x unseen": (dynamic(lambda x: -x if len(x) == 777 else x), [iota(4)], {}),
    "each extent must be tried": (dynamic(lambda x: x * {777: 2}.get(x.shape[0], 1)), [iota(4)], {}),
    "Narrow the ranges": (dynamic(lambda x: -x if x.shape[0] / 7 == 111 else x), [iota(4)], {}),
    "or NumPy": (dynamic(lambda x: -x if np.prod(x.shape) == 777 else x), [iota(4)], {}),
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
