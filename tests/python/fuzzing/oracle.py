"""Tensel's array operations in NumPy, for operands whose result does not depend on the device."""

from functools import partial
from typing import NamedTuple

import numpy as np

from references import applied, key_along, scan_reference

# By Tensel's name, such as "nn.conv".
MODELS = {}
# Keeps the bounds of a result near zero away from subnormal numbers.
TINY = 1e-30


class UndefinedError(Exception):
    """Tensel promises no single result for these operands, or the model does not cover them."""


class Between(NamedTuple):
    """The least and the greatest right answer for each element."""

    low: np.ndarray
    high: np.ndarray


def require(condition):
    if not condition:
        raise UndefinedError


def model(*names):
    """Registers a function that takes the operation's name, and then its arguments."""

    def register(function):
        MODELS.update({name: partial(function, name) for name in names})
        return function

    return register


def epsilon(dtype):
    """Of the type that the work is done in."""
    return float(np.finfo(np.float64 if dtype == np.float64 else np.float32).eps)


def within(value, error, dtype):
    """What a float64 value can be rounded to, after an error of that size."""
    error = np.where(np.isfinite(value), error + TINY, 0)
    low, high = value - error, value + error
    if np.dtype(dtype).kind != "f":
        low, high = (np.rint(bound).clip(np.iinfo(dtype).min, np.iinfo(dtype).max) for bound in (low, high))
    return Between(np.asarray(low).astype(dtype), np.asarray(high).astype(dtype))


def finite_floats(*arrays):
    require(all(a.dtype.kind == "f" and np.all(abs(a.astype(float)) < 1e12) for a in arrays))
    return [a.astype(float) for a in arrays]


def magnitudes(x):
    """In units of the finest digit that any element has. Infinities and NaN add alike in any order."""
    x = np.where(np.isfinite(x), abs(x.astype(float)), 0)
    for units in (x, x * 16, x * 256):
        if np.all(units == np.trunc(units)):
            return units
    raise UndefinedError


def require_exact_sums(totals, dtype):
    """Sums whose terms have these total magnitudes are the same in any order."""
    require(np.all(totals < 2 / epsilon(dtype)))


def require_exact(name, x, axis):
    if x.dtype.kind == "f" and "sum" in name:
        require_exact_sums(magnitudes(x).sum(axis), x.dtype)
    if x.dtype.kind == "f" and "prod" in name:
        require(np.all(abs(x) == 1))


VIEWS = ["permute_dims", "reshape", "squeeze", "expand_dims", "broadcast_to", "flip", "moveaxis"]
MODELS |= {name: getattr(np, name) for name in VIEWS}
MODELS["sliding_window_view"] = np.lib.stride_tricks.sliding_window_view
ALIASING = set(MODELS)

ARITHMETIC = ["add", "subtract", "multiply", "maximum", "minimum"]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
ON_INTEGERS = [
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
    "left_shift",
    "right_shift",
    "floor_divide",
    "remainder",
]
UNARY = [
    "negative",
    "abs",
    "sign",
    "square",
    "floor",
    "ceil",
    "trunc",
    "round",
    "isnan",
    "isfinite",
    "invert",
]
MOVING = [
    "pad",
    "roll",
    "concat",
    "stack",
    "tile",
    "repeat",
    "tril",
    "triu",
    "diagonal",
    "take",
    "take_along_axis",
]
SEARCHING = [
    "max",
    "min",
    "argmax",
    "argmin",
    "any",
    "all",
    "count_nonzero",
    "flatnonzero",
    "compress",
    "isin",
]
MODELS |= {name: getattr(np, name) for name in ARITHMETIC + COMPARISONS + UNARY + MOVING + SEARCHING}
MODELS |= {
    name: getattr(np, name) for name in ["where", "clip", "copy", "arange", "full", "unique", "bincount"]
}
MODELS["relu"] = lambda x: np.maximum(x, x.dtype.type(0))
MODELS["to_layout"] = lambda x, packing: x


@model(*ON_INTEGERS)
def on_integers(name, a, b):
    require(np.result_type(a, b).kind != "f")
    return getattr(np, name)(a, b)


@model("astype")
def cast(_, x, dtype):
    if x.dtype.kind == "f" and np.dtype(dtype).kind in "iu":
        x = np.where(np.isnan(x), 0, x.astype(float))
        require(np.all((x >= np.iinfo(dtype).min) & (x < np.iinfo(dtype).max)))
    return x.astype(dtype)


FUNCTIONS = {name: getattr(np, name) for name in ["exp", "log", "sqrt", "tanh", "sin", "atan", "divide"]}
FUNCTIONS["sigmoid"] = lambda x: 1 / (1 + np.exp(-x))


