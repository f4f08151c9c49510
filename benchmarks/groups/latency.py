"""The wall-clock time of a small call that is waited for, and of building one lazy operation."""

import statistics
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import tensel as ts
from harness import Bench, Case, Row, Target, least, speedups

BARE = "bare submit and wait"
BUILDING = "building"
OPERATIONS = 1000


def run(bench: Bench, row: Row) -> None:
    array = bench.whole_numbers([1000])
    x = ts.asarray(array)

    def function(x: ts.Tensor) -> ts.Tensor:
        return x * 2 + 1

    compiled = ts.compile(function)
    expected = bench.oracle.asarray(array * 2 + 1)
    bench.check("compiled", compiled(x), expected)
    bench.check("plain", function(x), expected)

    def call_compiled() -> None:
        compiled(x)
        ts.synchronize()

    def call_plain() -> None:
        ts.eval(function(x))
        ts.synchronize()

    calls: dict[str, Callable[[], None]] = {
        "compiled": call_compiled,
        "plain": call_plain,
        BARE: x.device.ping,
    }
    samples: dict[str, list[float]] = {who: [] for who in calls}
    # In turns, so that a change in the machine's state falls on all alike.
    for _ in range(bench.pick(20, 2)):
        for who, call in calls.items():
            for _ in range(100):
                start = time.perf_counter()
                call()
                samples[who].append(1000 * (time.perf_counter() - start))
    row.ms = {who: statistics.median(times) for who, times in samples.items()}


def build(bench: Bench, operation: Callable[[Any, Any], Any], row: Row) -> None:
    array = bench.whole_numbers([10, 100])
    x, y = ts.asarray(array), ts.asarray(array + 1)
    bench.check(BUILDING, operation(x, y), bench.oracle.asarray(operation(array, array + 1)))
    # With the cost of the Python call around it, and of freeing the result.
    seconds = timeit.repeat(partial(operation, x, y), number=OPERATIONS, repeat=30)
    row.ms[BUILDING] = 1000 * statistics.median(seconds) / OPERATIONS


def cases(bench: Bench) -> Iterator[Case]:
    yield "x * 2 + 1 on 1,000 elements", partial(run, bench)
    yield "lazy x + y", partial(build, bench, lambda x, y: x + y)
    yield "lazy x * 2.5", partial(build, bench, lambda x, y: x * 2.5)
    yield "lazy abs(x)", partial(build, bench, lambda x, y: abs(x))
    yield "lazy x[1:, ::2]", partial(build, bench, lambda x, y: x[1:, ::2])
    yield "lazy x.sum(axis=0)", partial(build, bench, lambda x, y: x.sum(axis=0))


def targets(rows: list[Row]) -> Iterator[Target]:
    ratio = least(speedups(rows, BARE, "compiled"))
    yield Target(f"Small compiled call: time over a {BARE}", ratio, 1.5, at_most=True)
    slowest = max((1000 * row.ms[BUILDING] for row in rows if BUILDING in row.ms), default=None)
    yield Target(
        "Building one lazy operation from Python: slowest, in microseconds", slowest, 2, at_most=True
    )
