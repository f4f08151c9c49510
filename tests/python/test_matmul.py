"""Matrix products against NumPy."""

import os

import numpy as np
import pytest

import tensel as ts
from support import DTYPES, assert_same, both_modes, random_array, run, seeds


def exact_product(a, b):
    """Small whole floats have exact sums, which round once."""
    dtype = np.result_type(a, b)
    return np.asarray((a.astype(float) @ b.astype(float)).astype(dtype) if dtype.kind == "f" else a @ b)


def check(mode, left, right, dtype, seed=0):
    rng = np.random.default_rng(seed)
    a, b = random_array(rng, left, dtype), random_array(rng, right, dtype)
    assert_same(run(mode, ts.matmul, a, b), exact_product(a, b), f"{left} @ {right}")


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_type_multiplies_as_in_numpy(dtype):
    check("plain", (2, 3), (3, 2), dtype)
    check("compiled", (9, 37), (37, 10), dtype)


def test_bool_is_true_only_where_a_term_is():
    a = np.eye(40, dtype=bool)
    assert_same(ts.asarray(a) @ a[::-1], a[::-1])


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((70,), (70,)),
        ((5,), (2, 5, 3)),
        ((2, 3, 40), (40,)),
        ((2, 1, 7, 36), (3, 36, 9)),
        ((3, 2, 7, 36), (3, 1, 36, 9)),
        ((50, 3, 3), (50, 3, 3)),
        ((0, 4), (4, 3)),
        ((2, 0), (0, 3)),
    ],
)
def test_vectors_batches_and_empty_matrices(left, right):
    check("plain", left, right, ts.float32)


@pytest.mark.parametrize("seed", seeds(10))
def test_random_sizes_in_either_orientation(seed):
    rng = np.random.default_rng(seed)
    dtype = [ts.float16, ts.float32][seed % 2]
    m, n, k = (int(rng.integers(1, 20) * rng.choice([1, 2, 8, 8, 16])) for _ in range(3))
    a, b = random_array(rng, (m, k), dtype), random_array(rng, (k, n), dtype)
    turned = rng.random(3) < 0.5

    def turn(x, i):
        return ts.permute_dims(x, (1, 0)) if turned[i] else x

    stored = [x.T.copy() if turned[i] else x for i, x in enumerate((a, b))]
    result = run(rng.choice(["plain", "compiled"]), lambda x, y: turn(turn(x, 0) @ turn(y, 1), 2), *stored)
    expected = exact_product(a, b)
    assert_same(result, expected.T if turned[2] else expected, f"{m}x{k}x{n}, {turned}")


@pytest.mark.parametrize("dtype", [ts.float16, ts.float32], ids=str)
def test_a_product_that_fills_many_tiles(dtype):
    check("compiled", (520, 72), (72, 512), dtype)


@pytest.mark.parametrize(
    ("mode", "left", "right", "dtype"),
    [
        ("plain", (3, 127, 33), (33, 101), ts.float32),
        ("compiled", (2, 1, 70, 50), (3, 50, 57), ts.int8),
        ("compiled", (1501, 17), (17, 403), ts.float16),
    ],
)
def test_a_million_terms_in_ragged_rows_and_columns(mode, left, right, dtype):
    check(mode, left, right, dtype)


@both_modes
def test_a_long_product_is_not_cut_short(mode):
    ones = np.ones((2, 200_000), np.float32)
    assert_same(run(mode, ts.matmul, ones, ones.T.copy()), np.full((2, 2), 200_000, np.float32))


def test_float16_accumulates_in_float32():
    a = np.array([[60000] * 32 + [1] * 4096 + [-60000] * 32] * 3, np.float16)
    assert_same(ts.asarray(a) @ np.ones((a.shape[1], 3), np.float16), np.full((3, 3), 4096, np.float16))


def test_float32_keeps_all_its_bits():
    a = np.random.default_rng(0).standard_normal((48, 48), np.float32)
    assert_same(ts.asarray(a) @ np.eye(48, dtype=np.float32), a)


@pytest.mark.parametrize("dtype", [ts.float16, ts.float32], ids=str)
def test_a_nan_stays_in_its_row_and_column(dtype):
    a, b = np.ones((19, 35), dtype), np.ones((35, 11), dtype)
    a[0, 0] = b[0, 0] = np.nan
    assert_same(ts.asarray(a) @ b, a @ b)


def test_padding_of_a_layout_stays_out_of_the_sums():
    x = ts.to_layout(1 / (1 + ts.exp(ts.zeros((129, 129)))), ts.Layout.texel2x2())
    ts.eval(x)
    assert_same(x @ x, np.full((129, 129), 32.25, np.float32))


def test_types_promote_and_arrays_work_on_either_side():
    a, b = np.array([[1, -2]], np.int8), np.array([[200], [3]], np.uint8)
    assert_same(a @ ts.asarray(b), a @ b)


def test_the_work_that_follows_shares_the_kernel():
    a, b = (ts.asarray(np.ones((64, 64), np.float32)) for _ in range(2))
    result = ts.relu(a @ b - a)
    assert len(ts.explain(result).kernels) == 1
    assert_same(result, np.full((64, 64), 63, np.float32))


@pytest.mark.skipif("TENSEL_TEST_MATRICES" not in os.environ, reason="the device may lack matrix units")
def test_float16_uses_cooperative_matrices():
    a = ts.asarray(np.ones((64, 64), np.float16))
    assert "matrix_multiply_add" in ts.explain(a @ a).kernels[0].source("ir")


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        ((2, 3), (4, 5), r"matmul: shapes \[2, 3\] and \[4, 5\] do not match"),
        ((), (3,), "scalar"),
        ((2, 1, 1), (3, 1, 1), r"matmul.*\[2\].*\[3\]"),
    ],
)
def test_shapes_that_do_not_match_are_named(left, right, message):
    with pytest.raises(ValueError, match=message):
        ts.matmul(ts.zeros(left), ts.zeros(right))
