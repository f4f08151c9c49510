"""Exported WGSL gives NumPy's results through wgpu, below and above the size where workgroups take over."""

import sys
from pathlib import Path

import numpy as np
import pytest

import tensel as ts
from support import assert_same, random_array

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
from groups.wgsl import Program

pytest.importorskip("wgpu")
pytestmark = pytest.mark.once

FUNCTIONS = {
    "sum": lambda xp, x, axis: xp.sum(x * 2, axis=axis) + 1,
    "argmax": lambda xp, x, axis: xp.argmax(x, axis=axis, keepdims=True),
    "scan": lambda xp, x, axis: xp.cumsum(xp.flip(x, axis), axis).T,
}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(("shape", "axis"), [((131, 203), 0), ((6, 50, 70), 2), ((3, 700_001), 1)], ids=str)
def test_results_are_numpys(name, shape, axis):
    a = random_array(np.random.default_rng(0), shape, ts.float32)
    expected = FUNCTIONS[name](np, a, axis)
    program = Program(lambda x: FUNCTIONS[name](ts, x, axis), [ts.asarray(a)])
    assert_same(program.result(expected).reshape(expected.shape), expected)
