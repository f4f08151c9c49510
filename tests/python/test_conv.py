"""Convolutions and pools against their definitions."""

import numpy as np
import pytest

import tensel as ts
from references import conv_reference, conv_transpose_reference, pool_reference
from support import assert_same, random_array, run, seeds


def check(mode, shape, weights, dtype, transposed=False, packed=True, seed=0, **options):
    rng = np.random.default_rng(seed)
    x, w = random_array(rng, shape, dtype), random_array(rng, weights, dtype)
    expected = (conv_transpose_reference if transposed else conv_reference)(x, w, **options)
    bias = random_array(rng, expected.shape[1], dtype)
    expected = (expected.T + bias[:, None]).T.astype(dtype)
    stored = [ts.asarray(x), ts.asarray(w)]
    if packed:
        # Channels last, as another convolution leaves them.
        stored = [ts.nn.pack_weights(stored[0]), ts.nn.pack_weights(stored[1], transposed=transposed)]
        ts.eval(*stored)
    function = ts.nn.conv_transpose if transposed else ts.nn.conv
    result = run(mode, lambda *arguments: function(*arguments, **options), *stored, bias)
    assert_same(result, expected, f"{shape}, {weights}, {options}")


@pytest.mark.parametrize("dtype", [ts.float16, ts.float32], ids=str)
@pytest.mark.parametrize(
    ("shape", "weights", "options"),
    [
        ((1, 3, 20, 20), (16, 3, 7, 7), {"stride": 2, "padding": 3}),
        ((2, 16, 9, 9), (24, 16, 3, 3), {"padding": 1}),
        ((1, 512, 3, 3), (16, 512, 3, 3), {"padding": 1}),
        ((1, 24, 14, 14), (40, 24, 1, 1), {"stride": 2}),
        ((1, 16, 12, 12), (16, 1, 3, 3), {"padding": 1, "groups": 16}),
        ((3, 10, 29, 27), (22, 10, 3, 3), {"stride": 2, "padding": 1}),
    ],
    ids=["stem", "dense", "deep", "pointwise", "depthwise", "ragged"],
)
def test_usual_layers(shape, weights, options, dtype):
    check("compiled", shape, weights, dtype, **options)


@pytest.mark.parametrize("seed", seeds(16))
def test_random_convolutions(seed):
    rng = np.random.default_rng(seed)
    axes, transposed = seed % 3 + 1, seed % 4 == 3

    def numbers(low, high, count=axes):
        return rng.integers(low, high + 1, count).tolist()

    groups, channels, outputs = (int(rng.choice(choices)) for choices in ([1, 1, 3], [1, 3, 8], [1, 2, 7, 8]))
    options = {"stride": numbers(1, 3), "padding": numbers(-1, 2, 2 * axes), "dilation": numbers(1, 2)}
    if transposed:
        options["output_padding"] = numbers(0, 1)
    weights = (groups * channels, outputs) if transposed else (groups * outputs, channels)
    check(
        rng.choice(["plain", "compiled"]),
        (*numbers(1, 2, 1), groups * channels, *numbers(7, 10)),
        (*weights, *numbers(1, 3)),
        [ts.float16, ts.float32][rng.integers(2)],
        transposed,
        rng.random() < 0.5,
        seed,
        groups=groups,
        **options,
    )


@pytest.mark.parametrize(
    ("mode", "shape", "weights", "options"),
    [
        ("compiled", (1, 8, 6, 5), (8, 8, 4, 4), {"stride": 2, "padding": 1}),
        ("plain", (2, 3, 4, 2, 3), (3, 2, 6, 2, 3), {"stride": (3, 2, 1), "padding": (2, 0, 1, 1, 0, 0)}),
        ("plain", (1, 2, 5), (2, 3, 4), {"stride": 2, "padding": 1, "output_padding": 1}),
    ],
)
def test_transposed_windows_that_their_strides_divide(mode, shape, weights, options):
    check(mode, shape, weights, ts.float32, transposed=True, **options)


def test_a_long_window_is_not_cut_short():
    ones = ts.asarray(np.ones((1, 2, 200_001), np.float32))
    result = ts.nn.conv(ones, ts.reshape(ones[..., 1:], (2, 1, -1)), groups=2)
    assert_same(result, np.full((1, 2, 2), 200_000, np.float32))


