"""The WGSL of exported modules, run by the wgpu package, against an exported copy and against Vulkan.

The times are the host's, over batches that hide the cost of submitting.
"""

import importlib
import importlib.util
import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import tensel as ts
from harness import Array, Bench, Case, Row, Target
from peers import BATCHES, COLD_WARM_UP_MS

from .gles import Work, works

BATCH_MS = 15
MOST_CALLS = 400


@cache
def gpu() -> Any:
    """With WebGPU's default limits, and no optional feature."""
    adapter = importlib.import_module("wgpu").gpu.request_adapter_sync(power_preference="high-performance")
    limits = {"max-compute-workgroup-storage-size": 16384, "max-storage-buffers-per-shader-stage": 8}
    return adapter.request_device_sync(required_limits=limits)


def exported(function: Callable[..., ts.Tensor], inputs: Sequence[ts.Tensor]) -> tuple[list[str], Any]:
    """A module with fixed shapes has its shaders and its plan as JSON, each on a line of its own."""
    with tempfile.TemporaryDirectory() as folder:
        ts.export_web(function, folder, example_inputs=list(inputs), name="case", backends=["webgpu"])
        lines = (Path(folder) / "case.js").read_text().splitlines()
    shaders, plan = (next(line for line in lines if line.startswith(start)) for start in ('["', '{"bytes"'))
    return json.loads(shaders), json.loads(plan)


class Program:
    """Launches what a module's own JavaScript would."""

    def __init__(self, function: Callable[..., ts.Tensor], inputs: Sequence[ts.Tensor]) -> None:
        shaders, plan = exported(function, inputs)
        usage = "STORAGE|COPY_SRC|COPY_DST"
        # Narrow elements are read as whole words, and one more.
        buffers = [
            self.filled(bytes(x.storage_bytes()) + bytes(4 * (x.dtype.itemsize < 4)), usage) for x in inputs
        ]
        buffers += [gpu().create_buffer(size=size + -size % 16, usage=usage) for size in plan["bytes"]]
        pipelines = [
            gpu().create_compute_pipeline(
                layout="auto", compute={"module": gpu().create_shader_module(code=code)}
            )
            for code in shaders
        ]
        self.launches = []
        for kernel, numbers, x, y, parameters, cleared, _ in plan["launches"]:
            bound = [buffers[number] for number in numbers]
            if parameters:
                bound.append(self.filled(np.array(parameters, np.uint32).tobytes(), "UNIFORM"))
            entries = [{"binding": i, "resource": {"buffer": buffer}} for i, buffer in enumerate(bound)]
            group = gpu().create_bind_group(
                layout=pipelines[kernel].get_bind_group_layout(0), entries=entries
            )
            self.launches.append((pipelines[kernel], group, x, y, [buffers[number] for number in cleared]))
        self.output = buffers[plan["outputs"][0][0]]

    @staticmethod
    def filled(data: bytes, usage: str) -> Any:
        return gpu().create_buffer_with_data(data=data + bytes(-len(data) % 16), usage=usage)

    def elapsed_ms(self, calls: int) -> float:
        encoder = gpu().create_command_encoder()
        work = encoder.begin_compute_pass()
        for pipeline, group, x, y, cleared in self.launches * calls:
            for buffer in cleared:
                work.end()
                encoder.clear_buffer(buffer)
                work = encoder.begin_compute_pass()
            work.set_pipeline(pipeline)
            work.set_bind_group(0, group)
            work.dispatch_workgroups(x, y)
        work.end()
        commands = encoder.finish()
        started = time.perf_counter()
        gpu().queue.submit([commands])
        gpu().queue.read_buffer(self.output, 0, 4)
        return (time.perf_counter() - started) * 1000

    def result(self, like: Any) -> Array:
        self.elapsed_ms(1)
        return np.frombuffer(gpu().queue.read_buffer(self.output), like.dtype)[: like.size]

    def median_ms(self, bench: Bench) -> float:
        calls, warm = 1, time.perf_counter() + bench.pick(COLD_WARM_UP_MS, 0) / 1000
        while time.perf_counter() < warm:
            calls = int(np.clip(BATCH_MS * calls / self.elapsed_ms(calls), 1, MOST_CALLS))
        return statistics.median(self.elapsed_ms(calls) / calls for _ in range(BATCHES))


def run(bench: Bench, copies: dict[int, float], work: Work, row: Row) -> None:
    inputs = work.upload()
    native = partial(ts.compile(work.function), *inputs)
    program = Program(work.function, inputs)
    bench.check("WGSL", program.result(native()), work.expected(bench))
    row.ms["compiled"] = program.median_ms(bench)
    row.ms["Vulkan"] = bench.median_ms(native)
    words = -(-inputs[0].size * inputs[0].dtype.itemsize // 4)
    if words not in copies:
        copies[words] = Program(ts.copy, [ts.asarray(bench.random([words]))]).median_ms(bench)
    row.ms["copy"] = copies[words]
    row.kernels = [f"{len(program.launches)} dispatches"]


def cases(bench: Bench) -> Iterator[Case]:
    if importlib.util.find_spec("wgpu") is None:
        print("WGSL: skipped (install wgpu)")
        return
    copies: dict[int, float] = {}
    for work in works(bench):
        yield work.title, partial(run, bench, copies, work)


def targets(rows: list[Row]) -> Iterator[Target]:
    """The targets for WebGPU are against TF.js, in the browser benchmark."""
    yield from ()
