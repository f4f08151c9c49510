"""Runs a network from networks.py in one runtime, from a host array to a host array, in a process of its own.

    python benchmarks/runtimes.py RUNTIME PRECISION FOLDER SECONDS

It prints a line of JSON once it has a checked result, waits for a line, and then prints the median time.
"""

import importlib
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Run = Callable[[Array], Array]
# Loads the network, and gives the ways to run it. The fastest counts.
Load = Callable[[], list[Run]]
# Opens the device.
Runtime = Callable[[Path, bool], Load]


def check(who: str, result: Array, expected: Array, is_half: bool) -> None:
    # ncnn also sums in float16.
    tolerance = (0.1 if who == "ncnn" else 0.02) if is_half else 1e-3
    error = np.abs(result.reshape(-1, *expected.shape) - expected).max() / np.abs(expected).max()
    if not error <= tolerance:
        raise AssertionError(f"{who} is wrong by {error:.3g} of the largest value")


def tensel(folder: Path, is_half: bool) -> Load:
    ts = importlib.import_module("tensel")
    ts.default_device().ping()

    def load() -> list[Run]:
        model = ts.load(folder / "model.onnx", precision="float16" if is_half else None)
        return [lambda x: np.asarray(model({"input": x})["output"])]

    return load


def ncnn(folder: Path, is_half: bool) -> Load:
    library = importlib.import_module("ncnn")
    if library.get_gpu_count() == 0:
        raise RuntimeError("ncnn finds no Vulkan device")
    device = library.get_gpu_device(library.get_default_gpu_index())

    def load() -> list[Run]:
        net = library.Net()
        net.opt.use_vulkan_compute = True
        net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = is_half
        # As ncnn's own benchmark does, so that a call allocates nothing.
        allocators = library.VkBlobAllocator(device), library.VkStagingAllocator(device)
        net.opt.blob_vkallocator = net.opt.workspace_vkallocator = allocators[0]
        net.opt.staging_vkallocator = allocators[1]
        if net.load_param(str(folder / "traced.ncnn.param")) or net.load_model(
            str(folder / "traced.ncnn.bin")
        ):
            raise RuntimeError("ncnn cannot load the network")

        def run(threads: int, x: Array, _kept: object = allocators) -> Array:
            net.opt.num_threads = threads
            with net.create_extractor() as extractor:
                extractor.input("in0", library.Mat(x[0]))
                return np.array(extractor.extract("out0")[1])

        # It converts inputs and outputs on the host, where waking threads can cost more than it saves.
        return [partial(run, threads) for threads in (net.opt.num_threads, 1)]

    return load


def webgpu(folder: Path, is_half: bool) -> Load:
    ort = importlib.import_module("onnxruntime")
    plugin = importlib.import_module("onnxruntime_ep_webgpu")
    # Some containers hide the GPU from its search for devices. It still takes Vulkan's best adapter.
    os.environ["ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"] = "1"
    ort.register_execution_provider_library("webgpu", plugin.get_library_path())
    devices = [device for device in ort.get_ep_devices() if device.ep_name == plugin.get_ep_name()]
    if not devices:
        raise RuntimeError("onnxruntime finds no WebGPU device")
    source: Path | bytes = folder / "model.onnx"
    if is_half:
        convert = importlib.import_module("onnxruntime.transformers.float16").convert_float_to_float16
        source = convert(importlib.import_module("onnx").load(source), keep_io_types=True).SerializeToString()

    def load() -> list[Run]:
        options = ort.SessionOptions()
        options.log_severity_level = 3
        options.add_free_dimension_override_by_name("batch", 1)
        options.add_provider_for_devices(devices[:1], {})
        session = ort.InferenceSession(source, options, enable_fallback=False)
        return [lambda x: session.run(None, {"input": x})[0]]

    return load


RUNTIMES: dict[str, Runtime] = {"compiled": tensel, "ncnn": ncnn, "onnxruntime WebGPU": webgpu}


def median_ms(call: Callable[[], object], seconds: float) -> float:
    """Over the last third of the time. The rest brings the clocks up."""
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[-(len(times) // 3) :])


def main(who: str, precision: str, folder: Path, seconds: float) -> None:
    x, expected = np.load(folder / "input.npy"), np.load(folder / "expected.npy")
    load = RUNTIMES[who](folder, precision == "float16")
    start = time.perf_counter()
    runs = load()
    result = runs[0](x)
    first_ms = 1000 * (time.perf_counter() - start)
    check(who, result, expected, precision == "float16")
    print(json.dumps({"first_ms": first_ms}), flush=True)
    if sys.stdin.readline():
        print(json.dumps({"ms": min(median_ms(partial(run, x), seconds) for run in runs)}), flush=True)
    # Some runtimes crash while they unload.
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), float(sys.argv[4]))
