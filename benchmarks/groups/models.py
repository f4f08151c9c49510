"""Whole networks with random weights, beside ncnn, onnxruntime on WebGPU and PyTorch's CUDA graphs."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np

import networks
import runtimes
import tensel as ts
from harness import Bench, Case, Row, Target, geometric_mean, least, speedups
from peers import COLD_WARM_UP_MS, PyTorch

PRECISIONS = ("float16", "float32")
ON_DEVICE = ("ResNet-50", "MobileNetV2", "ViT-B-16")
NEEDS = {"ncnn": ("ncnn", "pnnx"), "onnxruntime WebGPU": ("onnxruntime_ep_webgpu",)}


class Worker:
    """A runtime with a network loaded, in another process."""

    def __init__(self, who: str, precision: str, folder: Path, seconds: float, **environment: str) -> None:
        command = [sys.executable, runtimes.__file__, who, precision, str(folder), str(seconds)]
        self.log = folder / f"{who} {precision}.log"
        with self.log.open("w") as log:
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=log, text=True, env=os.environ | environment
            )

    def read(self, key: str) -> float:
        assert self.process.stdout
        for line in self.process.stdout:
            if line.startswith("{"):
                return float(json.loads(line)[key])
        status = self.process.wait()
        raise RuntimeError([f"exit status {status}", *self.log.read_text().strip().splitlines()][-1])

    def median_ms(self) -> float:
        print(file=self.process.stdin, flush=True)
        ms = self.read("ms")
        self.process.communicate()
        return ms


class Networks:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.root = tempfile.TemporaryDirectory()
        peers = [who for who, needs in NEEDS.items() if bench.peers and all(map(find_spec, needs))]
        self.runtimes = ["compiled", *peers]
        self.workers: dict[tuple[str, str], dict[str, Worker | Exception]] = {}

    def folder(self, name: str) -> Path:
        """Makes the full-size networks all at once, so that no timing shares the processor with that."""
        root = Path(self.root.name)
        if not (root / name).exists():
            command = [sys.executable, networks.__file__, *self.bench.pick([], ["--small"])]
            threads = os.environ | {"OMP_NUM_THREADS": "2"}
            names = self.bench.pick(networks.NAMES, [name])
            for maker in [subprocess.Popen([*command, each, root / each], env=threads) for each in names]:
                maker.wait()
        return root / name

    def start(self, names: list[str], precisions: list[str]) -> None:
        """The runtimes compile side by side, and are idle before any is timed."""
        seconds = self.bench.pick(0.45, 0)
        started = {
            (name, precision, who): Worker(who, precision, self.folder(name), seconds)
            for name, precision, who in product(names, precisions, self.runtimes)
        }
        for (name, precision, who), worker in started.items():
            ready = self.workers.setdefault((name, precision), {})
            try:
                worker.read("first_ms")
                ready[who] = worker
            except RuntimeError as error:
                ready[who] = error

    def loaded(self, name: str, precision: str) -> dict[str, Worker | Exception]:
        if (name, precision) not in self.workers:
            self.start(*self.bench.pick((networks.NAMES, list(PRECISIONS)), ([name], [precision])))
        return self.workers.pop((name, precision))


def host_to_host(made: Networks, name: str, precision: str, row: Row) -> None:
    for who, worker in made.loaded(name, precision).items():
        if isinstance(worker, Worker):
            row.ms[who] = worker.median_ms()
        elif who == "compiled":
            row.errors.append(str(worker))
        else:
            row.kernels.append(f"{who} gave no right result ({str(worker)[:100]})")


def time_cuda_graph(peer: PyTorch, folder: Path, array: runtimes.Array, row: Row) -> None:
    torch = peer.xp
    torch.backends.cudnn.benchmark = True
    form = {"device": "cuda", "dtype": torch.float16, "memory_format": torch.channels_last}
    model = torch.load(folder / "model.pt", weights_only=False).to(**form)
    x = torch.as_tensor(array).to(**form)
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        model(x)
        with torch.cuda.graph(graph):
            y = model(x)
    graph.replay()
    runtimes.check(peer.name, peer.to_numpy(y.float()), np.load(folder / "expected.npy"), True)
    row.ms[peer.name] = peer.median_ms(graph.replay)


def on_device(made: Networks, name: str, batch: int, row: Row) -> None:
    folder = made.folder(name)
    array = np.repeat(np.load(folder / "input.npy"), batch, axis=0)
    model = ts.load(folder / "model.onnx", precision="float16")
    inputs = {"input": ts.asarray(array)}
    runtimes.check("Tensel", np.asarray(model(inputs)["output"]), np.load(folder / "expected.npy"), True)
    row.ms["compiled"] = made.bench.median_ms(lambda: model(inputs)["output"], COLD_WARM_UP_MS)
    profile = model.explain(inputs)
    row.temporary_bytes, row.live_bytes = profile.temporary_bytes, profile.live_bytes
    row.kernels = [f"{len(profile.kernels)} launches"]
    for peer in made.bench.peers:
        if isinstance(peer, PyTorch):
            time_cuda_graph(peer, folder, array, row)


def first_result(made: Networks, is_warm: bool, row: Row) -> None:
    """Each runtime is alone on the machine, with empty folders for its own cache and the driver's."""
    for who in [who for who in made.runtimes if who in ("compiled", "ncnn")]:
        with tempfile.TemporaryDirectory() as cache:
            variables = ("TENSEL_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH", "MESA_SHADER_CACHE_DIR")
            for _ in range(2 if is_warm else 1):
                worker = Worker(
                    who,
                    "float16",
                    made.folder("ResNet-50"),
                    0,
                    __GL_SHADER_DISK_CACHE="1",
                    **dict.fromkeys(variables, cache),
                )
                row.ms[who] = worker.read("first_ms")
                worker.process.communicate()