@model(*FUNCTIONS)
def function(name, *operands):
    # Nothing promises the sign of a zero that a sum gave.
    require(name != "divide" or np.all(operands[1] != 0))
    value, dtype = FUNCTIONS[name](*finite_floats(*operands)), np.result_type(*operands)
    return within(value, 8 * epsilon(dtype) * abs(value), dtype)


@model("cumsum", "cumprod", "cummax", "cummin")
def scan(name, x, axis, **options):
    require_exact(name, x, axis)
    return scan_reference(name, x, axis, **options)


@model("sum", "prod")
def total(name, x, axis, keepdims=False, dtype=None):
    require_exact(name, x, axis)
    if x.dtype.kind == "f":
        return getattr(np, name)(x, axis, float, keepdims=keepdims).astype(x.dtype)
    return getattr(np, name)(x, axis, dtype, keepdims=keepdims)


@model("mean", "var")
def moment(name, x, axis, keepdims=False):
    require(x.size)
    [wide] = finite_floats(x)
    scale = (
        abs(wide).mean(axis, keepdims=keepdims)
        if name == "mean"
        else np.ptp(wide, axis, keepdims=keepdims) ** 2
    )
    return within(getattr(np, name)(wide, axis, keepdims=keepdims), 32 * epsilon(x.dtype) * scale, x.dtype)


@model("softmax", "log_softmax", "layer_norm")
def normalised(name, x, axis):
    require(x.size)
    [wide] = finite_floats(x)
    below = wide - wide.max(axis, keepdims=True)
    value = below - np.log(np.exp(below).sum(axis, keepdims=True))
    scale = 1 + abs(value)
    if name == "softmax":
        value, scale = np.exp(value), np.exp(value) * scale
    if name == "layer_norm":
        deviation = np.sqrt(wide.var(axis, keepdims=True) + 1e-5)
        value = (wide - wide.mean(axis, keepdims=True)) / deviation
        scale = abs(value) + abs(wide).max(axis, keepdims=True) / deviation
    return within(value, 32 * epsilon(x.dtype) * scale, x.dtype)


@model("sort", "argsort")
def sort(name, x, axis, descending=False):
    order = np.argsort((-x if x.dtype.kind == "f" else ~x) if descending else x, axis, stable=True)
    return order if name == "argsort" else np.take_along_axis(x, order, axis)


@model("topk")
def topk(_, x, k, axis, largest):
    return tuple(sort(name, x, axis, largest).take(range(k), axis) for name in ("sort", "argsort"))


@model("searchsorted")
def searchsorted(_, x, values, side):
    require(np.array_equal(x, np.sort(x), equal_nan=True) and x.dtype == values.dtype)
    return np.searchsorted(x, values, side)


@model("scatter", "scatter_rows")
def scatter(name, x, indices, values, axis=None, *, how):
    require(x.dtype == values.dtype)
    if name == "scatter" and axis is None:
        return scatter("scatter_rows", x.reshape(-1), indices, values, how=how).reshape(x.shape)
    key = indices if axis is None else key_along(x.shape, indices, axis)
    if x.dtype.kind != "f":
        return applied(how, x, key, values)
    if how == "add":
        both = magnitudes(np.concatenate([x.ravel(), values.ravel()]))
        totals = applied(how, both[: x.size].reshape(x.shape), key, both[x.size :].reshape(values.shape))
        require_exact_sums(totals, x.dtype)
    require(how != "multiply" or np.all(abs(values) == 1))
    return applied(how, x.astype(float), key, values).astype(x.dtype)


def arrays_in(values):
    for value in values:
        if isinstance(value, list | tuple):
            yield from arrays_in(value)
        elif isinstance(value, np.ndarray):
            yield value


def settled(name, result):
    """As in Tensel, a result is row-major and new. Programs assign only to copies."""
    result = np.array(result, order="C")
    result.flags.writeable = name == "copy"
    if result.dtype in (np.float32, np.float64):
        require(not np.any((result != 0) & (abs(result) < np.finfo(result.dtype).tiny)))
    return result


def answer(name, *arguments, **options):
    """An array, a tuple of them, or a `Between`."""
    arguments = [np.asarray(a) if isinstance(a, np.generic) else a for a in arguments]
    with np.errstate(all="ignore"):
        result = MODELS[name](*arguments, **options)
    if name in ALIASING:
        return result
    if isinstance(result, tuple):
        parts = [settled(name, part) for part in result]
        return Between(*parts) if isinstance(result, Between) else tuple(parts)
    # Where NumPy chooses float64 by itself, Tensel chooses float32.
    types = [a.dtype for a in arrays_in(arguments)] + [
        a for a in [*arguments, *options.values()] if isinstance(a, str)
    ]
    require(result.dtype != np.float64 or "float64" in map(str, types))
    return settled(name, result)
