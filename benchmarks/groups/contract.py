"""Matrix products, convolutions and attention, beside cuBLAS and cuDNN through PyTorch."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

import tensel as ts
from harness import MODES, Array, Bench, Case, Row, Target, least, speedups
from peers import COLD_WARM_UP_MS, PyTorch

TYPES = ("float16", "float32")


def inputs(bench: Bench, shapes: Sequence[Sequence[int]], dtype: str) -> list[Array]:
    """Random in all of their bits, as a GPU draws less power, and so runs faster, on simple numbers."""
    return [
        (bench.random([i + int(np.prod(s))])[i:].reshape(s) - 0.5).astype(dtype) for i, s in enumerate(shapes)
    ]


def compare(
    bench: Bench,
    row: Row,
    function: Callable[..., ts.Tensor],
    arrays: Sequence[Array],
    equivalent: Callable[..., Any],
    definition: Callable[..., Array],
) -> None:
    """`equivalent` takes PyTorch and its tensors. Without PyTorch, NumPy's `definition` gives the result."""
    peer = next((peer for peer in bench.peers if isinstance(peer, PyTorch)), None)
    if peer:
        peer.xp.backends.cuda.matmul.allow_tf32 = peer.xp.backends.cudnn.allow_tf32 = False
        shared = [peer.asarray(array) for array in arrays]
        expected = equivalent(peer.xp, *(x.float() for x in shared))
    else:
        expected = bench.oracle.asarray(definition(*(array.astype(np.float32) for array in arrays)))
    tolerance = float(abs(expected).max()) * (2e-3 if arrays[0].dtype == np.float16 else 5e-5)
    tensors = [ts.asarray(array) for array in arrays]
    row.kernels = [kernel.name for kernel in ts.explain(function(*tensors)).kernels]
    forms: list[Callable[..., ts.Tensor]] = [ts.compile(function), function]
    calls = [partial(form, *tensors) for form in forms]
    for mode, call in zip(MODES, calls, strict=True):
        bench.check(mode, call(), expected, tolerance)
    row.ms["compiled"] = bench.median_ms(calls[0], COLD_WARM_UP_MS)
    row.ms["plain"] = bench.median_ms(calls[1])
    if peer:
        bench.time_peer(row, peer, partial(equivalent, peer.xp, *shared), expected, tolerance)


def matmul(bench: Bench, batch: int, m: int, k: int, n: int, dtype: str, row: Row) -> None:
    arrays = inputs(bench, [(batch, m, k), (batch, k, n)], dtype)
    compare(bench, row, ts.matmul, arrays, lambda _, a, b: a @ b, np.matmul)


def conv(bench: Bench, batch: int, side: int, channels: int, dtype: str, row: Row) -> None:
    """3x3 with a bias and ReLU, channels last, as inside a model."""

    def layer(x: ts.Tensor, w: ts.Tensor, bias: ts.Tensor) -> ts.Tensor:
        y = ts.nn.conv(ts.permute_dims(x, (0, 3, 1, 2)), ts.permute_dims(w, (0, 3, 1, 2)), bias, padding=1)
        return ts.permute_dims(ts.relu(y), (0, 2, 3, 1))

    def equivalent(torch: Any, x: Any, w: Any, bias: Any) -> Any:
        y = torch.nn.functional.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), bias, padding=1)
        return y.relu_().permute(0, 2, 3, 1)

    def definition(x: Array, w: Array, bias: Array) -> Array:
        x = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])
        y = sum((x[:, i : i + side, j : j + side] @ w[:, i, j].T for i, j in np.ndindex(3, 3)), bias)
        return np.asarray(np.maximum(y, 0))

    shapes = [(batch, side, side, channels), (channels, 3, 3, channels), (channels,)]
    compare(bench, row, layer, inputs(bench, shapes, dtype), equivalent, definition)


def attention(bench: Bench, heads: int, length: int, dtype: str, row: Row) -> None:
    def equivalent(torch: Any, *operands: Any) -> Any:
        return torch.nn.functional.scaled_dot_product_attention(*operands, scale=1)

    def definition(query: Array, key: Array, value: Array) -> Array:
        weights = np.exp(query @ key.swapaxes(-1, -2))
        return np.asarray(weights @ value / weights.sum(-1, keepdims=True))

    arrays = inputs(bench, [(1, heads, length, 64)] * 3, dtype)
    compare(bench, row, lambda q, k, v: ts.nn.attention(q, k, v, scale=1), arrays, equivalent, definition)


def cases(bench: Bench) -> Iterator[Case]:
    side = bench.pick(4096, 128)
    odd_small_and_batched = [(1, 1001, 1003, 999), (1, 197, 768, 3072), (64, 128, 64, 128)]
    for dtype in TYPES:
        yield f"matmul cubed [{side}] {dtype}", partial(matmul, bench, 1, side, side, side, dtype)
        for batch, m, k, n in bench.pick(odd_small_and_batched, [(3, 17, 41, 19)]):
            yield f"matmul {batch}x[{m},{k}]@[{k},{n}] {dtype}", partial(matmul, bench, batch, m, k, n, dtype)
        batch, width, channels = bench.pick((32, 28, 128), (1, 8, 16))
        yield (
            f"conv 3x3 [{batch},{width},{width},{channels}] {dtype}",
            partial(conv, bench, batch, width, channels, dtype),
        )
        heads, length = bench.pick((12, 1024), (2, 40))
        yield f"attention [{heads},{length},64] {dtype}", partial(attention, bench, heads, length, dtype)


def targets(rows: list[Row]) -> Iterator[Target]:
    for dtype, share in zip(TYPES, (0.5, 0.7), strict=True):
        cubed = [row for row in rows if row.case.startswith("matmul cubed") and row.case.endswith(dtype)]
        yield Target(
            f"Matmul, 4096 cubed, {dtype}: share of cuBLAS's speed",
            least(speedups(cubed, "compiled", "PyTorch")),
            share,
        )
