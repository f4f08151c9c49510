"""Numbers that note what an exported function does with its sizes, so that no branch on one is missed."""

import numbers
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

# As in SizeStep::Kind.
GIVEN, ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER, LESS, EQUAL, ESCAPE = range(9)
FOLLOWED = {"add": ADD, "sub": SUBTRACT, "mul": MULTIPLY, "floordiv": DIVIDE, "mod": REMAINDER}
# Leaves room for a product with an extent in 64 bits.
LARGEST = 2**36

Step = tuple[int, int, int, int]
Reads = frozenset[int]


class Log:
    """Of one call. A read is the position of the step at which a tensor gave a size."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.decisions: dict[int, Reads] = {}
        self.escaped: set[int] = set()
        self.is_watching = True

    def add(self, kind: int, a: int, b: int, value: int) -> int:
        self.steps.append((kind, a, b, value))
        return len(self.steps) - 1

    def read(self, value: int) -> Extent:
        position = self.add(GIVEN, 0, 0, value)
        return Extent.of(value, self, frozenset([position]), position)

    def escape(self, reads: Reads) -> None:
        if self.is_watching:
            self.escaped |= reads

    def finish(self) -> list[Step]:
        """The steps that matter. Escaped sizes are all tried, so decisions by them alone need no proof."""
        needed = self.escaped | {at for at, reads in self.decisions.items() if not reads <= self.escaped}
        for at, (kind, a, b, _) in reversed(list(enumerate(self.steps))):
            if at in needed and kind != GIVEN:
                needed |= {a, b}
        moved = {at: i for i, at in enumerate(sorted(needed))}
        kept = [self.steps[at] for at in moved]
        steps = [(kind, moved.get(a, 0), moved.get(b, 0), value) for kind, a, b, value in kept]
        return steps + [(ESCAPE, moved[at], 0, 0) for at in sorted(self.escaped)]


class Watched:
    log: Log
    reads: Reads

    def __reduce__(self) -> tuple[type, tuple[float]]:
        self.log.escape(self.reads)
        return type(plain(self)), (plain(self),)

    def __deepcopy__(self, memo: object) -> Watched:
        return self


class Extent(Watched, int):
    """An integer made of sizes. Its arithmetic and comparisons become steps."""

    position: int

    @staticmethod
    def of(value: int, log: Log, reads: Reads, position: int) -> Extent:
        extent = Extent(value)
        extent.log, extent.reads, extent.position = log, reads, position
        return extent

    def __bool__(self) -> bool:
        return self != 0

    def __pos__(self) -> int:
        return self

    def __neg__(self) -> int:
        return 0 - self

    def __abs__(self) -> int:
        return -self if self < 0 else self


class Real(Watched, float):
    """A float made of sizes. Operations may have it; any look at its value is an escape."""


def plain(value: Any) -> Any:
    if isinstance(value, Extent):
        return int.__int__(value)
    return float.__float__(value) if isinstance(value, Real) else value


def apply(name: str, log: Log, left: Any, right: Any) -> Any:
    """A binary operator, with at least one operand of `log`."""
    own = [value for value in (left, right) if isinstance(value, Watched) and value.log is log]
    reads = frozenset[int]().union(*(value.reads for value in own))
    a, b = plain(left), plain(right)
    if not all(isinstance(value, numbers.Number | np.ndarray | np.generic) for value in (a, b)):
        return NotImplemented
    result = divmod(a, b) if name == "divmod" else getattr(operator, f"__{name}__")(a, b)
    if not log.is_watching:
        return result
    if type(result) is float:
        real = Real(result)
        real.log, real.reads = log, reads
        return real

    def position(value: Any) -> int:
        is_own = isinstance(value, Extent) and value.log is log
        return int(value.position) if is_own else log.add(GIVEN, 0, 0, int(plain(value)))

    if all(isinstance(value, int) and abs(value) <= LARGEST for value in (a, b)):
        if name in ("eq", "ne", "lt", "ge", "gt", "le"):
            first, second = (right, left) if name in ("gt", "le") else (left, right)
            holds = result != (name in ("ne", "ge", "le"))
            kind = EQUAL if name in ("eq", "ne") else LESS
            log.decisions[log.add(kind, position(first), position(second), int(holds))] = reads
            return result
        if name == "divmod":
            return left // right, left % right
        if name in ("lshift", "rshift") and right is b:
            return left * 2**b if name == "lshift" else left // 2**b
        if name == "pow" and right is b and b == 2:
            return left * left
        if name in FOLLOWED and abs(result) <= LARGEST and (b > 0 or FOLLOWED[name] < DIVIDE):
            return Extent.of(result, log, reads, log.add(FOLLOWED[name], position(left), position(right), 0))
    log.escape(reads)
    return result


def binary(name: str, reflected: bool) -> Callable[..., Any]:
    def method(self: Watched, other: Any) -> Any:
        # A cache may have kept a number of an earlier call.
        log = other.log if isinstance(other, Watched) and not self.log.is_watching else self.log
        return apply(name, log, other, self) if reflected else apply(name, log, self, other)

    return method


def escaping(name: str) -> Callable[..., Any]:
    def method(self: Watched, *arguments: Any, **options: Any) -> Any:
        # einops hashes shapes only for its cache. On a miss it calculates with them in the open.
        if name == "__hash__" and sys._getframe(1).f_globals.get("__name__") == "einops.einops":
            return id(self)
        self.log.escape(self.reads)
        return getattr(plain(self), name)(*arguments, **options)

    return method


ARITHMETIC = [*FOLLOWED, "truediv", "pow", "divmod"]
CONVERSIONS = ["__hash__", "__int__", "__float__", "__round__", "__floor__", "__ceil__", "__trunc__"]
for cls, operators, others in (
    (
        Extent,
        ["lshift", "rshift", "and", "or", "xor"],
        ["__index__", "__invert__", "bit_length", "bit_count"],
    ),
    (Real, [], ["__bool__", "__abs__", "__neg__", "__pos__", "is_integer"]),
):
    for word in ARITHMETIC + operators:
        setattr(cls, f"__{word}__", binary(word, False))
        setattr(cls, f"__r{word}__", binary(word, True))
    for word in ("eq", "ne", "lt", "le", "gt", "ge"):
        setattr(cls, f"__{word}__", binary(word, False))
    for word in [*CONVERSIONS, "as_integer_ratio", *others]:
        setattr(cls, word, escaping(word))
