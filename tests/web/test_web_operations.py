"""Each family of kernels, exported with a dynamic axis, agrees with NumPy at several sizes."""

import numpy as np
import pytest

import tensel as ts
from support import random_array

pytestmark = pytest.mark.once

rng = np.random.default_rng(5)
WEIGHT = random_array(rng, (24, 10), ts.float32)
FILTERS = random_array(rng, (5, 4, 3), ts.float32)
PLACES = np.array([3, -1, 0, 3, 7], np.int32)


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def convolve(x):
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(x.reshape(-1, 4, 6), ((0, 0), (0, 0), (1, 1))), 3, 2
    )
    return np.einsum("ncwk,ock->now", windows, FILTERS)


def scatter(x):
    result = x.copy()
    np.put_along_axis(result, np.argmax(x, 1)[:, None], -1, 1)
    return result


def alike(body):
    return (lambda x: body(ts, x)), (lambda x: body(np, x))


# Of an [n, 24] array: Tensel's function, and NumPy's.
CASES = {
    "rows": alike(lambda xp, x: (xp.sum(x, axis=1), xp.argmax(x, axis=1))),
    "columns": alike(lambda xp, x: (xp.mean(x, axis=0), xp.max(x, axis=0))),
    "softmax": (lambda x: ts.softmax(x, axis=1), softmax),
    "concat_and_roll": alike(lambda xp, x: xp.roll(xp.concat([x, -x[:, ::-1]], axis=0), 1, axis=0)),
    "pad": alike(lambda xp, x: xp.pad(x, ((2, 1), (0, 3)), mode="edge")),
    "take": alike(lambda xp, x: xp.take(x, PLACES, axis=1)),
    "sort": alike(lambda xp, x: xp.sort(x, axis=1)),
    "scatter": (lambda x: ts.scatter(x, ts.argmax(x, axis=1, keepdims=True), -1, axis=1), scatter),
    "matmul": alike(lambda xp, x: xp.maximum(x @ WEIGHT, 0)),
    "convolution": (
        lambda x: ts.nn.conv(ts.reshape(x, (-1, 4, 6)), ts.asarray(FILTERS), padding=1),
        convolve,
    ),
    "attention": (
        lambda x: ts.nn.attention(x[None] / 9, x[None] / 9, x[None])[0],
        lambda x: softmax(x @ x.T / 81 / np.sqrt(24)) @ x,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_operation_agrees_with_numpy(browser, name):
    calls = [(random_array(rng, (n, 24), ts.float32),) for n in (37, 1, 130)]
    browser.check(*CASES[name], calls, tolerance=1e-4, ranges={("x", 0): (1, 200)})


def test_a_large_product_takes_any_number_of_rows(browser):
    weight = random_array(rng, (24, 70), ts.float32)
    calls = [(random_array(rng, (n, 24), ts.float32),) for n in (1999, 1, 6)]
    browser.check(*alike(lambda xp, x: x @ weight), calls, ranges={("x", 0): (1, 2000)})


FILTERED = {
    "gaussian_blur": lambda image: ts.image.gaussian_blur(image, sigma=1.5),
    "sobel": lambda image: ts.image.sobel(image, 0),
    "resize": lambda image: ts.image.resize(image, (12, 20)),
}


@pytest.mark.parametrize("name", FILTERED)
def test_image_filter_agrees_with_the_native_one(browser, name):
    function = FILTERED[name]
    calls = [(random_array(rng, (*shape, 3), ts.float32),) for shape in [(30, 41), (16, 64)]]
    ranges = {("image", 0): (16, 64), ("image", 1): (16, 64)}
    browser.check(
        function, lambda image: np.asarray(function(ts.asarray(image))), calls, tolerance=1e-4, ranges=ranges
    )


def test_constants_at_the_ends_of_float32_keep_their_values(browser):
    limits = np.finfo(np.float32)
    ends = [float(limits.max), float(limits.min), float(limits.tiny), -float(limits.tiny)]

    def choose(xp, x):
        return tuple(xp.where(x > 0, x, end) for end in ends)

    browser.check(lambda x: choose(ts, x), lambda x: choose(np, x), [(np.float32([1, -1, 2]),)])


def test_a_query_that_sees_no_key_gives_zeros(browser):
    x, mask = np.ones((2, 4), np.float32), np.array([[True], [False]])
    browser.check(lambda x, mask: ts.nn.attention(x, x, x, mask), lambda x, mask: x * mask, [(x, mask)])


@pytest.mark.parametrize("dtype", [ts.uint32, ts.int64, ts.uint64], ids=str)
def test_large_integers_round_to_the_nearest_float(browser, dtype):
    x = random_array(rng, (500,), dtype)
    browser.check(lambda x: ts.astype(x, ts.float32), lambda x: x.astype(np.float32), [(x,)])
