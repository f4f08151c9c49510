"""Elementwise chains, reductions, softmax and layer norm, which should all run at the memory's speed."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from contest import Program, contest
from harness import MODES, Bench, Case, Row, Target, geometric_mean, least, speedups

Axes = int | tuple[int, ...] | None


def reduction(name: str, axis: Axes) -> Program:
    torch_name = {"max": "amax", "min": "amin"}.get(name, name)
    options = {"correction": 0} if name == "var" else {}
    return Program(
        lambda xp, x: getattr(xp, name)(x, axis=axis),
        lambda torch, x: getattr(torch, torch_name)(x, dim=axis, **options),
        tolerance=0 if name.startswith("arg") else 1e-4,
    )


def softmax(axis: int) -> Program:
    def by_hand(xp: Any, x: Any) -> Any:
        terms = xp.exp(x - x.max(axis, keepdims=True))
        return terms / terms.sum(axis, keepdims=True)

    return Program(by_hand, lambda torch, x: torch.softmax(x, axis), lambda ts, x: ts.softmax(x, axis), 2e-3)


LAYER_NORM = Program(
    lambda xp, x, w, b: (x - x.mean(-1, keepdims=True)) / xp.sqrt(x.var(-1, keepdims=True) + 1e-5) * w + b,
    lambda torch, x, w, b: torch.nn.functional.layer_norm(x, w.shape, w, b),
    lambda ts, x, w, b: ts.layer_norm(x, w, b),
    2e-3,
)

CHAINS = {
    "a * b + c": Program(lambda xp, a, b, c: a * b + c),
    "where(a > b, sqrt(a), a / (c + 1))": Program(
        lambda xp, a, b, c: xp.where(a > b, xp.sqrt(a), a / (c + 1))
    ),
    "tanh(a * b) * exp(-c)": Program(lambda xp, a, b, c: xp.tanh(a * b) * xp.exp(-c)),
}

REDUCTIONS: list[tuple[str, Sequence[int], Axes, str]] = [
    ("sum", (2**26,), None, "float32"),
    ("sum", (8192, 8192), 0, "float32"),
    ("sum", (8192, 8192), 1, "float32"),
    ("sum", (2**22, 16), 0, "float32"),
    ("sum", (2**22, 16), 1, "float32"),
    ("mean", (16, 2**22), 0, "float32"),
    ("max", (16, 2**22), 1, "float32"),
    ("sum", (8191, 8193), 0, "float32"),
    ("argmax", (67003, 1001), 1, "float32"),
    ("mean", (22_000_001, 3), 0, "float32"),
    ("var", (64, 251, 63, 65), (0, 2, 3), "float32"),
    ("min", (255, 513, 511), 1, "float32"),
    ("sum", (16384, 16384), 1, "uint8"),
]
SOFTMAXES = [
    ((65536, 1024), 1),
    ((2**20, 50), 1),
    ((6_000_000, 10), 1),
    ((2001, 32003), 1),
    ((400, 151936), 1),
    ((64, 21, 50000), 1),
]
LAYER_NORMS = [((87000, 768), "float32"), ((32768, 4096), "float16"), ((13001, 5001), "float32")]


def run(bench: Bench, program: Program, shapes: Sequence[Sequence[int]], dtype: str, row: Row) -> None:
    arrays = []
    for number, shape in enumerate(shapes):
        sizes = [bench.pick(extent, min(extent, 41 + extent % 8)) for extent in shape]
        # Each array starts elsewhere in the random numbers.
        flat = bench.random([int(np.prod(sizes)) + number], "uint8" if dtype == "uint8" else "float32")
        arrays.append(flat[number:].reshape(sizes).astype(dtype, copy=False))
    contest(bench, row, program, arrays)


def cases(bench: Bench) -> Iterator[Case]:
    for title, program in CHAINS.items():
        shapes = [(4096, 8192)] * 3 if "exp" not in title else [(4099, 8191), (8191,), (4099, 1)]
        yield f"{title} {list(shapes[0])}", partial(run, bench, program, shapes, "float32")
    for name, shape, axis, dtype in REDUCTIONS:
        title = f"{name} {dtype} {list(shape)} axis {axis}"
        yield title, partial(run, bench, reduction(name, axis), [shape], dtype)
    for shape, axis in SOFTMAXES:
        yield f"softmax {list(shape)} axis {axis}", partial(run, bench, softmax(axis), [shape], "float32")
    for shape, dtype in LAYER_NORMS:
        title = f"layer norm {dtype} {list(shape)}"
        yield title, partial(run, bench, LAYER_NORM, [shape, shape[1:], shape[1:]], dtype)


def targets(rows: list[Row]) -> Iterator[Target]:
    for mode in MODES:
        shares = speedups(rows, mode, "copy")
        title = f"Chains and reductions, {mode}: share of copy speed"
        yield Target(f"{title}, geometric mean", geometric_mean(shares), 0.85)
        yield Target(f"{title}, worst case", least(shares), 0.5)