def cases(bench: Bench) -> Iterator[Case]:
    if not find_spec("torchvision"):
        print("Models: skipped (torchvision makes them)")
        return
    made = Networks(bench)
    for name in networks.NAMES:
        for precision in PRECISIONS:
            yield f"{name} {precision}, host to host", partial(host_to_host, made, name, precision)
    for name in ON_DEVICE:
        for batch in (1, bench.pick(32, 2)):
            yield f"{name} float16, batch {batch} on the device", partial(on_device, made, name, batch)
    for state in ("cold", "warm"):
        yield f"ResNet-50 float16, first result, {state}", partial(first_result, made, state == "warm")


def targets(rows: list[Row]) -> Iterator[Target]:
    def named(part: str) -> list[Row]:
        return [row for row in rows if part in row.case]

    for precision in PRECISIONS:
        ratios = speedups(named(f"{precision}, host to host"), "compiled", "ncnn")
        title = (
            f"Models in {precision}, host to host ({len(ratios)} of {len(networks.NAMES)}): speed over ncnn"
        )
        yield Target(f"{title}, geometric mean", geometric_mean(ratios), 2.5)
        yield Target(f"{title}, least", least(ratios), 2)
    for name in ("ResNet-50", "MobileNetV2"):
        ratio = least(speedups(named(f"{name} float16, batch 1 "), "compiled", "PyTorch"))
        yield Target(f"{name} on the device: speed over PyTorch's CUDA graph", ratio, 1)
    yield Target(
        "ResNet-50's first result, cold: speed over ncnn",
        least(speedups(named("cold"), "compiled", "ncnn")),
        3,
    )
    warm = [row.ms["compiled"] for row in named("warm") if "compiled" in row.ms]
    yield Target("ResNet-50's first result, warm: ms", least(warm), 250, at_most=True)
    excess = max((row.temporary_bytes / row.live_bytes for row in rows if row.live_bytes), default=None)
    yield Target("Models' activation memory over the largest live set, worst", excess, 1.25, at_most=True)
