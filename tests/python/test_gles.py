"""What is particular to the OpenGL ES device. scripts/test.sh runs the other tests on it too."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensel as ts
from support import ON_GLES, assert_same, iota, random_array, seeds
from test_blur import TYPES, assert_blurred, random_image

HAS_GLES = any(device.id == "gles:0" for device in ts.devices())
pytestmark = [pytest.mark.once, pytest.mark.skipif(not HAS_GLES, reason="there is no OpenGL ES device")]


def on_gles(array):
    return ts.asarray(array, device="gles")


def run_python(code, **variables):
    environment = os.environ | {"TENSEL_DEVICE": "", "TENSEL_VALIDATE": "0"} | variables
    command = [sys.executable, "-c", f"import tensel as ts; {code}"]
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout


def test_a_machine_without_vulkan_uses_it():
    code = "x = ts.cumsum(ts.asarray([1, 2, 3])); print(x.device.id, x.tolist())"
    assert run_python(code, VK_ICD_FILENAMES="none.json", VK_DRIVER_FILES="none.json") == "gles:0 [1, 3, 6]\n"


@pytest.mark.skipif(
    ON_GLES or not ts.default_device().is_software, reason="a GPU's Vulkan driver may load EGL itself"
)
def test_egl_is_loaded_only_when_it_is_needed():
    show = "print('libEGL' in open('/proc/self/maps').read())"
    code = f"(ts.asarray([1]) + 1).tolist(); ts.synchronize(); ts.stats(); {show}; ts.devices(); {show}"
    assert run_python(code, TENSEL_DEVICE="vulkan").split() == ["False", "True"]


@pytest.mark.parametrize("reverse", [False, True])
def test_a_million_values_are_scanned_in_eight_draws(reverse):
    a = random_array(np.random.default_rng(0), (1 << 20,), ts.float32)
    y = ts.cumsum(on_gles(a), reverse=reverse)
    assert len(ts.explain(y).kernels) <= 8
    assert_same(y, a[::-1].cumsum()[::-1] if reverse else a.cumsum())


@pytest.mark.parametrize("shape", [(1, 100_000, 1), (100_000, 1, 1)], ids=str)
def test_a_window_may_be_wider_than_the_drivers_loop_budget(shape):
    a, radius = random_array(np.random.default_rng(0), shape, ts.uint8), 40_000
    width = 2 * radius + 1
    sums = np.pad(np.pad(a.ravel(), radius, "edge").cumsum(dtype=np.int64), (1, 0))
    means = (sums[width:] - sums[:-width] + radius) // width
    assert_same(ts.image.box_blur(on_gles(a), radius), means.astype(np.uint8).reshape(shape))


def test_fusion_stays_within_the_texture_units():
    arrays = [iota(40, 300, 1) % (i + 2) for i in range(40)]
    total = sum(map(on_gles, arrays))
    assert_same(ts.cumsum(total, 1), sum(arrays).cumsum(1))
    apart = ts.image.box_blur(on_gles(sum(arrays)), 200)
    assert_same(ts.image.box_blur(sum(map(on_gles, arrays)), 200), np.asarray(apart))


def test_any_thread_may_use_it():
    def work(n):
        assert_same(ts.cumsum(on_gles(iota(n)) + 1), (iota(n) + 1).cumsum())

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(20, 60)))


@pytest.mark.skipif(not shutil.which("glslangValidator"), reason="glslangValidator is not installed")
def test_the_reference_compiler_accepts_the_shaders():
    x = on_gles(iota(60, 70, 3))
    programs = [ts.exp(x.T) / 3, ts.cumprod(x, 1), ts.image.box_blur(x.astype(ts.uint8), 50)]
    programs += [(x.astype(ts.int64) // 7).astype(ts.float16)]
    for kernel in (kernel for y in programs for kernel in ts.explain(y).kernels):
        source = kernel.source("glsl-es")
        assert source.startswith("#version 300 es\n")
        subprocess.run(["glslangValidator", "--stdin", "-S", "frag"], input=source, text=True, check=True)


@pytest.mark.parametrize("device", [None, "gles"])
def test_any_device_shows_one_browser_shader_for_each_kernel(device):
    x = ts.asarray(iota(300, 400), device=device)
    for kernel in ts.explain(ts.cumsum(x, 0) / 3).kernels:
        assert kernel.source("wgsl").count("@compute") == 1
        assert kernel.source("glsl-es").count("#version 300 es") == 1


def test_what_it_lacks_is_refused_by_name():
    with pytest.raises(TypeError, match="float64"):
        on_gles(np.ones(3))
    tiled = ts.Kernel("layout(local_size_x = 4) in; void main() { setOutputAt(0, 1.0); }")
    with pytest.raises(ts.DeviceError, match="a tiled kernel needs workgroups"):
        ts.eval(tiled(shape=4, groups=1, device="gles"))
    module = ts.SpirvModule.from_glsl(
        "#version 450\nlayout(binding = 0) buffer Data { float data[]; }; void main() { data[0] = 9; }"
    )
    x = on_gles(iota(3))
    with pytest.raises(ts.DeviceError, match="SPIR-V module cannot run"):
        module.dispatch(1, {"Data": x})
    assert_same(x, iota(3))


@pytest.mark.parametrize("seed", seeds(16))
def test_a_blur_of_many_pixels_is_right_at_each_depth_of_totals(seed):
    rng = np.random.default_rng(seed)
    shape = (int(rng.integers(130, 200)), int(rng.choice([132, 160, 203])), seed % 4 + 1)
    radius = [2, 5, 9, 12, 40, 150, 700][seed % 7]
    image, alpha = random_image(rng, shape, TYPES[seed // 4 % 4]), shape[-1] % 2 == 0

    def blur(x, radius):
        return ts.image.box_blur(x, radius, alpha)

    assert_blurred(
        (ts.compile(blur) if seed % 3 == 0 else blur)(on_gles(image), radius), image, radius, alpha
    )


def test_a_resize_with_fused_work_keeps_its_shader_short():
    """At 12,000 lines, llvmpipe takes over a minute and 5 GB."""
    x = ts.asarray(np.ones((2, 56, 4), np.float16), device="gles", layout=ts.Layout.texel2x2())
    y = ts.image.resize(abs(ts.round(ts.where(ts.isfinite(x), x, 3))), (5, 64), alpha=True)
    assert len(ts.explain(y).kernels[-1].source("glsl-es").splitlines()) < 3000
    assert_same(y, np.ones((5, 64, 4), np.float16))
