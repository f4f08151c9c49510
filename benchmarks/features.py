"""One example of each kind of operation, in Tensel and in PyTorch, with a way to draw its inputs."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import tensel as ts
from harness import Array, Bench

ROUNDING, LONG_SUMS, HALVES = 1e-5, 2e-3, 1e-2


@dataclass
class Draw:
    bench: Bench
    chance: random.Random
    elements: float

    def between(self, least: float, most: float) -> int:
        """Each octave is as likely as any other."""
        return round(math.exp(self.chance.uniform(math.log(least), math.log(most))))

    def shape(self, rank: int, per_place: float = 1) -> list[int]:
        shares = [self.chance.uniform(0.2, 1) for _ in range(rank)]
        return [max(3, round((self.elements / per_place) ** (share / sum(shares)))) for share in shares]

    def square(self, per_place: float) -> list[int]:
        """No more than twice as long as it is wide, like a picture."""
        side, stretch = math.sqrt(self.elements / per_place), self.chance.uniform(0.7, 1.4)
        return [max(9, round(side * stretch)), max(9, round(side / stretch))]

    def floats(self, shape: Sequence[int], dtype: str = "float32") -> Array:
        skipped = self.chance.randrange(1024)
        values = self.bench.random([math.prod(shape) + skipped])[skipped:].reshape(shape)
        return values.astype(dtype, copy=False)

    def indices(self, shape: Sequence[int], end: int, dtype: str = "int64") -> Array:
        return (self.floats(shape) * np.float32(end)).astype(dtype).clip(0, end - 1)


Inputs = Callable[[Draw], list[Array]]


@dataclass
class Feature:
    inputs: Inputs
    tensel: Callable[..., ts.Tensor]
    # Takes the module first.
    torch: Callable[..., Any]
    # Of the result's largest value.
    tolerance: float = 0


def floats(rank: int, count: int = 1, dtype: str = "float32") -> Inputs:
    def draw(d: Draw) -> list[Array]:
        shape = d.shape(rank)
        return [d.floats(shape, dtype) for _ in range(count)]

    return draw


def integers(rank: int, end: int, dtype: str, count: int = 1) -> Inputs:
    def draw(d: Draw) -> list[Array]:
        shape = d.shape(rank)
        return [d.indices(shape, end, dtype) for _ in range(count)]

    return draw


def whole(rank: int) -> Inputs:
    return lambda d: [d.bench.whole_numbers(d.shape(rank))]


def rows_and_indices(d: Draw) -> list[Array]:
    width = d.between(4, 1024)
    rows = max(3, round(d.elements / width))
    return [d.floats([rows, width]), d.indices([rows], rows)]


def places_in_rows(d: Draw) -> list[Array]:
    shape = d.shape(2, 2)
    return [d.floats(shape), d.indices(shape, shape[1])]


def binned(dtype: str) -> Inputs:
    def draw(d: Draw) -> list[Array]:
        count = round(d.elements / 2)
        bins = d.between(8, count / 4)
        return [np.zeros(bins, dtype), d.indices([count], bins), d.indices([count], 3).astype(dtype)]

    return draw


def sorted_and_sought(d: Draw) -> list[Array]:
    return [np.sort(d.floats([d.between(16, d.elements / 16)])), d.floats(d.shape(1, 2))]


def product(dtype: str, batched: bool = False) -> Inputs:
    def draw(d: Draw) -> list[Array]:
        side = d.elements**0.25 * 2 if batched else d.elements**0.5 / 3
        m, n, k = (d.between(side / 2, side * 2) for _ in range(3))
        batch = [max(2, round(d.elements / side**2 / 4))] if batched else []
        return [d.floats([*batch, m, k], dtype), d.floats([*batch, k, n], dtype)]

    return draw


def matrix_and_vector(axis: int) -> Inputs:
    def draw(d: Draw) -> list[Array]:
        shape = d.shape(2)
        return [d.floats(shape), d.floats([shape[axis]])]

    return draw


def planes(d: Draw, dtype: str = "float32") -> list[Array]:
    batch, channels = d.between(1, d.elements**0.15), 8 * d.between(1, d.elements**0.18)
    return [d.floats([batch, channels, *d.square(2 * batch * channels)], dtype)]


def convolution(size: int, dtype: str, depthwise: bool = False) -> Inputs:
    def draw(d: Draw) -> list[Array]:
        (x,) = planes(d, dtype)
        channels = x.shape[1]
        return [x, d.floats([channels, 1 if depthwise else channels, size, size], dtype)]

    return draw


def heads(dtype: str) -> Inputs:
    def draw(d: Draw) -> list[Array]:
        length, width = d.between(d.elements**0.25, d.elements**0.42), d.chance.choice([32, 64, 80, 128])
        shape = [1, max(1, round(d.elements / 8 / length / width)), length, width]
        return [d.floats(shape, dtype) for _ in range(3)]

    return draw


def picture(d: Draw) -> list[Array]:
    return [d.floats([*d.square(3), 3])]


def on_planes(function: Callable[..., Any]) -> Callable[..., Any]:
    """PyTorch's image operations take a batch of planes."""
    return lambda t, x: function(t.nn.functional, x.permute(2, 0, 1)[None])[0].permute(1, 2, 0)


