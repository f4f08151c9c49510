"""Random programs over ranks, sizes, types and layouts agree with NumPy, plain and compiled."""

import numpy as np
import pytest

from programs import Program, anything, every_primitive, fused_reduction, fused_scan, movement
from support import assert_same, run, seeds

# Up to 4,096 elements take simpler kernels, and the largest size spans many tiles.
SIZES = [30, 2_000, 9_000, 50_000, 300_000]


@pytest.mark.parametrize(
    "moves",
    [movement, fused_scan, anything, fused_reduction, every_primitive],
    ids=lambda moves: moves.__name__,
)
@pytest.mark.parametrize("seed", seeds(20))
def test_program_agrees_with_numpy(moves, seed):
    program = Program(seed, SIZES[seed % len(SIZES)], moves)
    print(program)
    for mode in ("plain", "compiled"):
        result = run(mode, program, *program.upload())
        assert_same(result, program.value, mode)
        stored = np.frombuffer(result.storage_bytes(), program.value.dtype)
        assert_same(stored, program.packing.store(program.value, 0), f"{mode} storage")
    if seed % 4 == 0:
        assert_same(program(*program.upload(), fused=False), program.value, "one step at a time")
