"""Colour conversion against Pillow and the standard library."""

import colorsys

import numpy as np
import pytest
from PIL import Image

import tensel as ts
from support import assert_same

COLORS = np.random.default_rng(0).integers(0, 256, (30, 41, 3), np.uint8)
COLORS[0, :8] = 255 * np.array(list(np.ndindex(2, 2, 2)))
UNIT = (COLORS / 255).astype(np.float32)
MODES = {"rgb": "RGB", "gray": "L", "ycbcr": "YCbCr", "hsv": "HSV"}


@pytest.mark.parametrize(
    ("source", "target"),
    [("rgb", "gray"), ("rgb", "ycbcr"), ("ycbcr", "rgb"), ("rgb", "hsv"), ("hsv", "rgb")],
)
def test_8_bit_colours_are_within_a_level_of_pillows(source, target):
    expected = np.atleast_3d(
        Image.frombytes(MODES[source], (41, 30), COLORS.tobytes()).convert(MODES[target])
    )
    result = np.asarray(ts.image.convert_color(COLORS, source, target))
    assert (result.shape, result.dtype) == (expected.shape, np.uint8)
    assert abs(result.astype(int) - expected).max() <= 1


def test_float_hsv_agrees_with_colorsys():
    expected = np.apply_along_axis(lambda rgb: colorsys.rgb_to_hsv(*rgb), -1, UNIT.astype(np.float64))
    np.testing.assert_allclose(ts.image.convert_color(UNIT, "rgb", "hsv"), expected, atol=2e-6)


def test_linear_light_follows_the_srgb_curve():
    x = UNIT.astype(np.float64)
    expected = np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)
    np.testing.assert_allclose(ts.image.convert_color(UNIT, "rgb", "linear_rgb"), expected, atol=2e-6)


@pytest.mark.parametrize("space", ["linear_rgb", "ycbcr", "hsv"])
def test_float_colours_come_back(space):
    there = ts.image.convert_color(UNIT, "rgb", space)
    np.testing.assert_allclose(ts.image.convert_color(there, space, "bgr"), UNIT[..., ::-1], atol=4e-6)


def test_alpha_stays_and_grey_spreads():
    batch = np.random.default_rng(0).integers(0, 65536, (2, 5, 7, 4), np.uint16)
    assert_same(ts.image.convert_color(batch, "rgb", "bgr"), batch[..., [2, 1, 0, 3]])
    assert_same(ts.image.convert_color(batch[..., :2], "gray", "rgb"), batch[..., [0, 0, 0, 1]])
    assert_same(ts.image.convert_color(batch[0, ..., 0], "gray", "rgb"), batch[0][..., [0, 0, 0]])


def test_the_wrong_number_of_channels_is_named():
    with pytest.raises(ValueError, match="has 3 channels, but its colour space has 1"):
        ts.image.convert_color(COLORS, "gray", "rgb")
