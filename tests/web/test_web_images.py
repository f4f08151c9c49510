"""An exported resize works out its windows for each size."""

import numpy as np
from PIL import Image

import tensel as ts


def test_resize_of_any_size_to_a_fixed_one(browser):
    def by_pillow(x):
        return np.asarray(Image.fromarray(x).resize((24, 16), Image.Resampling.BICUBIC))

    rng = np.random.default_rng(0)
    planes = [(rng.random(shape, np.float32),) for shape in [(40, 300), (1, 1), (7, 9), (16, 24), (250, 131)]]
    ranges = {("x", 0): (1, 256), ("x", 1): (1, 300)}
    browser.check(
        lambda x: ts.image.resize(x, (16, 24), "bicubic"), by_pillow, planes, None, 1e-5, ranges=ranges
    )
