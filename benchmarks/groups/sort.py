"""Sorts, scatters, selection by a mask, histograms and random numbers."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

import tensel as ts
from harness import MODES, Array, Bench, Case, Row, Target, least, speedups
from peers import COLD_WARM_UP_MS, Library, Peer


def torch_of(bench: Bench) -> list[Peer]:
    return [peer for peer in bench.peers if peer.name == "PyTorch"]


def compare(
    bench: Bench,
    row: Row,
    function: Callable[..., ts.Tensor],
    in_numpy: Callable[..., Any],
    in_torch: Callable[..., Any],
    arrays: Sequence[Array],
) -> None:
    """PyTorch spells these operations its own way, and is the only peer that is timed."""

    def equivalent(library: Library, *inputs: Any) -> Any:
        return in_torch(library.xp, *inputs) if library.name == "PyTorch" else in_numpy(*inputs)

    shared = [bench.oracle.asarray(array) for array in arrays]
    expected = equivalent(bench.oracle, *shared)
    bench.time_tensel(row, function, [ts.asarray(array) for array in arrays], expected)
    for peer in torch_of(bench):
        bench.time_peer(row, peer, partial(equivalent, peer, *shared), expected)


def sort(bench: Bench, shape: Sequence[int], axis: int, row: Row) -> None:
    """PyTorch always finds the indices too, so `argsort` is the closer match."""
    compare(
        bench,
        row,
        lambda x: ts.sort(x, axis),
        lambda x: np.sort(x, axis),
        lambda _, x: x.sort(dim=axis).values,
        [bench.random(shape)],
    )


def argsort(bench: Bench, shape: Sequence[int], row: Row) -> None:
    compare(
        bench,
        row,
        ts.argsort,
        lambda x: np.argsort(x, kind="stable"),
        lambda _, x: x.argsort(dim=-1, stable=True),
        [bench.random(shape)],
    )


def topk(bench: Bench, shape: Sequence[int], k: int, row: Row) -> None:
    compare(
        bench,
        row,
        lambda x: ts.topk(x, k).values,
        lambda x: np.sort(x)[:, : -k - 1 : -1],
        lambda _, x: x.topk(k).values,
        [bench.random(shape)],
    )


def scatter_add(bench: Bench, count: int, bins: int, row: Row) -> None:
    """PyTorch's sums depend on timing, so the values are whole numbers."""
    indices = bench.random([count], np.uint32).astype(np.int64) % bins
    compare(
        bench,
        row,
        lambda i, values: ts.scatter_add(ts.zeros(bins), i, values),
        lambda i, values: np.bincount(np.asarray(i), values, bins),
        lambda torch, i, values: torch.zeros(bins, device="cuda").scatter_add_(0, i, values),
        [indices, bench.whole_numbers([count])],
    )


def histogram(bench: Bench, count: int, row: Row) -> None:
    compare(
        bench,
        row,
        lambda x: ts.histogram(x, 256, (0, 1))[0],
        lambda x: np.histogram(x, 256, (0, 1))[0],
        lambda _, x: x.histc(256, 0, 1),
        [bench.random([count])],
    )


def wall_ms(call: Callable[[], object], wait: Callable[[], None], warm_up_ms: float) -> float:
    times: list[float] = []
    while sum(times) < warm_up_ms or len(times) < 5:
        started = time.perf_counter()
        call()
        wait()
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times[len(times) // 2 :])


def compaction(bench: Bench, count: int, row: Row) -> None:
    """Every library waits for the count, so this is time on the host's clock."""
    array = bench.random([count])
    x, shared = ts.asarray(array), bench.oracle.asarray(array)
    warm_up_ms = bench.pick(COLD_WARM_UP_MS, 0)
    bench.check("plain", ts.compress(x > 0.5, x), shared[shared > 0.5])
    row.ms["plain"] = wall_ms(lambda: ts.eval(ts.compress(x > 0.5, x)), ts.synchronize, warm_up_ms)
    for peer in torch_of(bench):
        row.ms[peer.name] = wall_ms(lambda: shared[shared > 0.5], peer.synchronize, warm_up_ms)


def draw(bench: Bench, method: str, count: int, row: Row) -> None:
    """There is no one right result, so the check is of the mean and the variance."""
    call = partial(getattr(ts.random.default_rng(0), method), count)
    sample = bench.oracle.asarray(np.asarray(call()))
    mean, variance, name = {"random": (0.5, 1 / 12, "rand"), "standard_normal": (0, 1, "randn")}[method]
    if max(abs(float(sample.mean()) - mean), abs(float(sample.var()) - variance)) > 6 / count**0.5:
        raise AssertionError(f"{method} has the mean {sample.mean()} and the variance {sample.var()}")
    row.ms["plain"] = bench.median_ms(call, COLD_WARM_UP_MS)
    for peer in torch_of(bench):
        row.ms[peer.name] = peer.median_ms(partial(getattr(peer.xp, name), count, device="cuda"))


def cases(bench: Bench) -> Iterator[Case]:
    total = bench.pick(2**26, 2**16)
    part = total // 4
    yield f"sort flat [{total}]", partial(sort, bench, [total], 0)
    yield f"argsort flat [{total}]", partial(argsort, bench, [total])
    for length in (16, 1024):
        yield f"argsort [{part // length},{length}]", partial(argsort, bench, [part // length, length])
    yield f"sort [256,{part // 256}] axis 0", partial(sort, bench, [256, part // 256], 0)
    yield f"topk 50 of [8,{part // 8}]", partial(topk, bench, [8, part // 8], 50)
    for bins in (16, part // 16):
        yield f"scatter_add [{part}] into [{bins}]", partial(scatter_add, bench, part, bins)
    yield f"histogram of [{total}]", partial(histogram, bench, total)
    yield f"compaction [{total}]", partial(compaction, bench, total)
    for method in ("random", "standard_normal"):
        yield f"{method} [{total}]", partial(draw, bench, method, total)


def targets(rows: list[Row]) -> Iterator[Target]:
    flat = [row for row in rows if " flat " in row.case]
    for mode in MODES:
        yield Target(
            f"Sort of 2^26 keys, {mode}: speed over PyTorch", least(speedups(flat, mode, "PyTorch")), 0.5
        )
    compactions = [row for row in rows if row.case.startswith("compaction")]
    yield Target("Stream compaction: speed over PyTorch", least(speedups(compactions, "plain", "PyTorch")), 1)
