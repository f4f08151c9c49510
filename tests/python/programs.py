"""Seeded random programs, each with the result that NumPy gives for it."""

import math

import numpy as np

import tensel as ts
from packing import random_packing
from support import DTYPES, random_array, scan_reference

MAX_RANK = 16
SCANS = ["cumsum", "cumsum", "cumprod", "cummax", "cummin"]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]


def random_shape(rng, elements):
    """About that many elements, shared unevenly among the axes. Odd extents and powers of two both occur."""
    rank = int(rng.choice([rng.integers(1, 5), rng.integers(1, 5), rng.integers(0, MAX_RANK + 1)]))
    shape = []
    for axis in range(rank):
        share = 1 if axis == rank - 1 else min(rng.exponential(1 / (rank - axis)), 1)
        extent = max(1, round((elements / math.prod(shape)) ** share))
        shape.append(2 ** round(math.log2(extent)) if rng.random() < 0.3 else extent)
    if shape and rng.random() < 0.04:
        shape[0] = 0
    return tuple(int(extent) for extent in rng.permutation(shape))


def fits(shape, into):
    return len(shape) <= len(into) and all(a in (1, b) for a, b in zip(shape[::-1], into[::-1], strict=False))


def put(x, key, value):
    x = x.copy()
    x[key] = value
    return x


