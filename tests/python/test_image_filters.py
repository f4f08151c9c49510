"""Gaussian blurs and other filters against SciPy."""

import numpy as np
import pytest
from scipy import ndimage, special

import packing
import tensel as ts
from images import EDGES, PIXELS, TYPES, assert_mixed, random_image
from support import assert_same, both_modes, run, seeds

# Past this sigma, the Gaussian is not cut off.
WIDEST_CUT = 6.125


def gaussian(sigmas, edge="clamp"):
    sigmas = np.broadcast_to(sigmas, 2)
    radii = [int((4 if sigma < WIDEST_CUT else 7) * sigma + 0.5) for sigma in sigmas]
    return lambda plane: ndimage.gaussian_filter(plane, sigmas, mode=EDGES[edge], radius=radii)


def correlation(weights, edge="clamp"):
    """By padding, since SciPy's own edges go wrong for a window much larger than the image."""
    pads = [(size // 2, size - 1 - size // 2) for size in weights.shape]
    inside = tuple(slice(before, -after or None) for before, after in pads)
    mode = "edge" if edge == "clamp" else edge
    return lambda plane: ndimage.correlate(np.pad(plane, pads, mode), weights, mode="constant")[inside]


def random_case(seed):
    """An image in a random layout, with an edge rule. Most are wide enough for tiles."""
    rng = np.random.default_rng(seed)
    channels, alpha = PIXELS[seed % 6]
    height, width = (
        int(90 ** rng.random() ** 0.5),
        int(rng.choice([rng.integers(1, 40), *rng.integers(64, 700, 3)])),
    )
    image = random_image(rng, (*[(), (2,)][rng.integers(2)], height, width, channels), TYPES[rng.integers(4)])
    edge = list(EDGES)[seed % 5]
    layout = packing.random_packing(rng, image.shape)
    print(image.dtype, image.shape, alpha, edge, layout)
    return rng, image, layout.upload(image) if rng.integers(3) == 0 else ts.asarray(image), alpha, edge


def random_weights(rng, shape, signed):
    weights = rng.random(shape) - 0.3 * signed
    return (weights / abs(weights).sum()).astype(np.float32).astype(np.float64)


@pytest.mark.parametrize("seed", seeds(6))
def test_narrow_gaussians_agree_with_scipy(seed):
    rng, image, x, alpha, edge = random_case(seed)
    sigmas = tuple(rng.choice([0, 0.3, 0.8, 1.4, rng.uniform(0, 6.1 if seed > 5 else 2)], 2))
    result = run(
        ["plain", "compiled"][seed % 2], lambda x: ts.image.gaussian_blur(x, sigmas, alpha, edge=edge), x
    )
    assert result.dtype == image.dtype
    assert_mixed(result, image, gaussian(sigmas, edge), alpha)


@pytest.mark.parametrize("seed", seeds(5))
def test_wide_gaussians_agree_with_scipy(seed):
    rng, image, x, alpha, edge = random_case(seed + 1)
    wide = WIDEST_CUT * 60 ** rng.random() ** 2
    sigmas = [(wide, wide), (wide, wide), (0.5, wide), (wide, 0.5), (7, wide)][rng.integers(5)]
    print(sigmas)
    result = run(
        ["plain", "compiled"][seed % 2], lambda x: ts.image.gaussian_blur(x, sigmas, alpha, edge=edge), x
    )
    assert_mixed(result, image, gaussian(sigmas, edge), alpha, 1e-5)


def test_a_wide_gaussian_is_near_scipys_default_at_a_sharp_corner():
    image = np.zeros((100, 130, 1), np.float32)
    image[50:, 60:] = 1
    result = ts.image.gaussian_blur(image, 10)
    assert_mixed(
        result, image, lambda plane: ndimage.gaussian_filter(plane, 10, mode="nearest"), error=1.4e-4
    )


@pytest.mark.parametrize("sigma", [1e4, 1e300])
def test_a_huge_sigma_leaves_the_limit(sigma):
    image = np.random.default_rng(0).random((20, 30), np.float32)
    for edge in ("wrap", "symmetric"):
        np.testing.assert_allclose(ts.image.gaussian_blur(image, sigma, edge=edge), image.mean(), atol=1e-5)
    expected = image.astype(np.float64)
    for _ in "hw":
        cuts = np.array([-np.inf, *np.arange(len(expected) - 1) + 0.5, np.inf])
        expected = (np.diff(special.ndtr((cuts - np.arange(len(expected))[:, None]) / sigma)) @ expected).T
    result = ts.image.gaussian_blur(image, sigma)
    assert ts.explain(result).temporary_bytes < 20_000
    np.testing.assert_allclose(result, expected, atol=1e-5)


@pytest.mark.parametrize("seed", seeds(4))
def test_separable_filters_agree_with_scipy(seed):
    rng, image, x, alpha, edge = random_case(seed + 2)
    down, across = (random_weights(rng, rng.choice([1, 2, 5, 8, 50, 131]), not alpha) for _ in "hw")
    print(len(down), len(across))
    dtype = rng.choice([image.dtype, ts.float32])
    result = ts.image.separable_filter(x, down, across, alpha, edge=edge, dtype=dtype)
    first, second = correlation(down[:, None], edge), correlation(across[None], edge)
    assert result.dtype == dtype
    assert_mixed(result, image, lambda plane: second(first(plane)), alpha)


@pytest.mark.parametrize("seed", seeds(4))
def test_general_filters_agree_with_scipy(seed):
    rng, image, x, alpha, edge = random_case(seed + 3)
    weights = random_weights(
        rng, rng.permutation([rng.choice([1, 3, 4, 7]), rng.choice([2, 3, 5, 60])]), not alpha
    )
    print(weights.shape)
    result = run(
        ["plain", "compiled"][seed % 2],
        lambda x, w: ts.image.filter(x, w, alpha, edge=edge),
        x,
        weights.astype(np.float32),
    )
    assert_mixed(result, image, correlation(weights, edge), alpha)


def test_integer_results_saturate():
    row = np.array([[0, 100, 200]], np.uint8)
    assert_same(ts.image.filter(row, [[1e9]]), np.array([[0, 255, 255]], np.uint8))
    assert_same(ts.image.filter(row, [[-1e9]]), np.zeros((1, 3), np.uint8))


def test_invisible_colours_do_not_bleed():
    row = np.array([[[255, 0, 0, 0], [255] * 4, [255, 0, 0, 0]]], np.uint8)
    assert ts.image.gaussian_blur(row, 1.0).tolist()[0][1] == [255, 255, 255, 102]
    assert not np.asarray(ts.image.gaussian_blur(row * np.uint8([1, 1, 1, 0]), 1.0)).any()


@pytest.mark.parametrize("taps", [5, 61])
def test_a_nan_affects_only_its_windows(taps):
    image = np.ones((90, 300), np.float32)
    image[43, 100] = np.nan
    expected = np.ones_like(image)
    expected[43 - taps // 2 : 44 + taps // 2, 100 - taps // 2 : 101 + taps // 2] = np.nan
    weights = np.full(taps, 1 / taps)
    np.testing.assert_allclose(ts.image.separable_filter(image, weights, weights), expected, 1e-5)


def test_a_window_of_200000_ones_is_summed_whole():
    assert ts.image.filter(ts.ones((1, 2)), ts.ones((400, 500))).tolist() == [[200_000, 200_000]]


@both_modes
def test_views_and_arithmetic_fuse_around_a_gaussian(mode):
    planes = np.random.default_rng(0).integers(0, 256, (3, 80, 41), np.uint8)

    def sharpen(x):
        picture = ts.permute_dims(x, (2, 1, 0))[::-1].astype(ts.float32) / 255
        return picture * 2 - ts.image.gaussian_blur(picture, 0.6)

    picture = (planes.transpose(2, 1, 0)[::-1] / 255).astype(np.float32)
    assert_mixed(run(mode, sharpen, planes), picture, lambda plane: plane * 2 - gaussian(0.6)(plane))
    assert len(ts.explain(sharpen(ts.asarray(planes))).kernels) <= 2


@pytest.mark.parametrize("edge", EDGES)
def test_sobel_agrees_with_scipy(edge):
    image = np.random.default_rng(0).integers(0, 256, (9, 12), np.uint8)
    for axis in (0, 1):
        expected = ndimage.sobel(image.astype(np.float32), axis, mode=EDGES[edge])
        assert_same(ts.image.sobel(image, axis, edge=edge), expected)


def test_a_gradients_magnitude_is_one_kernel():
    x = ts.asarray(np.ones((40, 50), np.float32))
    assert len(ts.explain(ts.hypot(ts.image.sobel(x, 0), ts.image.sobel(x, 1))).kernels) == 1


def test_summed_area_tables_are_exact_past_32_bits():
    image = np.random.default_rng(0).integers(60_000, 65_536, (2, 300, 260, 1), np.uint16)
    assert_same(ts.image.summed_area_table(image), image.cumsum(1).cumsum(2))
    assert ts.image.summed_area_table(ts.ones((3, 1000), ts.float16)).tolist()[-1][-1] == 3000


def test_empty_images_stay_empty():
    empty = np.zeros((0, 5, 3), np.float32)
    for result in (ts.image.gaussian_blur(empty, 9), ts.image.filter(empty, [[1]]), ts.image.sobel(empty, 0)):
        assert_same(result, empty)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda x: ts.image.gaussian_blur(x, -1), ValueError, "sigma is -1"),
        (lambda x: ts.image.gaussian_blur(x, (1, np.nan)), ValueError, "sigma is nan"),
        (
            lambda x: ts.image.gaussian_blur(x, 1, edge="mirror"),
            ValueError,
            "'mirror' is not one of constant",
        ),
        (lambda x: ts.image.gaussian_blur(x[..., :2], 1), ValueError, "say whether"),
        (lambda x: ts.image.gaussian_blur(x, 1, alpha=True), ValueError, "2 or 4 channels"),
        (lambda x: ts.image.gaussian_blur(x.astype(ts.int32), 1), TypeError, "the image is int32"),
        (lambda x: ts.image.gaussian_blur(x, 1, dtype=ts.int8), TypeError, "the result is int8"),
        (lambda x: ts.image.filter(x, [1, 2]), ValueError, "must be a matrix"),
        (lambda x: ts.image.filter(x, ts.ones((600, 600))), ValueError, "past the limit of 262144"),
        (lambda x: ts.image.separable_filter(x, [], [1]), ValueError, "not empty"),
        (lambda x: ts.image.sobel(x, 2), ValueError, "the axis is 2"),
    ],
)
def test_bad_arguments_are_named(call, error, cause):
    with pytest.raises(error, match=cause):
        call(ts.ones((4, 5, 3)))
