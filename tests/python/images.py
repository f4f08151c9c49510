"""What the tests of image operations share: images, references in float64, and the stated accuracy."""

import numpy as np

import tensel as ts
from support import random_array

TYPES = [ts.uint8, ts.uint16, ts.float16, ts.float32]
PIXELS = [(1, False), (2, False), (2, True), (3, False), (4, False), (4, True)]
# SciPy's name for each edge rule.
EDGES = {
    "clamp": "nearest",
    "constant": "grid-constant",
    "wrap": "grid-wrap",
    "reflect": "mirror",
    "symmetric": "reflect",
}


def random_image(rng, shape, dtype):
    """Its last channel is zero in one corner."""
    image = rng.random(shape).astype(dtype) if dtype.kind == "f" else random_array(rng, shape, dtype)
    image[..., : shape[-3] // 3, : shape[-2] // 3, -1] = 0
    return image


def full_scale(dtype):
    return 1.0 if dtype.kind == "f" else float(np.iinfo(dtype).max)


def each_plane(function, image):
    """Applies a function of [height, width] to every image and channel, in float64."""
    planes = np.moveaxis(image.astype(np.float64), -1, -3)
    results = np.array([function(plane) for plane in planes.reshape(-1, *planes.shape[-2:])])
    return np.moveaxis(results.reshape(*planes.shape[:-2], *results.shape[1:]), -3, -1)


def assert_mixed(result, image, function, alpha=False, error=2e-6):
    """The result is `function` of each plane, within `error` of full scale before it is rounded."""
    full = full_scale(image.dtype)
    expected = each_plane(function, image)
    allowed = np.full(expected.shape, error * full)
    if alpha:
        weights = expected[..., -1:]
        colours = each_plane(function, image[..., :-1].astype(np.float64) * image[..., -1:])
        with np.errstate(divide="ignore", invalid="ignore"):
            expected[..., :-1] = np.where(weights == 0, 0, colours / weights)
            # Dividing by alpha magnifies the error of both sums.
            allowed[..., :-1] *= (full + abs(expected[..., :-1])) / abs(weights)
        if result.dtype.kind != "f":
            expected[..., :-1] *= weights > 0
    if result.dtype.kind != "f":
        expected = expected.clip(0, full_scale(result.dtype))
    rounding = np.finfo(result.dtype).eps * (abs(expected) + 1e-4) / 2 if result.dtype.kind == "f" else 0.5
    assert result.shape == expected.shape
    excess = abs(np.asarray(result) - expected) - allowed - rounding
    worst = np.unravel_index(excess.argmax(), excess.shape)
    assert excess[worst] <= 0, f"at {worst}: {np.asarray(result)[worst]}, not {expected[worst]}"