def test_the_bias_is_added_before_float16_rounds():
    x, w = np.full((1, 2, 1), 40000, np.float16), np.ones((1, 2, 1), np.float16)
    assert ts.nn.conv(x, w, np.array([-40000], np.float16)).item() == 40000


def test_no_channels_leave_the_bias():
    result = ts.nn.conv(ts.zeros((1, 0, 3)), ts.zeros((2, 0, 2)), ts.asarray([1.0, 2.0]))
    assert result.tolist() == [[[1, 1], [2, 2]]]


def test_a_residual_block_is_a_kernel_for_each_convolution():
    rng = np.random.default_rng(0)
    x, w = random_array(rng, (1, 8, 24, 24), ts.float32), random_array(rng, (8, 8, 1, 1), ts.float32)
    y, expected, weights = ts.asarray(x), x, ts.asarray(w)
    for _ in range(3):
        y = ts.relu(ts.nn.conv(y, weights) + y)
        expected = np.maximum(conv_reference(expected, w) + expected, 0)
    assert len(ts.explain(y).kernels) == 3
    assert_same(y, expected.astype(np.float32))


@pytest.mark.parametrize("seed", seeds(6))
def test_random_pools(seed):
    rng = np.random.default_rng(seed)
    axes = seed % 3 + 1
    x = random_array(rng, (2, 3, *rng.integers(6, 10, axes)), ts.float32)
    size = rng.integers(2, 4, axes).tolist()
    options = {
        "stride": rng.integers(1, 4, axes).tolist(),
        "padding": rng.integers(0, 2, 2 * axes).tolist(),
        "dilation": rng.integers(1, 3, axes).tolist(),
        "ceil_mode": seed % 2 == 0,
    }
    maxima, means, padded_means = pool_reference(x, size, **options)
    assert_same(ts.nn.max_pool(x, size, **options), maxima)
    np.testing.assert_allclose(ts.nn.avg_pool(x, size, count_padding=False, **options), means, 1e-6)
    np.testing.assert_allclose(ts.nn.avg_pool(x, size, **options), padded_means, 1e-6)


def test_an_overhanging_window_divides_by_what_it_covers():
    assert ts.nn.avg_pool([[[1.0, 2, 3, 4, 5]]], 2, ceil_mode=True).tolist() == [[[1.5, 3.5, 5]]]


def test_padding_never_wins_a_max_pool():
    x = np.array([[[-128, -5]]], np.int8)
    assert ts.nn.max_pool(x, 2, stride=1, padding=1).tolist() == [[[-128, -5, -5]]]


def test_a_float16_pool_sums_in_float32():
    assert ts.nn.avg_pool(np.full((1, 1, 2, 2), 60000, np.float16), 2).item() == 60000


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, w: ts.nn.conv(x[0, 0], w), r"conv: shape \[5, 5\] is not \[batch"),
        (lambda x, w: ts.nn.conv(x, w[0]), "do not have the rank"),
        (lambda x, w: ts.nn.conv(x[:, :3], w), "has 3 channels, but weights .* take 4"),
        (lambda x, w: ts.nn.conv(x, w, groups=4), "do not divide into 4 groups"),
        (lambda x, w: ts.nn.conv(x, w, groups=0), "do not divide into 0 groups"),
        (lambda x, w: ts.nn.conv(x, w, ts.zeros(5)), r"bias has shape \[5\], but there are 6"),
        (lambda x, w: ts.nn.conv(x, w, stride=0), r"stride \[0\] must be from 1"),
        (lambda x, w: ts.nn.conv(x, w, padding=(1, 1, 1)), "does not suit 2 spatial axes"),
        (lambda x, w: ts.nn.conv(x, w, dilation=3), "spans 7 does not fit an axis of 5"),
        (lambda x, w: ts.nn.conv(x, w, padding=2**30), "past the limit"),
        (lambda x, w: ts.nn.conv_transpose(x, w), "conv_transpose: .* has 4 channels"),
        (lambda x, w: ts.nn.max_pool(x, 6), "max_pool: a window that spans 6"),
        (lambda x, w: ts.nn.avg_pool(x, 2, padding=-1), r"avg_pool: padding \[-1\] is negative"),
    ],
)
def test_errors_name_their_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(ts.zeros((1, 4, 5, 5)), ts.zeros((6, 4, 3, 3)))
