"""Attention against its definition in float64."""

import numpy as np
import pytest

import tensel as ts
from references import attention_reference
from support import assert_same, needs_float64, run, seeds

TOLERANCE = {ts.float16: 3e-3, ts.float32: 1e-5, ts.float64: 1e-12}


def check(mode, shapes, dtype, mask=None, seed=0, **options):
    rng = np.random.default_rng(seed)
    arrays = [rng.standard_normal(shape).astype(dtype) for shape in shapes] + ([] if mask is None else [mask])
    result = run(mode, lambda *tensors: ts.nn.attention(*tensors, **options), *arrays)
    assert result.dtype == dtype
    np.testing.assert_allclose(
        result, attention_reference(*arrays, **options), 0, TOLERANCE[dtype], err_msg=f"{shapes}"
    )


@pytest.mark.parametrize("seed", seeds(6))
def test_random_sizes_and_masks(seed):
    rng = np.random.default_rng(seed)
    queries, keys = rng.integers(1, 150, 2)
    width, outputs = rng.choice([3, 8, 20, 32, 64], 2)
    dtype = [ts.float16, ts.float32][seed % 2]
    masks = [None, rng.random((queries, keys)) < 0.3, rng.standard_normal((2, 1, 1, keys)).astype(dtype)]
    shapes = [(2, 2, queries, width), (2, keys, width), (2, 1, keys, outputs)]
    check(rng.choice(["plain", "compiled"]), shapes, dtype, masks[seed % 3], seed, causal=seed % 5 < 2)


@pytest.mark.parametrize("width", [128, 130])
def test_wide_heads(width):
    mask = np.arange(20) < np.arange(9)[:, None]
    check("compiled", [(9, width), (20, width), (20, width)], ts.float32, mask, causal=True, scale=0.1)


@needs_float64
def test_float64_stays_float64():
    check("plain", [(3, 4), (5, 4), (5, 2)], ts.float64)


def test_large_scores_do_not_overflow():
    keys = np.linspace(-30000, 30000, 200, dtype=np.float16)[:, None]
    values = np.arange(200, dtype=np.float16)[:, None]
    assert ts.nn.attention(np.array([[100], [-100]], np.float16), keys, values).tolist() == [[199], [0]]


def test_a_nan_reaches_only_the_queries_that_see_it():
    key = np.array([[0], [np.nan], [0]], np.float32)
    result = ts.nn.attention(ts.ones((3, 1)), key, ts.ones((3, 1)), causal=True)
    assert_same(result, np.array([[1], [np.nan], [np.nan]], np.float32))


def test_many_keys_are_not_cut_short():
    for keys in (30_000, 200_000):
        values = (np.arange(keys) >= keys // 2).astype(np.float32)[:, None]
        result = ts.nn.attention(ts.zeros((3, 1)), np.zeros_like(values), values)
        np.testing.assert_allclose(result, np.full((3, 1), 0.5), 1e-4)


def test_no_keys_give_zeros():
    assert ts.nn.attention(ts.ones((1, 4)), ts.ones((0, 4)), ts.ones((0, 2))).tolist() == [[0, 0]]


def test_errors_name_their_cause():
    x = ts.zeros((5, 4))
    with pytest.raises(ValueError, match=r"attention: shapes \[5, 4\], \[5, 4\] and \[3, 4\] are not"):
        ts.nn.attention(x, x, x[:3])
    with pytest.raises(ValueError, match=r"mask of shape \[2, 5, 5\] does not broadcast"):
        ts.nn.attention(x, x, x, ts.zeros((2, 5, 5)))
    with pytest.raises(TypeError, match="the mask is int32"):
        ts.nn.attention(x, x, x, ts.zeros((5, 5), ts.int32))
