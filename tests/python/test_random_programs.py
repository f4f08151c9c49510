"""Random programs over every primitive, type and layout agree with NumPy. fuzz.py runs many more."""

import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

import tensel as ts
from fuzz import kind_of, verdict
from fuzzing.case import NAMES, Case
from fuzzing.shrink import shrink
from fuzzing.worker import LostWorkerError, Worker
from programs import random_case
from support import seeds


@pytest.mark.parametrize("seed", seeds(120))
def test_program_agrees_with_numpy(seed):
    case = random_case(seed)
    print(case.as_test(f"seed_{seed}"))
    case.run()


CASE = Case(
    {"v0": "sample(1, (40, 30), 'float32', (-9, 9), pack4(0, 16))"},
    ["v1 = ts.flip(v0, 0)", "v2 = ts.tanh(v1)", "v3 = ts.roll(v2, 1, axis=1)", "v4 = ts.negative(v3)"],
    ["v4"],
    "plain",
)


def spoil(monkeypatch, name):
    """Makes the operation's first element slightly wrong."""
    right = getattr(ts, name)

    def wrong(*arguments, **options):
        result = right(*arguments, **options)
        result[0, 0] += 2**-12
        return result

    monkeypatch.setattr(ts, name, wrong)


@pytest.mark.once
@pytest.mark.parametrize("mode", ["plain", "compiled", "stepwise"])
@pytest.mark.parametrize("name", ["roll", "tanh"])
def test_one_wrong_element_is_caught(monkeypatch, mode, name):
    spoil(monkeypatch, name)
    assert "Mismatched elements: 1 / 1200" in verdict(replace(CASE, mode=mode))


@pytest.mark.once
def test_a_failure_shrinks_to_a_test_that_fails_until_the_fault_is_gone(monkeypatch):
    spoil(monkeypatch, "roll")
    small = shrink(CASE, lambda case: kind_of(verdict(case)) == "wrong", float("inf"))
    assert small.lines == ["v3 = ts.roll(v2, 1, axis=1)"]
    assert "(2, 2)" in small.inputs["v2"]
    scope = dict(NAMES)
    exec(small.as_test("small"), scope)
    with pytest.raises(AssertionError):
        scope["test_small"]()
    monkeypatch.undo()
    scope["test_small"]()


@pytest.mark.once
def test_a_worker_is_replaced_after_a_crash_and_after_a_hang():
    worker = Worker()
    with pytest.raises(LostWorkerError, match="crash: exit status 3"):
        worker.call(600, os._exit, 3)
    with pytest.raises(LostWorkerError, match="hang"):
        worker.call(0.1, time.sleep, 600)
    assert worker.call(600, abs, -2) == 2
    worker.stop()


@pytest.mark.once
def test_the_command_counts_its_programs():
    options = ["--seeds", "1", "3", "--processes", "2", "--seconds", "600", "--mode", "compiled"]
    output = subprocess.check_output([sys.executable, Path(__file__).parent / "fuzz.py", *options], text=True)
    assert "2 programs (2 compiled)" in output
    assert "0 failed" in output
