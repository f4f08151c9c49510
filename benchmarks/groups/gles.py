"""Fragment shaders on the OpenGL ES device, against a copy by a fragment shader."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import tensel as ts
from harness import Array, Bench, Case, Row, Target

from .blur import exact_blur

SCAN_IN_FEW_DRAWS = "cumsum [1048576]"


@dataclass
class Work:
    """One of the jobs that a browser runs too. `equivalent` takes a library, then its arrays."""

    title: str
    arrays: Callable[[], list[Array]]
    function: Callable[..., ts.Tensor]
    equivalent: Callable[..., Any]
    layout: ts.Layout | None = None

    def upload(self, device: str | None = None) -> list[ts.Tensor]:
        return [ts.asarray(array, device=device, layout=self.layout) for array in self.arrays()]

    def expected(self, bench: Bench) -> Any:
        return self.equivalent(bench.oracle, *map(bench.oracle.asarray, self.arrays()))


def works(bench: Bench) -> Iterator[Work]:
    side = bench.pick(4096, 256)

    def numbers(*shapes: list[int]) -> Callable[[], list[Array]]:
        return lambda: [bench.whole_numbers(shape) for shape in shapes]

    def scan(shape: list[int], axis: int) -> Work:
        title = f"cumsum {shape}".replace(", ", ",") + (f" axis {axis}" if len(shape) > 1 else "")
        return Work(title, numbers(shape), lambda x: ts.cumsum(x, axis), lambda _, x: x.cumsum(axis))

    def blur(channels: int, radius: int) -> Work:
        shape = (*bench.pick((2160, 3840), (135, 240)), channels)
        return Work(
            f"blur {'RGBA'[:channels]}8 radius {radius}",
            lambda: [bench.random(shape, np.uint8)],
            lambda x: ts.image.box_blur(x, radius),
            lambda library, x: exact_blur(library, x, radius, channels == 4),
        )

    square, odd = [side, side], [side - 1, side - 3]
    unpack = partial(ts.to_layout, layout=ts.Layout.row_major())
    yield Work("unpack 2x2", numbers(square), unpack, lambda _, x: x, ts.Layout.texel2x2())
    yield Work("transpose", numbers(square), lambda x: ts.copy(x.T), lambda _, x: x.T)
    for title, shape in (("broadcast", square), ("broadcast, odd rows", odd)):
        yield Work(title, numbers(shape, shape[1:]), lambda x, b: x * b + 1, lambda _, x, b: x * b + 1)
    yield from (scan([2**20], 0), scan([side * side], 0), scan(square, 0), scan(square, 1), scan(odd, 1))
    yield Work(
        "relu, transpose, cumsum",
        numbers(square, [side]),
        lambda x, b: ts.cumsum(ts.relu(x * b + 1).T, 1),
        lambda library, x, b: library.relu(x * b + 1).T.cumsum(1),
    )
    yield Work("sum rows", numbers(square), lambda x: ts.sum(x, axis=1), lambda _, x: x.sum(1))
    yield Work("sum columns", numbers(square), lambda x: ts.sum(x, axis=0), lambda _, x: x.sum(0))
    yield from (blur(4, 1), blur(4, 7), blur(4, 100), blur(3, 7))


def run(bench: Bench, work: Work, row: Row) -> None:
    bench.time_tensel(row, work.function, work.upload("gles"), work.expected(bench))


def cases(bench: Bench) -> Iterator[Case]:
    for work in works(bench):
        yield work.title, partial(run, bench, work)


def targets(rows: list[Row]) -> Iterator[Target]:
    draws = [len(row.kernels) for row in rows if row.case == SCAN_IN_FEW_DRAWS and not row.errors]
    yield Target("OpenGL ES: draws for a cumsum of 2^20 values", max(draws, default=None), 8, at_most=True)
