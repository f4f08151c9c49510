"""Runs one program in NumPy and on the device, and compares every element.

A program is a function of `ts` and its inputs. Most results have one right value. Where a range is right,
as for `exp`, the device replaces what lies in the range by its lower end, so that what follows is exact.
"""

import functools
import itertools
import warnings
from typing import NamedTuple

import numpy as np

import tensel as ts
from fuzzing import kernels, layer_oracle, oracle  # noqa: F401 (importing registers the models)
from packing import Packing, row_major


class Input(NamedTuple):
    array: np.ndarray
    packing: Packing


def sample(seed, shape, dtype, values, packing=None):
    """`values` is a range with both ends, "bits" for any integer, or "special" for NaN and infinities too."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if values == "bits":
        array = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    elif values == "special":
        array = np.array(rng.integers(-9, 10, shape), dtype)
        array.flat[rng.integers(array.size, size=3)] = [np.nan, np.inf, -np.inf]
    else:
        array = rng.integers(*values, shape, endpoint=True)
    array = np.array(array).astype(dtype)
    array.flags.writeable = False
    return Input(array, packing or row_major())


class Calls:
    """Stands for the module `tensel`: `ts.nn.conv(x, w)` is `handle("nn.conv", x, w)`."""

    def __init__(self, handle, *path):
        self.handle, self.path = handle, path

    def __getattr__(self, name):
        return Calls(self.handle, *self.path, name)

    def __call__(self, *arguments, **options):
        return self.handle(".".join(self.path), *arguments, **options)


def in_numpy(answers):
    """The module's stand-in, which appends each call's answer to the list."""

    def handle(name, *arguments, **options):
        with warnings.catch_warnings(action="ignore"):
            result = oracle.answer(name, *arguments, **options)
        # A later assignment may change an array.
        answers.append(result if isinstance(result, tuple) else np.array(result))
        return result.low if isinstance(result, oracle.Between) else result

    return Calls(handle)


def on_device(answers, stepwise=False):
    """The module's stand-in for one run of the program that gave these answers."""
    numbers = itertools.count()

    def handle(name, *arguments, **options):
        function = kernels.LAUNCHERS.get(name) or functools.reduce(getattr, name.split("."), ts)
        result = function(*(a.layout if isinstance(a, Packing) else a for a in arguments), **options)
        answer = answers[next(numbers)]
        if isinstance(answer, oracle.Between):
            (low, high), answer = answer, answer.low
            if stepwise:
                ts.eval(result)
            if not np.array_equal(low, high, equal_nan=True):
                assert (result.dtype, result.shape) == (low.dtype, low.shape), f"{name} has the wrong form"
                low, high = ts.asarray(low), ts.asarray(high)
                result = ts.where((result >= low) & (result <= high), low, result)
        if stepwise:
            for part, expected in zip(as_tuple(result), as_tuple(answer), strict=True):
                assert_equal(np.asarray(part), expected, name)
        return result

    return Calls(handle)


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def assert_equal(actual, expected, what):
    np.testing.assert_array_equal(actual, np.asarray(expected), what, strict=True)


def check(program, mode, *inputs):
    """Raises UndefinedError if the program has no one answer in NumPy, and AssertionError on a difference.

    The mode is "plain", "compiled", "dynamic" (compiled for every size) or "stepwise" (nothing fuses).
    """
    answers, packings = [], {}
    numpy = in_numpy(answers)

    def note_packings(name, *arguments, **options):
        packings.update({repr(a.layout): a for a in arguments if isinstance(a, Packing)})
        return numpy.handle(name, *arguments, **options)

    try:
        with np.errstate(all="ignore"):
            wanted = as_tuple(program(Calls(note_packings), *(array for array, _ in inputs)))
    except Exception as error:
        raise oracle.UndefinedError from error

    def function(*tensors):
        return program(on_device(answers, mode == "stepwise"), *tensors)

    tensors = [packing.upload(array) for array, packing in inputs]
    if mode in ("compiled", "dynamic"):
        axes = {i: tuple(range(x.ndim)) for i, x in enumerate(tensors) if x.ndim and mode == "dynamic"}
        function = ts.compile(function, dynamic=axes)
    # A second call replays the commands, in memory that the first has used.
    for _ in range(1 + (mode == "compiled")):
        results = as_tuple(function(*tensors))
        if len(results) > 1:
            ts.eval(*results)
        for number, (result, expected) in enumerate(zip(results, map(np.asarray, wanted), strict=True)):
            assert (result.dtype, result.shape) == (expected.dtype, expected.shape), "the wrong type or shape"
            if packing := packings.get(repr(result.layout)):
                stored = np.frombuffer(result.storage_bytes(), expected.dtype)
                assert_equal(stored, packing.store(expected, 0), f"the storage of result {number}")
            else:
                assert_equal(np.asarray(result), expected, f"result {number}")
