"""Every kind of array operation beside PyTorch, on shapes drawn from `--seed` that nothing was tuned on.

Times are the host's, for a queue of calls from Python, so they include building the graph and planning.
"""

import math
import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import tensel as ts
from contest import FIRST_CALL, first_call_ms
from features import FEATURES, Draw, Feature
from harness import Bench, Case, Row, Target, geometric_mean, speedups
from peers import BATCH_MS, BATCHES, WARM_UP_MS, PyTorch

# The range of the elements in a case's main input, as powers of two.
SIZES = {"small": (10, 15), "large": (24, 26)}
RANKED = 10


def queued_ms(call: Callable[[], object], wait: Callable[[], None]) -> float:
    def batch(calls: int) -> float:
        started = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return (time.perf_counter() - started) * 1000 / calls

    once = batch(1)
    if once > WARM_UP_MS:
        return once
    calls = math.ceil(WARM_UP_MS / once)
    calls = math.ceil(BATCH_MS / batch(calls))
    return float(np.median([batch(calls) for _ in range(BATCHES)]))


def run(bench: Bench, name: str, feature: Feature, size: str, row: Row) -> None:
    chance = random.Random(f"{bench.seed} {name} {size}")
    arrays = feature.inputs(Draw(bench, chance, 2 ** chance.uniform(*SIZES[size])))
    row.case += " " + " ".join("x".join(map(str, array.shape)) for array in arrays)
    inputs = [ts.asarray(array) for array in arrays]

    def call() -> None:
        ts.eval(feature.tensel(*inputs))

    row.ms[FIRST_CALL] = first_call_ms(call, ts.synchronize)
    result = feature.tensel(*inputs)
    row.kernels = [kernel.name for kernel in ts.explain(result).kernels]
    peer = bench.oracle
    assert isinstance(peer, PyTorch)
    theirs: Callable[[], Any] = partial(feature.torch, peer.xp, *map(peer.asarray, arrays))
    expected = theirs()
    largest = float(peer.astype(expected, "float32").abs().max()) if feature.tolerance else 0
    bench.check("plain", result, expected, feature.tolerance * largest)
    row.ms["plain"] = queued_ms(call, ts.synchronize)
    row.ms[peer.name] = queued_ms(theirs, peer.synchronize)
    if size == "large":
        traffic = sum(x.size * x.dtype.itemsize for x in (*inputs, result))
        flat = ts.copy(ts.zeros(traffic // 8))
        ts.eval(flat)
        row.ms["copy"] = queued_ms(lambda: ts.eval(ts.copy(flat)), ts.synchronize)


def cases(bench: Bench) -> Iterator[Case]:
    if not isinstance(bench.oracle, PyTorch):
        print("Survey: skipped (PyTorch checks it)")
        return
    for size in bench.pick(list(SIZES), ["small"]):
        for name, feature in FEATURES.items():
            yield f"{size} {name}", partial(run, bench, name, feature, size)


def targets(rows: list[Row]) -> Iterator[Target]:
    for size in SIZES:
        own = [row for row in rows if row.case.startswith(size) and "PyTorch" in row.ms]
        ratios = speedups(own, "plain", "PyTorch")
        yield Target(f"Survey, {size}: speed over PyTorch, geometric mean", geometric_mean(ratios), 1)
        for ratio, case in sorted(zip(ratios, (row.case for row in own), strict=True))[:RANKED]:
            yield Target(f"Among the worst: {case}", ratio, 1)
