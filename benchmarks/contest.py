"""One program in Tensel, PyTorch (eager and compiled) and CuPy, against the time to move its data once."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import tensel as ts
from harness import Array, Bench, Row
from peers import COLD_WARM_UP_MS, Peer

TORCH_COMPILE = "torch.compile"
FIRST_CALL = "first call"
TORCH_FIRST_CALL = "torch.compile's first call"


@dataclass
class Program:
    """Each form takes its library's module, then the arrays, and gives an array or a tuple of them."""

    numpy: Callable[..., Any]
    # Where the library has a better way, or another spelling.
    torch: Callable[..., Any] | None = None
    tensel: Callable[..., Any] | None = None
    # Of each result's largest value.
    tolerance: float = 1e-5
    # A shape that depends on data cannot be compiled.
    compiles: bool = True


def results_of(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def first_call_ms(call: Callable[[], object], wait: Callable[[], None]) -> float:
    wait()
    started = time.perf_counter()
    call()
    wait()
    return (time.perf_counter() - started) * 1000


def contest(bench: Bench, row: Row, program: Program, arrays: Sequence[Array]) -> dict[str, float]:
    """Fills in the row, and gives the times of the first calls."""
    oracle = bench.oracle

    def form_for(name: str) -> Callable[..., Any]:
        return (program.torch if name == "PyTorch" else None) or program.numpy

    shared = [oracle.asarray(array) for array in arrays]
    # In float64, so that no contestant's own rounding is the standard.
    wide = [
        oracle.astype(x, "float64") if a.dtype.kind == "f" else x for x, a in zip(shared, arrays, strict=True)
    ]
    expected = results_of(form_for(oracle.name)(oracle.xp, *wide))
    del wide

    def check(who: str, value: Any) -> None:
        for result, wanted in zip(results_of(value), expected, strict=True):
            largest = float(abs(oracle.astype(wanted, "float32")).max())
            bench.check(who, result, wanted, program.tolerance * largest)

    inputs = [ts.asarray(array) for array in arrays]
    function = partial(program.tensel or program.numpy, ts)
    calls = {"compiled": partial(ts.compile(function), *inputs)} if program.compiles else {}
    calls["plain"] = partial(function, *inputs)
    first = next(iter(calls.values()))
    firsts = {FIRST_CALL: first_call_ms(lambda: ts.eval(*results_of(first())), ts.synchronize)}
    for mode, call in calls.items():
        check(mode, call())
    outputs = results_of(calls["plain"]())
    row.kernels = [kernel.name for kernel in ts.explain(outputs[-1]).kernels]
    # A copy reads half of the bytes and writes the other half.
    traffic = sum(x.size * x.dtype.itemsize for x in (*inputs, *outputs))
    flat = ts.asarray(bench.random([traffic // 8]))
    bench.median_ms(first, COLD_WARM_UP_MS)
    for mode, call in calls.items():
        row.ms[mode] = bench.median_ms(call)
    row.ms["copy"] = bench.copy_ms(flat)

    def time_peer(who: str, peer: Peer, call: Callable[[], Any]) -> None:
        with row.surviving_failure():
            check(who, call())
            row.ms[who] = peer.median_ms(call)

    for peer in bench.peers:
        own = [peer.asarray(x) for x in shared]
        form = form_for(peer.name)
        time_peer(peer.name, peer, partial(form, peer.xp, *own))
        if peer.name == "PyTorch":
            peer.xp.compiler.reset()
            compiled = partial(peer.xp.compile(form, dynamic=False), peer.xp, *own)
            with row.surviving_failure():
                firsts[TORCH_FIRST_CALL] = first_call_ms(compiled, peer.synchronize)
            time_peer(TORCH_COMPILE, peer, compiled)
    return firsts
