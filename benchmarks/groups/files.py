"""What kernels hide: starting up, reading and writing pictures, and a whole run of `tensel blur`."""

import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import blur_folder
import tensel as ts
from harness import Array, Bench, Case, Row, Target, least, speedups

RUNS = 3
FIRST_RESULTS = {
    "plain": "import tensel as ts; assert (ts.asarray([1.0, 2.0]) * 2).tolist() == [2, 4]",
    "PyTorch": "import torch; assert (torch.tensor([1.0, 2.0], device='cuda') * 2).tolist() == [2, 4]",
    "CuPy": "import cupy; assert (cupy.asarray([1.0, 2.0]) * 2).tolist() == [2, 4]",
}


def wall_ms(call: Callable[[], object]) -> float:
    times = []
    for _ in range(RUNS):
        started = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


def python_ms(folder: str, *arguments: object) -> float:
    """From the process's start to its exit. Kernels are on disk after the first run, as a user's are."""
    environment = os.environ | {"TENSEL_CACHE_DIR": folder}
    environment.pop("__GL_SHADER_DISK_CACHE", None)
    command = [sys.executable, *map(str, arguments)]
    return wall_ms(partial(subprocess.run, command, env=environment, check=True, capture_output=True))


def photo(bench: Bench) -> Array:
    """Shapes at several scales and a little grain, so that it compresses about as a photograph does."""
    size = bench.pick((2160, 3840), (135, 240))
    layers = (
        ts.image.resize(ts.asarray(bench.random((size[0] // scale, size[1] // scale, 3))), size) * strength
        for scale, strength in ((120, 160), (16, 60), (3, 25), (1, 10))
    )
    return np.asarray(ts.astype(sum(layers, ts.zeros(())), ts.uint8))


def opened(path: Path) -> Array:
    return np.asarray(importlib.import_module("PIL.Image").open(path))


def check_close(who: str, pixels: Array, expected: Array, levels: float) -> None:
    if (error := abs(pixels.astype(np.float32) - expected).mean()) > levels:
        raise AssertionError(f"{who} is off by {error:.2f} levels on average")


def start(bench: Bench, row: Row) -> None:
    with tempfile.TemporaryDirectory() as folder:
        row.ms["plain"] = python_ms(folder, "-c", FIRST_RESULTS["plain"])
        for peer in bench.peers:
            row.ms[peer.name] = python_ms(folder, "-c", FIRST_RESULTS[peer.name])


def read(bench: Bench, suffix: str, row: Row) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "photo" + suffix)
        ts.image.write(path, ts.asarray(photo(bench)))
        check_close("plain", np.asarray(ts.image.read(path)), opened(path), 0.1)
        row.ms["plain"] = wall_ms(lambda: ts.image.read(path)[0, 0, 0].item())
        row.ms["PIL"] = wall_ms(partial(opened, path))


def write(bench: Bench, suffix: str, row: Row) -> None:
    pixels = photo(bench)
    theirs = importlib.import_module("PIL.Image").fromarray(pixels)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "photo" + suffix)
        row.ms["plain"] = wall_ms(partial(ts.image.write, path, ts.asarray(pixels)))
        check_close("plain", opened(path), pixels, 4 if suffix == ".jpg" else 0)
        # The quickest level that still compresses, for a PNG.
        row.ms["PIL"] = wall_ms(partial(theirs.save, path, quality=95, subsampling=0, compress_level=1))


def blur(bench: Bench, count: int, row: Row) -> None:
    pixels = ts.asarray(photo(bench))
    expected = np.asarray(ts.image.gaussian_blur(pixels, blur_folder.SIGMA))
    with tempfile.TemporaryDirectory() as folder:
        inputs = Path(folder, "photos")
        inputs.mkdir()
        ts.image.write(inputs / "0.jpg", pixels, quality=85)
        for number in range(1, count):
            (inputs / f"{number}.jpg").write_bytes((inputs / "0.jpg").read_bytes())
        commands = {"plain": ["-m", "tensel", "blur", "--sigma", blur_folder.SIGMA, inputs, "-o"]}
        commands |= {
            name: [blur_folder.__file__, name, inputs] for name in blur_folder.PEERS if find_spec(name)
        }
        for who, command in commands.items():
            row.ms[who] = python_ms(folder, *command, Path(folder, who))
            check_close(who, opened(Path(folder, who, f"{count - 1}.jpg")), expected, 2)


def cases(bench: Bench) -> Iterator[Case]:
    yield "from starting Python to a first result and the exit", partial(start, bench)
    if not find_spec("PIL"):
        print("Pictures: skipped (Pillow checks them)")
        return
    for suffix in (".jpg", ".png"):
        yield f"read {suffix}", partial(read, bench, suffix)
        yield f"write {suffix}", partial(write, bench, suffix)
    count = bench.pick(96, 4)
    yield f"tensel blur, {count} JPEGs", partial(blur, bench, count)


def targets(rows: list[Row]) -> Iterator[Target]:
    folders = [row for row in rows if row.case.startswith("tensel blur")]
    for peer in blur_folder.PEERS:
        yield Target(f"Blurring a folder: speed over {peer}", least(speedups(folders, "plain", peer)), 1)
