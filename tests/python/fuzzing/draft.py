"""A program that is being written. Each line runs in NumPy at once, so the next can suit its result."""

import math
import re

import numpy as np

from fuzzing.case import NAMES, Case, made_by, variables_in
from fuzzing.compare import in_numpy
from fuzzing.oracle import UndefinedError, require
from packing import random_packing

MAX_RANK = 16


class Draft:
    """In a line, `x` stands for the latest value."""

    def __init__(self, rng, dtypes, elements, mode, keeps_nan):
        self.rng, self.elements, self.mode, self.keeps_nan = rng, elements, mode, keeps_nan
        self.dtypes = [dtype.name for dtype in dtypes]
        self.inputs, self.lines, self.latest = {}, [], None
        self.scope = NAMES | {"ts": in_numpy([])}

    @property
    def x(self):
        return np.asarray(self.scope[self.latest])

    @property
    def dtype(self):
        return self.x.dtype.name

    def values(self):
        names = [*self.inputs, *filter(None, map(made_by, self.lines))]
        return {name: self.scope[name] for name in names if not isinstance(self.scope[name], tuple)}

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def between(self, low, high, count=None):
        return (
            self.rng.integers(low, high + 1, count).tolist()
            if count is not None
            else self.between(low, high, 1)[0]
        )

    def extent(self, most):
        """Small and large ones are as likely, and so are aligned and odd ones."""
        extent = max(1, round(max(most, 1) ** self.rng.random() ** 0.6))
        multiple = self.pick([1, 1, 1, 4, 8, 16])
        return extent // multiple * multiple or extent

    def axis(self):
        require(self.x.ndim and self.x.size)
        return self.between(0, self.x.ndim - 1)

    def packing(self, shape):
        return random_packing(self.rng, shape)

    def new_name(self):
        return f"v{len(self.inputs) + len(self.lines)}"

    def input(self, shape, dtype=None, values=None):
        shape, dtype = tuple(int(extent) for extent in shape), np.dtype(dtype or self.dtype)
        require(math.prod(shape) <= 8 * self.elements + 5000 and len(shape) <= MAX_RANK)
        choices = {
            "b": [(0, 1)],
            "u": ["bits", "bits", (0, 9)],
            "i": ["bits", "bits", (-9, 9)],
            "f": [(-9, 9)] * 6
            + [(-999, 999)] * 3
            + ["special" if self.keeps_nan else (-9, 9)] * (0 not in shape),
        }
        values = (0, 1) if dtype.kind == "b" else values or self.pick(choices[dtype.kind])
        name, packing = self.new_name(), str(self.packing(shape))
        options = f", {packing}" * (packing != "row_major(1)")
        self.inputs[name] = f"sample({self.between(0, 999)}, {shape}, {dtype.name!r}, {values!r}{options})"
        self.scope[name] = eval(self.inputs[name], NAMES).array
        return name

    def do(self, line):
        line = re.sub(r"\bx\b", self.latest, line)
        with np.errstate(all="ignore"):
            exec(line, self.scope)
        self.lines.append(line)

    def aside(self, expression):
        """A new variable, which does not become the latest."""
        name = self.new_name()
        self.do(f"{name} = {expression}")
        if not isinstance(value := self.scope[name], tuple):
            require(value.size <= 8 * self.elements + 5000 and value.ndim <= MAX_RANK)
        return name

    def let(self, expression):
        self.latest = self.aside(expression)

    def play(self, move):
        """Makes the move, if need be on smaller numbers, or leaves the program as it was."""
        for prepare in (None, None, Draft.tame, Draft.tame):
            saved = dict(self.inputs), list(self.lines), self.latest
            was_varied = self.is_varied()
            try:
                if prepare:
                    prepare(self)
                move(self)
                # Equal elements would hide the faults before and after them.
                require(self.is_varied() or not was_varied or self.x.size <= 1 or self.chance(0.1))
                return
            except UndefinedError:
                self.inputs, self.lines, self.latest = saved

    def is_varied(self):
        return self.x.size > 1 and bool(np.any(self.x != self.x.flat[0]))

    def tame(self):
        """Small whole numbers that keep some of each element."""
        if self.x.dtype.kind in "iu":
            self.let("ts.remainder(x, 13)")
        if self.x.dtype.kind != "f":
            return
        if not np.all(np.isfinite(self.x)):
            self.let("ts.where(ts.isfinite(x), x, 3)")
        largest = float(abs(self.x).max(initial=0)) or 1
        require(1e-3 < largest < 1e30)
        self.let(f"ts.round(ts.multiply(x, {2.0 ** (4 - math.ceil(math.log2(largest)))}))")

    def case(self):
        """Its results are the latest value, and those that nothing else uses."""
        used = {name for line in self.lines for name in variables_in(line.removeprefix(made_by(line) or ""))}
        loose = [name for name in self.values() if name not in {*used, *self.inputs, self.latest}]
        return Case(self.inputs, self.lines, [*loose, self.latest], self.mode)
