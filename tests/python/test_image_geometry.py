"""Resizing against Pillow, and affine warps against SciPy."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import tensel as ts
from images import EDGES, PIXELS, TYPES, assert_mixed, random_image
from support import assert_same, iota, run, seeds

METHODS = ["bilinear", "bicubic", "lanczos"]


def by_pillow(size, method):
    """In float32, since Pillow rounds and clips 8-bit pixels between its two passes."""
    resampling = Image.Resampling[method.upper()]
    return lambda plane: np.asarray(
        Image.fromarray(plane.astype(np.float32)).resize(size[::-1], resampling), float
    )


def by_scipy(matrix, size, order, edge):
    return lambda plane: ndimage.affine_transform(
        plane, matrix, output_shape=size, order=order, mode=EDGES[edge]
    )


@pytest.mark.parametrize("seed", seeds(9))
def test_resize_agrees_with_pillow(seed):
    rng = np.random.default_rng(seed)
    channels, alpha = PIXELS[seed % 6]
    shape = (int(120 ** rng.random() ** 0.4), int(800 ** rng.random() ** 0.25))
    image = random_image(rng, (*[(), (2,)][rng.integers(2)], *shape, channels), TYPES[rng.integers(4)])
    zoom = np.exp(rng.uniform(-2.5, 1.5) + rng.choice([0, 0, 2]) * rng.uniform(-1, 1, 2))
    size = tuple(int(n) for n in np.ceil(zoom * shape).clip(1, 1500))
    method = METHODS[seed % 3]
    print(image.dtype, image.shape, size, alpha, method)
    result = run(
        ["plain", "compiled"][seed % 2], lambda x: ts.image.resize(x, size, method, alpha=alpha), image
    )
    assert result.dtype == image.dtype
    assert_mixed(result, image, by_pillow(size, method), alpha)


def test_8_bit_results_are_within_a_level_of_pillows():
    image = random_image(np.random.default_rng(0), (50, 70, 3), ts.uint8)
    expected = np.asarray(Image.fromarray(image).resize((33, 21), Image.Resampling.BILINEAR))
    assert abs(np.asarray(ts.image.resize(image, (21, 33))).astype(int) - expected).max() <= 1


@pytest.mark.parametrize("size", [(13, 31), (100, 333)])
def test_without_antialiasing_it_interpolates_as_scipy_does(size):
    image = random_image(np.random.default_rng(0), (45, 150, 3), ts.float32)
    zoom = np.divide(size, image.shape[:2])
    result = ts.image.resize(image, size, antialias=False)
    assert_mixed(
        result, image, lambda plane: ndimage.zoom(plane, zoom, order=1, mode="nearest", grid_mode=True)
    )


@pytest.mark.parametrize(("extent", "size"), [(301, 301 * 72), (14, 7), (2, 49), (100_003, 70_001)])
def test_nearest_indices_are_exact(extent, size):
    expected = (2 * np.arange(size) + 1) * extent // (2 * size)
    assert_same(ts.image.resize(iota(1, extent, dtype=np.int64), (1, size), "nearest"), expected[None])


def test_nearest_agrees_with_pillow_and_keeps_invisible_colours():
    image = random_image(np.random.default_rng(0), (21, 35, 4), ts.uint8)
    expected = np.asarray(Image.fromarray(image).resize((64, 8), Image.Resampling.NEAREST))
    assert_same(ts.image.resize(image, (8, 64), "nearest"), expected)
    assert_same(ts.image.resize(image, (8, 64), "nearest", dtype=ts.float32), expected.astype(np.float32))


@pytest.mark.parametrize("method", METHODS)
def test_the_same_size_changes_nothing_even_beside_a_nan(method):
    image = np.random.default_rng(0).random((20, 150), np.float32)
    image[5, 70], image[13, 9] = np.nan, np.inf
    assert_same(ts.image.resize(image, image.shape, method), image)


def test_windows_of_200000_pixels_are_summed_whole():
    np.testing.assert_allclose(ts.image.resize(ts.full((1, 400_000), 0.1), (1, 4)), 0.1, 1e-5)


@pytest.mark.parametrize("seed", seeds(6))
def test_warps_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    channels, alpha = PIXELS[seed % 6]
    image = random_image(rng, (*rng.integers(2, 40, 2), channels), TYPES[seed % 4])
    # Positions are then exact in float32, and never halfway between two pixels.
    matrix = rng.integers(-96, 97, (2, 3)) / [64, 64, 4] + [0, 0, 1 / 128]
    size, edge, order = tuple(rng.integers(1, 60, 2).tolist()), list(EDGES)[seed % 5], int(seed % 4 != 3)
    result = ts.image.warp_affine(image, matrix, size, ["nearest", "bilinear"][order], edge=edge, alpha=alpha)
    assert_mixed(result, image, by_scipy(matrix, size, order, edge), alpha and order > 0)


def test_a_bicubic_warp_agrees_with_pillows_resize_away_from_the_edges():
    image = np.random.default_rng(0).random((12, 15), np.float32)
    result = ts.image.warp_affine(image, [[0.25, 0, -0.375], [0, 0.5, -0.25]], (48, 30), "bicubic")
    np.testing.assert_allclose(
        result[8:-8, 4:-4], by_pillow((48, 30), "bicubic")(image)[8:-8, 4:-4], atol=2e-6
    )


def test_each_image_of_a_batch_may_have_its_own_matrix():
    images = iota(3, 4, 4, 1)
    matrices = [[[1, 0, 0], [0, 1, 0]], [[0, 1, 0], [1, 0, 0]], [[1, 0, np.nan], [0, 1, 1e30]]]
    expected = np.stack([images[0], images[1].transpose(1, 0, 2), 0 * images[2]])
    assert_same(ts.image.warp_affine(images, matrices), expected)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: ts.image.resize(x, (-1, 2)), "a height of -1"),
        (lambda x: ts.image.resize(x, (2, 2**40)), "from 0 to 67108864"),
        (lambda x: ts.image.resize(x, (2, 2), "area"), "'area' is not one of nearest"),
        (lambda x: ts.image.resize(x[:0], (2, 2)), "an empty axis"),
        (lambda x: ts.image.resize(ts.ones((1, 10**6)), (1, 1)), "work in several steps"),
        (lambda x: ts.image.warp_affine(x, np.eye(3)), r"shape \[3, 3\], not \[2, 3\]"),
        (lambda x: ts.image.warp_affine(x, np.eye(2, 3), method="lanczos"), "nearest, bilinear or bicubic"),
        (lambda x: ts.image.warp_affine(x[:0], np.eye(2, 3), (2, 2)), "no pixels"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(ts.ones((4, 5, 3)))
