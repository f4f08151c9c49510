"""The box blur against an exact reference."""

import numpy as np
import pytest
from scipy import ndimage

import packing
import tensel as ts
from images import EDGES, PIXELS, TYPES, assert_mixed, random_image
from support import assert_same, both_modes, random_array, run, seeds


def window_sums(x, radius):
    """Over the two axes before the channels. Each window is a product with how often it holds each pixel."""
    for axis in (-3, -2):
        extent = x.shape[axis]
        offsets = np.arange(extent)[None, :] - np.arange(extent)[:, None]
        counts = (abs(offsets) <= radius).astype(x.dtype)
        counts[:, 0] += np.maximum(radius - np.arange(extent), 0)
        counts[:, -1] += np.maximum(radius - np.arange(extent)[::-1], 0)
        x = np.moveaxis(np.moveaxis(x, axis, -1) @ counts.T, -1, axis)
    return x


def reference(image, radius, alpha):
    """Integers round half up. Floats stay in float64."""
    is_float = image.dtype.kind == "f"
    x = image.astype(np.float64 if is_float else np.int64)

    def quotient(a, b):
        b = np.where(b == 0, 1, b)
        return a / b if is_float else (a + b // 2) // b

    sums = window_sums(x, radius)
    result = quotient(sums, (2 * radius + 1) ** 2)
    if alpha:
        result[..., :-1] = quotient(window_sums(x[..., :-1] * x[..., -1:], radius), sums[..., -1:])
    return result


def assert_blurred(result, image, radius, alpha):
    expected = reference(image, radius, alpha)
    if image.dtype.kind != "f":
        return assert_same(result, expected.astype(image.dtype))
    assert (result.shape, result.dtype) == (image.shape, image.dtype)
    tolerance = 5e-4 if image.dtype == ts.float16 else 3e-6
    return np.testing.assert_allclose(np.asarray(result), expected, tolerance, np.finfo(image.dtype).tiny)


NARROW = [(dtype, *pixel, 2) for dtype in TYPES for pixel in PIXELS]
# A software driver is slow to build the wide kernels, so only a longer run has every combination.
WIDE = [(TYPES[(k + k // 12) % 4], *PIXELS[k % 6], 21) for k in range(len(seeds(6)))][:24]


@pytest.mark.parametrize(("dtype", "channels", "alpha", "radius"), NARROW + WIDE, ids=str)
def test_every_type_and_channel_count(dtype, channels, alpha, radius):
    image = random_image(np.random.default_rng(0), (77, 131, channels), dtype)
    assert_blurred(ts.image.box_blur(ts.asarray(image), radius, alpha), image, radius, alpha)


@pytest.mark.parametrize("seed", seeds(9))
def test_random_sizes_radii_and_layouts(seed):
    rng = np.random.default_rng(seed)
    shape = (
        *[(), (), (3,)][rng.integers(3)],
        *(int(400 ** rng.random() ** 0.5) for _ in "hw"),
        int(rng.integers(1, 5)),
    )
    image = random_image(rng, shape, TYPES[rng.integers(4)])
    radius = int(rng.choice([rng.integers(17), rng.integers(17), 16, 17, rng.integers(17, 120), 1000]))
    alpha = shape[-1] % 2 == 0 and bool(rng.integers(2))
    source, result = (packing.random_packing(rng, shape) for _ in range(2))
    print(image.dtype, shape, radius, alpha, source, result)
    blurred = run(
        ["plain", "compiled"][seed % 2],
        lambda x: ts.to_layout(ts.image.box_blur(x, radius, alpha), result.layout),
        source.upload(image),
    )
    assert_blurred(blurred, image, radius, alpha)


def test_integer_images_are_weighted_by_default():
    image = random_image(np.random.default_rng(0), (9, 11, 4), ts.uint8)
    assert_blurred(ts.image.box_blur(ts.asarray(image), 2), image, 2, alpha=True)


def test_grey_and_empty_images():
    image = random_image(np.random.default_rng(0), (9, 11, 1), ts.uint8)
    assert_blurred(ts.image.box_blur(ts.asarray(image[..., 0]), 2)[..., None], image, 2, alpha=False)
    assert_same(ts.image.box_blur(ts.zeros((0, 5, 3)), 2), np.zeros((0, 5, 3), np.float32))


@pytest.mark.parametrize("given_as", [int, lambda radius: ts.asarray([radius])[0]], ids=["number", "tensor"])
def test_radius_can_change_between_compiled_calls(given_as):
    image = random_image(np.random.default_rng(0), (70, 90, 4), ts.uint8)
    traces = []

    @ts.compile
    def blur(x, radius):
        traces.append(radius)
        return ts.image.box_blur(x, radius)

    for radius in (3, 0, 40, 100, 3):
        assert_blurred(blur(image, given_as(radius)), image, radius, alpha=True)
    assert len(traces) == 1


@pytest.mark.parametrize("radius", [3, 25])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_one_bad_value_affects_only_its_window(radius, value):
    image = np.ones((150, 300), np.float32)
    image[60, 100] = value
    expected = np.ones_like(image)
    expected[60 - radius : 61 + radius, 100 - radius : 101 + radius] = value / (2 * radius + 1) ** 2
    np.testing.assert_allclose(np.asarray(ts.image.box_blur(ts.asarray(image), radius)), expected, 1e-6)


@pytest.mark.parametrize("radius", [3, 25])
def test_the_mean_of_the_largest_floats_is_finite(radius):
    image = np.full((40, 50), 3e38, np.float32)
    np.testing.assert_allclose(np.asarray(ts.image.box_blur(ts.asarray(image), radius)), image, 1e-5)


@both_modes
@pytest.mark.parametrize("radius", [4, 30])
def test_views_and_arithmetic_around_a_blur(mode, radius):
    planes = random_array(np.random.default_rng(0), (3, 90, 141), ts.uint8)

    def function(x):
        blurred = ts.image.box_blur(255 - ts.permute_dims(x, (1, 2, 0))[::-1, 5:], radius)
        return ts.permute_dims(blurred, (2, 0, 1)).astype(ts.float32) * 0.5

    expected = reference(255 - planes.transpose(1, 2, 0)[::-1, 5:], radius, alpha=False)
    assert_same(run(mode, function, planes), expected.transpose(2, 0, 1).astype(np.float32) * 0.5)


@pytest.mark.parametrize("edge", sorted(EDGES.keys() - {"clamp"}))
@pytest.mark.parametrize("radius", [2, 700])
def test_edge_rules_agree_with_scipy(edge, radius):
    image = random_image(np.random.default_rng(0), (9, 14, 2), ts.uint8)
    result = ts.image.box_blur(image, radius, edge=edge)
    assert_mixed(result, image, lambda x: ndimage.uniform_filter(x, 2 * radius + 1, mode=EDGES[edge]), True)


def test_a_changing_radius_is_refused_with_a_periodic_edge():
    with pytest.raises(TypeError, match="write it in the function"):
        ts.compile(lambda x, radius: ts.image.box_blur(x, radius, edge="wrap"))(ts.ones((4, 4)), 1)


@pytest.mark.parametrize(("dtype", "channels"), [(ts.uint8, 3), (ts.float32, 4)], ids=str)
def test_pixels_that_are_summed_by_columns_keep_a_flat_area_flat(dtype, channels):
    image = random_image(np.random.default_rng(0), (40, 301, channels), dtype)
    image[:, 200:] = 200
    result = ts.image.box_blur(ts.asarray(image), 7, alpha=False)
    assert_blurred(result, image, 7, alpha=False)
    assert (np.asarray(result)[:, 207:] == 200).all()
