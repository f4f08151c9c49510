"""Makes a failing case smaller while it fails in the same way."""

import re
import time
from dataclasses import replace

import numpy as np

from fuzzing.case import NAMES, made_by, variables_in
from fuzzing.compare import in_numpy


def rewritten(case, pattern, text):
    def rewrite(line):
        return re.sub(pattern, text, line)

    inputs = {name: rewrite(call) for name, call in case.inputs.items()}
    return replace(
        case, inputs=inputs, lines=list(map(rewrite, case.lines)), results=list(map(rewrite, case.results))
    )


def values_of(case):
    scope = (
        NAMES | {name: eval(call, NAMES).array for name, call in case.inputs.items()} | {"ts": in_numpy([])}
    )
    with np.errstate(all="ignore"):
        exec("\n".join(case.lines), scope)
    return scope


def like(value):
    """A sample of the value's type, shape and range."""
    finite = np.clip(value[np.isfinite(value)].astype(float), -(2**31), 2**31)
    low, high = int(finite.min(initial=0)), int(finite.max(initial=1))
    return f"sample(0, {value.shape}, {value.dtype.name!r}, {(low, high)})"


def without(case, line):
    return replace(case, lines=[other for other in case.lines if other != line])


def shorter(case):
    values = values_of(case)
    arrays = [line for line in case.lines if isinstance(values.get(made_by(line)), np.ndarray)]
    yield from (replace(case, results=[made_by(line)]) for line in arrays)
    for result in case.results[: len(case.results) * (len(case.results) > 1)]:
        yield replace(case, results=[other for other in case.results if other != result])
    for line in reversed(arrays):
        yield replace(without(case, line), inputs=case.inputs | {made_by(line): like(values[made_by(line)])})
    for line in reversed(case.lines):
        if not made_by(line):
            yield without(case, line)
            continue
        for operand in variables_in(line)[1:]:
            yield rewritten(without(case, line), rf"\b{made_by(line)}\b", operand)


def plainer(case):
    yield replace(case, mode="plain")
    for name, call in case.inputs.items():
        yield replace(case, inputs=case.inputs | {name: re.sub(r", \w+\([^()]*\)\)$", ")", call)})
    for option in dict.fromkeys(re.findall(r", \w+=True", "\n".join(case.lines))):
        yield rewritten(case, option, "")


def smaller(case):
    """A number changes wherever it stands, which keeps shapes that must agree in step."""
    shapes = " ".join(re.match(r"sample\(\d+, (\(.*?\))", call)[1] for call in case.inputs.values())
    for number in sorted({int(text) for text in re.findall(r"\d+", shapes)} - {0, 1, 2}, reverse=True):
        for less in dict.fromkeys([2, number // 8 + 2, number // 2 + 1]):
            yield rewritten(case, rf"(?<![\w.]){number}(?![\w.])", str(less))


def shrink(case, still_fails, seconds):
    """`still_fails` must reject a case that has no answer in NumPy."""
    deadline, tried = time.monotonic() + seconds, {str(case)}
    case = case.pruned()
    while True:
        candidates = (candidate.pruned() for kind in (shorter, plainer, smaller) for candidate in kind(case))
        for candidate in candidates:
            if time.monotonic() > deadline:
                return case
            if candidate != case and str(candidate) not in tried:
                tried.add(str(candidate))
                if still_fails(candidate):
                    case = candidate
                    break
        else:
            return case
