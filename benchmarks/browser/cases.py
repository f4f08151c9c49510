"""The browser benchmark's cases, as Tensel and NumPy compute them. tfjs.js has them under the same names."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tensel as ts

Array = NDArray[Any]
BLUR_RADIUS = 7


@dataclass
class Case:
    program: str
    inputs: list[Array]
    function: Callable[..., ts.Tensor]
    reference: Callable[..., Any]
    tolerance: float = 0
    layout: ts.Layout | None = None

    @property
    def title(self) -> str:
        return f"{self.program} {list(self.inputs[0].shape)}".replace(", ", ",")


def blur_interior(image: Array) -> Array:
    """NaN near the edges, where the two libraries follow different rules."""
    means = image.astype(np.float64)
    for axis in (0, 1):
        means = np.lib.stride_tricks.sliding_window_view(means, 2 * BLUR_RADIUS + 1, axis).mean(-1)
    return np.pad(means, [(BLUR_RADIUS,), (BLUR_RADIUS,), (0,)], constant_values=np.nan)


def doubled(image: Array) -> Array:
    """By bilinear interpolation between the centres of pixels."""
    for axis in (0, 1):
        at = np.arange(2 * image.shape[axis])
        other = np.clip(at // 2 + at % 2 * 2 - 1, 0, image.shape[axis] - 1)
        image = 0.75 * image.take(at // 2, axis) + 0.25 * image.take(other, axis)
    return image


def softmax(x: Array) -> Any:
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def cases_of(side: int) -> Iterator[Case]:
    """Each has about `side` squared values."""
    rng = np.random.default_rng(0)

    def numbers(*shapes: tuple[int, ...]) -> list[Array]:
        # Small whole numbers, whose sums are exact in any order.
        return [rng.integers(-8, 9, shape).astype(np.float32) for shape in shapes]

    def blur(image: ts.Tensor) -> ts.Tensor:
        return ts.image.box_blur(image, BLUR_RADIUS, alpha=False)

    square = (side, side)
    picture = rng.integers(0, 256, (side // 2, side // 2, 4), np.uint8)
    rows = ts.Layout.row_major()
    yield Case("unpack", numbers(square), lambda x: ts.to_layout(x, rows), np.copy, 0, ts.Layout.texel2x2())
    yield Case("transpose", numbers(square), lambda x: x.T, np.transpose)
    yield Case(
        "permute",
        numbers((16, side // 4, side // 4)),
        lambda x: ts.permute_dims(x, (2, 0, 1)),
        lambda x: x.transpose(2, 0, 1),
    )
    yield Case("cumsum", numbers((side * side,)), ts.cumsum, np.cumsum)
    yield Case("cumsum columns", numbers(square), lambda x: ts.cumsum(x, 0), lambda x: x.cumsum(0))
    yield Case("blur float32", [picture.astype(np.float32)], blur, blur_interior, 0.001)
    yield Case("blur uint8", [picture], blur, blur_interior, 0.501)
    yield Case(
        "broadcast",
        numbers(square, (side,), (side, 1)),
        lambda x, row, column: x * row + column,
        lambda x, row, column: x * row + column,
    )
    yield Case(
        "arithmetic chain",
        numbers(square, square),
        lambda a, b: abs(ts.relu(a * b + 1) - a) / 4,
        lambda a, b: abs(np.maximum(a * b + 1, 0) - a) / 4,
    )
    yield Case(
        "relu transpose cumsum",
        numbers(square, square, square),
        lambda a, b, c: ts.cumsum(ts.relu(a * b + c).T, 1),
        lambda a, b, c: np.maximum(a * b + c, 0).T.cumsum(1),
    )
    yield Case("sum", numbers(square), lambda x: ts.sum(x), np.sum)
    yield Case("sum rows", numbers(square), lambda x: ts.sum(x, axis=1), lambda x: x.sum(1))
    yield Case("softmax", numbers(square), lambda x: ts.softmax(x, axis=1), softmax, 1e-4)
    yield Case(
        "resize",
        [picture[::2, ::2].astype(np.float32)],
        lambda image: ts.image.resize(image, (side // 2, side // 2), alpha=False),
        doubled,
        0.001,
    )