def alike(inputs: Inputs, function: Callable[..., Any], tolerance: float = 0) -> Feature:
    """For what the two libraries spell the same way."""
    return Feature(inputs, lambda *arrays: function(ts, *arrays), function, tolerance)


def layer(
    inputs: Inputs, own: Callable[..., ts.Tensor], name: str, tolerance: float, **options: Any
) -> Feature:
    return Feature(
        inputs,
        lambda *arrays: own(*arrays, **options),
        lambda t, *arrays: getattr(t.nn.functional, name)(*arrays, **options),
        tolerance,
    )


ELEMENTWISE = {
    "add": alike(floats(3, 2), lambda _, a, b: a + b),
    "add a row": alike(matrix_and_vector(1), lambda _, a, b: a + b),
    "scale by a column": alike(matrix_and_vector(0), lambda _, a, b: a * b[:, None]),
    "add float16": alike(floats(2, 2, "float16"), lambda _, a, b: a + b),
    "compare": alike(floats(2, 2), lambda _, a, b: a < b),
    "sin": alike(floats(2), lambda xp, x: xp.sin(x), ROUNDING),
    "pow": alike(floats(2, 2), lambda _, a, b: a**b, ROUNDING),
    "atan2": alike(floats(2, 2), lambda xp, a, b: xp.atan2(a, b), ROUNDING),
    "log1p": alike(floats(2), lambda xp, x: xp.log1p(x), ROUNDING),
    "gelu float16": layer(floats(2, 1, "float16"), ts.gelu, "gelu", HALVES),
    "exp float64": alike(floats(2, 1, "float64"), lambda xp, x: xp.exp(x), 1e-13),
    "divide int64": alike(integers(2, 10**6, "int64", 2), lambda _, a, b: a // (b + 1)),
    "remainder int32": alike(integers(2, 10**6, "int32"), lambda _, x: x % 97),
    "to uint8": Feature(floats(3), lambda x: ts.astype(x * 255, ts.uint8), lambda _, x: (x * 255).byte()),
}
MOVEMENT = {
    "transpose": Feature(floats(2), lambda x: ts.copy(x.T), lambda _, x: x.T.contiguous()),
    "permute uint8": Feature(
        integers(4, 256, "uint8"),
        lambda x: ts.copy(ts.permute_dims(x, (2, 0, 3, 1))),
        lambda _, x: x.permute(2, 0, 3, 1).contiguous(),
    ),
    "stepped slice": alike(floats(3), lambda _, x: x[:, 1:, ::2] + 1),
    "flip": alike(floats(3), lambda xp, x: xp.flip(x, (0, 2)) + 1),
    "concat": alike(floats(3, 3), lambda xp, *parts: xp.concat(parts, 2)),
    "stack": alike(floats(2, 3), lambda xp, *parts: xp.stack(parts, -1)),
    "roll": alike(floats(2), lambda xp, x: xp.roll(x, 2, 1)),
    "tile": alike(floats(2), lambda xp, x: xp.tile(x, (1, 2))),
    "repeat": Feature(
        floats(2), lambda x: ts.copy(ts.repeat(x, 3, 1)), lambda _, x: x.repeat_interleave(3, 1)
    ),
    "pad": Feature(floats(2), lambda x: ts.pad(x, 2), lambda t, x: t.nn.functional.pad(x, (2,) * 4)),
    "pad by reflection": Feature(
        floats(2),
        lambda x: ts.copy(ts.pad(x, 2, "reflect")),
        lambda t, x: t.nn.functional.pad(x[None], (2,) * 4, "reflect"),
    ),
    "tril": alike(floats(2), lambda xp, x: xp.tril(x)),
    "diff": alike(floats(2), lambda xp, x: xp.diff(x)),
}
REDUCTIONS = {
    "sum": alike(whole(3), lambda _, x: x.sum()),
    **{f"sum axis {axis}": alike(whole(3), lambda _, x, axis=axis: x.sum(axis)) for axis in range(3)},
    "sum outer axes": alike(whole(3), lambda _, x: x.sum((0, 2))),
    "mean float16": alike(floats(2, 1, "float16"), lambda _, x: (x - x[:, :1]).mean(1), HALVES),
    "argmax": alike(floats(2), lambda _, x: x.argmax(0)),
    "std": Feature(floats(2), lambda x: ts.std(x, 1), lambda _, x: x.std(1, correction=0), LONG_SUMS),
    "any": alike(floats(2), lambda _, x: (x < 0.7 / x.shape[1]).any(1)),
    "logsumexp": alike(floats(2), lambda xp, x: xp.logsumexp(x, 1), ROUNDING),
    "softmax": alike(floats(3), lambda xp, x: xp.softmax(x, 2), LONG_SUMS),
    "softmax axis 0": alike(floats(2), lambda xp, x: xp.softmax(x, 0), LONG_SUMS),
    "layer norm": Feature(
        floats(2), ts.layer_norm, lambda t, x: t.nn.functional.layer_norm(x, x.shape[1:]), LONG_SUMS
    ),
    **{f"cumsum axis {axis}": alike(whole(3), lambda _, x, axis=axis: x.cumsum(axis)) for axis in range(3)},
    "cummax": Feature(floats(2), lambda x: ts.cummax(x, 1), lambda _, x: x.cummax(1).values),
}
SELECTION = {
    "take rows": alike(rows_and_indices, lambda _, x, i: x[i]),
    "take_along_axis": Feature(places_in_rows, ts.take_along_axis, lambda _, x, i: x.gather(1, i)),
    "mask": alike(floats(2), lambda _, x: x[x > 0.7]),
    "argwhere": alike(floats(2), lambda xp, x: xp.argwhere(x > 0.9)),
    "scatter_add int32": Feature(binned("int32"), ts.scatter_add, lambda _, x, i, v: x.scatter_add(0, i, v)),
    "scatter_add": Feature(binned("float32"), ts.scatter_add, lambda _, x, i, v: x.scatter_add(0, i, v)),
    "bincount": alike(integers(1, 1000, "int64"), lambda xp, x: xp.bincount(x)),
    "searchsorted": alike(sorted_and_sought, lambda xp, a, v: xp.searchsorted(a, v)),
    "sort": Feature(floats(1), ts.sort, lambda _, x: x.sort().values),
    "sort rows": Feature(floats(2), ts.sort, lambda _, x: x.sort().values),
    "argsort int64": alike(integers(1, 10**7, "int64"), lambda xp, x: xp.argsort(x, stable=True)),
    "topk": alike(floats(2), lambda xp, x: xp.topk(x, 3).values),
    "unique": alike(integers(1, 10**5, "int32"), lambda xp, x: xp.unique(x)),
}
LAYERS = {
    "matmul": alike(product("float32"), lambda _, a, b: a @ b, LONG_SUMS),
    "matmul float16": alike(product("float16"), lambda _, a, b: a @ b, HALVES),
    "batched matmul": alike(product("float32", True), lambda _, a, b: a @ b, LONG_SUMS),
    "batched matmul float16": alike(product("float16", True), lambda _, a, b: a @ b, HALVES),
    "matrix by vector": alike(matrix_and_vector(1), lambda _, a, v: a @ v, LONG_SUMS),
    "vector by matrix": alike(matrix_and_vector(0), lambda _, a, v: v @ a, LONG_SUMS),
    "conv 3x3": layer(convolution(3, "float32"), ts.nn.conv, "conv2d", LONG_SUMS, padding=1),
    "conv 3x3 float16": layer(convolution(3, "float16"), ts.nn.conv, "conv2d", HALVES, padding=1),
    "conv 1x1 float16": layer(convolution(1, "float16"), ts.nn.conv, "conv2d", HALVES),
    "depthwise conv": Feature(
        convolution(5, "float32", True),
        lambda x, w: ts.nn.conv(x, w, groups=w.shape[0]),
        lambda t, x, w: t.nn.functional.conv2d(x, w, groups=w.shape[0]),
        LONG_SUMS,
    ),
    "transposed conv": layer(
        convolution(4, "float16"), ts.nn.conv_transpose, "conv_transpose2d", HALVES, stride=2, padding=1
    ),
    "max_pool": Feature(
        planes, lambda x: ts.nn.max_pool(x, 3, stride=2), lambda t, x: t.nn.functional.max_pool2d(x, 3, 2)
    ),
    "avg_pool": Feature(
        planes, lambda x: ts.nn.avg_pool(x, 2), lambda t, x: t.nn.functional.avg_pool2d(x, 2), ROUNDING
    ),
    "attention": layer(heads("float32"), ts.nn.attention, "scaled_dot_product_attention", LONG_SUMS),
    "attention float16": layer(heads("float16"), ts.nn.attention, "scaled_dot_product_attention", HALVES),
}
IMAGES = {
    "box blur": Feature(
        picture,
        lambda x: ts.image.box_blur(x, 4, edge="constant"),
        on_planes(lambda f, x: f.avg_pool2d(x, 9, 1, 4)),
        ROUNDING,
    ),
    "shrink": Feature(
        picture,
        lambda x: ts.image.resize(x, (x.shape[0] * 3 // 8, x.shape[1] * 3 // 8)),
        on_planes(
            lambda f, x: f.interpolate(x, [n * 3 // 8 for n in x.shape[2:]], mode="bilinear", antialias=True)
        ),
        LONG_SUMS,
    ),
    "summed-area table": Feature(
        picture, ts.image.summed_area_table, lambda _, x: x.cumsum(0).cumsum(1), 1e-4
    ),
}

FEATURES = ELEMENTWISE | MOVEMENT | REDUCTIONS | SELECTION | LAYERS | IMAGES
