"""What the groups of cases share: inputs, timing, checking, and the records of the results."""

import math
import statistics
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

import tensel as ts
from peers import BATCHES, COLD_WARM_UP_MS, WARM_UP_MS, Library, Peer

T = TypeVar("T")
Array = NDArray[Any]

# Tensel with the sizes built in, and with the sizes passed at launch.
MODES = ("compiled", "plain")


@dataclass
class Row:
    group: str
    case: str
    # By who ran it: a mode, "copy", a peer or a reference shader. Only checked results have a time.
    ms: dict[str, float] = field(default_factory=dict)
    kernels: list[str] = field(default_factory=list)
    temporary_bytes: int = 0
    # The least that could be, where a group knows it.
    live_bytes: int = 0
    errors: list[str] = field(default_factory=list)

    @contextmanager
    def surviving_failure(self) -> Iterator[None]:
        """Records an exception, so that one failure does not cost the rest of the run."""
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            self.errors.append(f"{type(error).__name__}: {error}")


@dataclass
class Target:
    name: str
    # None where nothing that ran measures it.
    measured: float | None
    required: float
    at_most: bool = False

    @property
    def met(self) -> bool | None:
        if self.measured is None:
            return None
        return self.measured <= self.required if self.at_most else self.measured >= self.required


# A name, and what fills in its row.
Case = tuple[str, Callable[[Row], None]]


def speedups(rows: Iterable[Row], who: str, over: str) -> list[float]:
    return [row.ms[over] / row.ms[who] for row in rows if who in row.ms and over in row.ms]


def geometric_mean(values: Sequence[float]) -> float | None:
    return statistics.geometric_mean(values) if values else None


def least(values: Sequence[float]) -> float | None:
    return min(values, default=None)


class Bench:
    def __init__(self, peers: list[Peer], small: bool, reference: Path | None, seed: int = 0) -> None:
        self.peers = peers
        self.seed = seed
        self.small = small
        self.reference = reference
        # Computes and compares the expected results: on the GPU if it can, which is far quicker.
        self.oracle: Library = peers[0] if peers else Library()
        self._pools: dict[str, Array] = {}
        self._copy = ts.compile(ts.copy)
        self._copy_ms: dict[tuple[str, int], float] = {}

    def pick(self, full: T, small: T) -> T:
        return small if self.small else full

    def random(self, shape: Sequence[int], dtype: DTypeLike = np.float32) -> Array:
        """Random float32 or integer values, as a view of memory that every case shares."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if np.dtype(dtype) == np.float32:
            pool = self._pool("floats", size // 4, lambda rng, count: rng.random(count, np.float32))
        else:
            pool = self._pool("bits", -(-size // 8), lambda rng, count: rng.bit_generator.random_raw(count))
        return pool.view(np.uint8)[:size].view(dtype).reshape(shape)

    def whole_numbers(self, shape: Sequence[int]) -> Array:
        """Small whole float32 values. Their sums are exact in any order, so scans are checked exactly."""
        pool = self._pool(
            "whole",
            math.prod(shape),
            lambda rng, count: rng.integers(-8, 9, count, np.int8).astype(np.float32),
        )
        return pool[: math.prod(shape)].reshape(shape)

    def _pool(self, name: str, count: int, make: Callable[[np.random.Generator, int], Any]) -> Array:
        if name not in self._pools or len(self._pools[name]) < count:
            # With room for the cases that are a little larger.
            self._pools[name] = make(np.random.default_rng(0), count + count // 8)
        return self._pools[name]

    def median_ms(self, call: Callable[[], object], warm_up_ms: float = WARM_UP_MS) -> float:
        return ts.benchmark(call, warm_up_ms=self.pick(warm_up_ms, 0), batches=BATCHES).median_ms

    def copy_ms(self, x: ts.Tensor) -> float:
        """The time of a plain copy: the best so far for that size, as slow clocks would flatter the rest."""
        key = (x.device.id, x.size)
        ms = self.median_ms(lambda: self._copy(x))
        self._copy_ms[key] = min(ms, self._copy_ms.get(key, ms))
        return self._copy_ms[key]

    def check(self, who: str, result: Any, expected: Any, tolerance: float = 0) -> None:
        """A tensor is judged by its storage, so the expected array is in the result's layout."""
        if isinstance(result, ts.Tensor):
            is_plain = result.layout == ts.Layout.row_major()
            result = np.asarray(result) if is_plain else np.frombuffer(result.storage_bytes(), result.dtype)
        result, expected = self.oracle.asarray(result).reshape(-1), expected.reshape(-1)
        if result.shape != expected.shape:
            raise AssertionError(f"{who} gave {len(result)} values, not {len(expected)}")
        if tolerance:
            wide = "float64" if result.dtype.itemsize == 8 else "float32"
            right = abs(self.oracle.astype(result, wide) - self.oracle.astype(expected, wide)) <= tolerance
        else:
            right = result == expected
        if not right.all():
            raise AssertionError(f"{who} gave {int((~right).sum())} wrong values of {len(expected)}")

    def time_tensel(
        self,
        row: Row,
        function: Callable[..., ts.Tensor],
        inputs: Sequence[ts.Tensor],
        expected: Any,
        tolerance: float = 0,
    ) -> None:
        """Times and checks both modes, and times a copy of the first input's bytes."""
        explanation = ts.explain(function(*inputs))
        row.kernels = [kernel.name for kernel in explanation.kernels]
        row.temporary_bytes = explanation.temporary_bytes
        words = -(-inputs[0].size * inputs[0].dtype.itemsize // 4)
        flat = ts.asarray(self.random([words]), device=inputs[0].device)
        self._copy(flat)
        forms: list[Callable[..., ts.Tensor]] = [ts.compile(function), function]
        calls = [partial(form, *inputs) for form in forms]
        for mode, call in zip(MODES, calls, strict=True):
            self.check(mode, call(), expected, tolerance)
        # Compiling has left the GPU idle, and its clocks take longer than one warm-up to come back.
        self.median_ms(calls[0], COLD_WARM_UP_MS)
        for mode, call in zip(MODES, calls, strict=True):
            row.ms[mode] = self.median_ms(call)
        row.ms["copy"] = self.copy_ms(flat)

    def time_peer(
        self, row: Row, peer: Peer, call: Callable[[], Any], expected: Any, tolerance: float = 0
    ) -> None:
        with row.surviving_failure():
            self.check(peer.name, call(), expected, tolerance)
            row.ms[peer.name] = peer.median_ms(call)

    def compare(
        self,
        row: Row,
        function: Callable[..., ts.Tensor],
        inputs: Sequence[ts.Tensor],
        equivalent: Callable[..., Any],
        arrays: Sequence[Array],
    ) -> Any:
        """Times `function(*inputs)` and each peer's `equivalent(peer, *arrays)`; gives the result."""
        shared = [self.oracle.asarray(array) for array in arrays]
        expected = equivalent(self.oracle, *shared)
        self.time_tensel(row, function, inputs, expected)
        for peer in self.peers:
            self.time_peer(row, peer, partial(equivalent, peer, *map(peer.asarray, shared)), expected)
        return expected