class Program:
    """A chain of steps. Each is Python text in the latest value `x`, all values `v`, and the inputs `a`."""

    def __init__(self, seed, elements, moves):
        self.rng = np.random.default_rng([seed, *moves.__name__.encode()])
        self.inputs = []
        self.steps = []
        self.most_elements = 3 * elements
        name, self.value = self.new_input(
            random_shape(self.rng, elements), self.pick(DTYPES + [ts.float32] * 4)
        )
        self.steps.append(name)
        self.values = [self.value]
        with np.errstate(all="ignore"):
            for move in moves(self.rng):
                getattr(self, move)()
        self.packing = random_packing(self.rng, self.value.shape)
        self.steps.append(f"ts.to_layout(x, ts.{self.packing})")

    def __call__(self, *tensors, fused=True):
        values = [None]
        for step in self.steps:
            values.append(eval(step, {"ts": ts, "a": tensors, "x": values[-1], "v": values[1:], "put": put}))
            if not fused:
                ts.eval(values[-1])
        return values[-1]

    def __str__(self):
        inputs = [f"a[{i}]: {a.dtype} {a.shape} in {packing}" for i, (a, packing) in enumerate(self.inputs)]
        return "\n".join(inputs + [f"x = {step}" for step in self.steps])

    def upload(self):
        return [packing.upload(array) for array, packing in self.inputs]

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def new_input(self, shape, dtype):
        array = random_array(self.rng, shape, dtype)
        self.inputs.append((array, random_packing(self.rng, shape)))
        return f"a[{len(self.inputs) - 1}]", array

    def operand(self, dtype):
        """A number, the value itself reversed, or a new input that broadcasts to it."""
        if self.chance(0.25):
            number = {"b": self.chance(0.5), "f": self.pick([-2.0, 0.5, 3])}.get(
                dtype.kind, self.pick([1, 3, 100])
            )
            return repr(number), number
        if self.chance(0.15) and dtype == self.value.dtype:
            return "ts.flip(x)", np.flip(self.value)
        shape = self.value.shape
        earlier = [i for i, v in enumerate(self.values[:-1]) if v.dtype == dtype and fits(v.shape, shape)]
        if earlier and self.chance(0.5):
            number = self.pick(earlier)
            return f"v[{number}]", self.values[number]
        if self.chance(0.6):
            shape = tuple(self.pick([1, extent]) for extent in shape[self.rng.integers(len(shape) + 1) :])
        return self.new_input(shape, dtype)

    def step(self, text, value):
        self.steps.append(text)
        self.value = np.asarray(value)
        self.values.append(self.value)

    def view(self):
        self.pick([self.permute, self.permute, self.subscript, self.reshape, self.broadcast, self.flip])()

    def permute(self):
        axes = tuple(int(axis) for axis in self.rng.permutation(self.value.ndim))
        self.step(f"ts.permute_dims(x, {axes})", self.value.transpose(axes))

    def subscript(self):
        key = self.random_key()
        self.step(f"x[{key}]", self.value[key])

    def random_key(self):
        key = []
        for extent in self.value.shape:
            margins = [int(self.rng.integers(extent // 4 + 1)) for _ in range(2)]
            step = self.pick([1, 1, 1, -1, -1, 2, -2, 3])
            bounds = (margins[0], extent - margins[1]) if step > 0 else (-1 - margins[0], margins[1] or None)
            if self.chance(2 / self.value.ndim):
                key.append(margins[0] if extent and self.chance(0.15) else slice(*bounds, step))
            else:
                key.append(slice(None))
        if len(key) < MAX_RANK and self.chance(0.2):
            key.insert(self.rng.integers(len(key) + 1), None)
        return tuple(key)

    def reshape(self):
        if self.value.size == 0 or self.chance(0.15):
            return self.step("ts.squeeze(x)", self.value.squeeze())
        kept = self.value.shape[: self.rng.integers(self.value.ndim + 1)][: MAX_RANK - 4]
        shape, rest = [], self.value.size // math.prod(kept)
        for _ in range(self.rng.integers(4)):
            shape.append(self.pick([d for d in range(1, min(rest, 300) + 1) if rest % d == 0]))
            rest //= shape[-1]
        shape.insert(self.rng.integers(len(shape) + 1), -1)
        return self.step(f"ts.reshape(x, {(*kept, *shape)})", self.value.reshape((*kept, *shape)))

    def broadcast(self):
        copies = self.pick([2, 3, 5])
        if self.value.ndim < MAX_RANK and self.value.size * copies <= self.most_elements:
            axis = int(self.rng.integers(self.value.ndim + 1))
            value = np.repeat(np.expand_dims(self.value, axis), copies, axis)
            self.step(f"ts.broadcast_to(ts.expand_dims(x, {axis}), {value.shape})", value)

    def flip(self):
        axes = tuple(axis for axis in range(self.value.ndim) if self.chance(0.5))
        self.step(f"ts.flip(x, {axes})", np.flip(self.value, axes))

    def relayout(self):
        self.step(f"ts.to_layout(x, ts.{random_packing(self.rng, self.value.shape)})", self.value)

    def elementwise(self):
        self.pick([self.arithmetic, self.arithmetic, self.arithmetic, self.unary, self.where, self.cast])()

    def arithmetic(self):
        kind = self.value.dtype.kind
        names = ["add", "multiply", "maximum", "minimum"]
        names += ["subtract"] * (kind != "b") + ["bitwise_xor"] * (kind != "f")
        name = self.pick(COMPARISONS if self.chance(0.1) else names)
        text, other = self.operand(self.value.dtype)
        if self.chance(0.5):
            self.step(f"ts.{name}(x, {text})", getattr(np, name)(self.value, other))
        else:
            self.step(f"ts.{name}({text}, x)", getattr(np, name)(other, self.value))

    def unary(self):
        x = self.value
        if x.dtype.kind == "b":
            return self.step("~x", ~x)
        return self.step(*self.pick([("-x", -x), ("abs(x)", abs(x)), ("ts.relu(x)", np.maximum(x, 0))]))

    def where(self):
        (condition, mask), (text, other) = self.operand(ts.bool), self.operand(self.value.dtype)
        self.step(f"ts.where({condition}, x, {text})", np.where(mask, self.value, other))

    def cast(self):
        dtype = self.pick(DTYPES)
        if self.value.dtype.kind == "f" and dtype.kind in "iu":
            # NumPy leaves the cast of anything else undefined.
            self.bound(0 if dtype.kind == "u" else -100, 100)
        self.step(f"ts.astype(x, ts.{dtype})", self.value.astype(dtype))

    def bound(self, low, high):
        x = self.value
        self.step(
            f"ts.where(x == x, ts.clip(x, {low}, {high}), 1)", np.where(x == x, np.clip(x, low, high), 1)
        )

    def scan(self):
        name, x = self.pick(SCANS), self.value
        axis = int(self.rng.integers(-x.ndim, x.ndim)) if x.ndim and self.chance(0.85) else None
        # These keep every partial result exact in any order, and products away from zero.
        if name == "cumprod" and x.dtype.kind == "f":
            self.step(
                f"ts.astype(ts.where(x > 0, 1, -1), ts.{x.dtype})", np.where(x > 0, 1, -1).astype(x.dtype)
            )
        elif name == "cumprod" and x.dtype.kind != "b":
            self.step("x | 1", x | 1)
        elif name == "cumsum":
            self.make_sums_exact(axis)
        options = {"exclusive": self.chance(0.4), "reverse": self.chance(0.4)}
        if self.chance(0.5):
            options["dtype"] = x.dtype.name
        self.step(f"ts.{name}(x, {axis}, **{options})", scan_reference(name, self.value, axis, **options))

    def make_sums_exact(self, axis):
        if self.value.dtype.kind != "f":
            return
        eighths = self.value.astype(np.float64) * 8
        if not (np.all(eighths == np.trunc(eighths)) and np.all(np.abs(eighths).sum(axis) < 2**24)):
            self.bound(-4, 4)
            self.step(f"x.astype(ts.int8).astype(ts.{self.value.dtype})", np.trunc(self.value))

    def random_axis(self):
        """Nothing unless the value has elements and axes, and room to grow."""
        usable = self.value.ndim and 0 < self.value.size <= self.most_elements
        return int(self.rng.integers(self.value.ndim)) if usable else None

    def reduce(self, axes=None, keepdims=None):
        if (axis := self.random_axis()) is None:
            return
        name = self.pick(["sum", "sum", "max", "min"] + ["argmax", "argmin", "any"] * (axes is None))
        axes = axes or (axis if "arg" in name else tuple({axis, self.random_axis()}))
        keepdims = keepdims or self.chance(0.5)
        if name == "sum":
            self.make_sums_exact(axes)
        x, options = self.value, f", dtype=ts.{self.value.dtype}" * (name == "sum")
        widens = name == "sum" and x.dtype.kind == "f"
        value = getattr(np, name)(x.astype(np.float64) if widens else x, axes, keepdims=keepdims)
        self.step(
            f"ts.{name}(x, {axes}, keepdims={keepdims}{options})", value.astype(x.dtype) if options else value
        )

    def normalise(self):
        """Rows meet their own reductions again, as in a softmax."""
        if (axis := self.random_axis()) is None:
            return
        for _ in range(self.rng.integers(1, 4)):
            number, before = len(self.values) - 1, self.value
            self.reduce((axis,), keepdims=True)
            name = self.pick(["add", "maximum", "minimum"])
            self.step(f"ts.{name}(v[{number}], x)", getattr(np, name)(before, self.value))

    def pad(self):
        if (axis := self.random_axis()) is None:
            return
        most = min(2 * self.value.shape[axis] + 2, 9)
        widths = [(0, 0)] * self.value.ndim
        for padded in (axis, self.random_axis()):
            widths[padded] = tuple(
                self.rng.integers(min(most, 2 * self.value.shape[padded] + 1), size=2).tolist()
            )
        mode = self.pick(["constant", "constant", "edge", "wrap", "reflect", "symmetric"])
        self.step(f"ts.pad(x, {widths}, mode={mode!r})", np.pad(self.value, widths, mode))

    def roll(self):
        if (axis := self.random_axis()) is not None:
            shift = self.pick([1, -1, 4, 1001])
            self.step(f"ts.roll(x, {shift}, axis={axis})", np.roll(self.value, shift, axis))

    def concat(self):
        if (axis := self.random_axis()) is None:
            return
        shape = list(self.value.shape)
        shape[axis] = int(self.rng.integers(shape[axis] + 2))
        parts = [
            ("x", self.value),
            self.new_input(tuple(shape), self.value.dtype),
            ("ts.flip(x)", np.flip(self.value)),
        ]
        texts, values = zip(*[parts[i] for i in self.rng.permutation(self.rng.integers(2, 4))], strict=True)
        self.step(f"ts.concat([{', '.join(texts)}], axis={axis})", np.concatenate(values, axis))

    def assign(self):
        key = self.random_key()
        text, patch = self.new_input(self.value[key].shape[self.rng.integers(2) :], self.value.dtype)
        if self.chance(0.4):
            text, patch = f"ts.flip(x[{key}])", np.flip(self.value[key])
        self.step(f"put(x, {key}, {text})", put(self.value, key, patch))

    def take(self):
        if (axis := self.random_axis()) is None:
            return
        extent, along = self.value.shape[axis], self.chance(0.5)
        shape = list(self.value.shape) if along else [1]
        shape[axis * along] = int(self.rng.integers(1, extent + 3))
        indices = self.rng.integers(-extent, extent, shape, self.pick([np.int32, np.int64]))
        self.inputs.append((indices, random_packing(self.rng, indices.shape)))
        name = "take_along_axis" if along else "take"
        value = getattr(np, name)(self.value, indices, axis)
        self.step(f"ts.{name}(x, a[{len(self.inputs) - 1}], axis={axis})", value)

    def pool(self):
        if (axis := self.random_axis()) is None or self.value.ndim == MAX_RANK:
            return
        size = min(self.pick([2, 3, 7]), self.value.shape[axis])
        windows = np.lib.stride_tricks.sliding_window_view(self.value, size, axis)
        self.step(f"ts.max(ts.sliding_window_view(x, {size}, {axis}), -1)", windows.max(-1))

    def count(self):
        if self.value.dtype.kind != "b" and self.value.size:
            ramp = f"ts.reshape(ts.arange({self.value.size}), x.shape).astype(x.dtype)"
            value = np.arange(self.value.size).reshape(self.value.shape).astype(self.value.dtype)
            self.step(f"ts.minimum(x, {ramp})", np.minimum(self.value, value))

    def sort(self):
        if (axis := self.random_axis()) is not None:
            name = self.pick(["sort", "argsort"])
            self.step(f"ts.{name}(x, axis={axis})", getattr(np, name)(self.value, axis, stable=True))


def some(rng, most, moves=("view", "view", "view", "elementwise", "elementwise", "relayout")):
    return list(rng.choice(moves, rng.integers(most + 1)))


def movement(rng):
    return ["permute", *some(rng, 2, ("view", "view", "relayout"))]


def fused_scan(rng):
    return [*some(rng, 3), "scan", *some(rng, 3)]


def anything(rng):
    return some(rng, 9, ("view", "view", "view", "elementwise", "elementwise", "relayout", "scan"))


def fused_reduction(rng):
    return [*some(rng, 3), str(rng.choice(["reduce", "normalise"])), *some(rng, 3)]


def every_primitive(rng):
    addressing = ("pad", "roll", "concat", "assign", "take", "pool", "count")
    return some(
        rng,
        8,
        ("view", "elementwise") * 4 + addressing * 2 + ("relayout", "scan", "reduce", "normalise", "sort"),
    )
