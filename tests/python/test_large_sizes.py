"""Tensors past 4 GiB and 2^32 elements, made and checked on the device. Needs a GPU with 48 GiB.

TENSEL_TEST_ELEMENTS chooses another size, and lets the tests run on any device.
"""

import os

import numpy as np
import pytest

import tensel as ts
from support import assert_same

DEVICE = ts.default_device()
ITEM = (61, 68)
# A large tensor repeats this many items. No power of two is a multiple of their size, so an address that
# wraps meets other values.
PERIOD = 7
SAMPLE = np.random.default_rng(0).integers(0, 8, (PERIOD, *ITEM), np.uint8)
REPEATS = -(-int(os.environ.get("TENSEL_TEST_ELEMENTS", 2**32 + 2**20)) // SAMPLE.size)
SIZE = REPEATS * SAMPLE.size

pytestmark = pytest.mark.skipif(
    "TENSEL_TEST_ELEMENTS" not in os.environ and (DEVICE.is_software or DEVICE.max_buffer_bytes < 48 << 30),
    reason="needs a GPU with 48 GiB",
)

DIFFERENCE = ts.Kernel(
    "void main() { ivec3 p = getOutputCoords(); setOutput(getA(p.x, p.y, p.z + 1) - getA(p.x, p.y, p.z)); }",
    inputs=["A"],
)


def stored(x):
    ts.eval(x)
    return x


def halves(x):
    return ts.astype(x, ts.float16)


def weights(*shape):
    return ts.asarray(np.random.default_rng(1).integers(-1, 2, shape).astype(np.float16))


def attend(x):
    heads = stored(halves(x[:, None, :, :64]) / 8)
    return ts.nn.attention(heads, heads, heads)


def scatter(x):
    places = ts.asarray(np.random.default_rng(2).integers(0, 3, (1, ITEM[0], 1)))
    return ts.scatter_add(ts.zeros((x.shape[0], 3, ITEM[1]), ts.int32), places, x, axis=1)


# Each works on every item alone. The second is how far the last bits may depend on the tiling.
FAMILIES = {
    "map": (lambda x: x[:, ::-1, 1:] * 3 + x[:, :, :-1], 0),
    "transpose": (lambda x: ts.permute_dims(x, (0, 2, 1)) + 1, 0),
    "gather": (lambda x: ts.take(x, ts.asarray(np.arange(70) * 5 % 61), axis=1), 0),
    "reduce": (lambda x: ts.sum(x, axis=1, dtype=ts.int32), 0),
    "softmax": (lambda x: ts.softmax(halves(x), axis=2), 2e-3),
    "scan": (lambda x: ts.cumsum(x, axis=1, dtype=ts.uint8), 0),
    "sort": (lambda x: ts.sort(x, axis=2), 0),
    "radix_sort": (lambda x: ts.sort(x.reshape(-1, SAMPLE.size), axis=1).reshape(x.shape), 0),
    "scatter": (scatter, 0),
    "matmul": (lambda x: stored(halves(x)) @ weights(ITEM[1], 64), 0),
    "conv": (lambda x: ts.nn.conv(halves(x[:, None]), weights(1, 1, 3, 3), padding=1), 0),
    "attention": (attend, 4e-3),
    "blur": (lambda x: ts.image.box_blur(x.reshape(-1, 61, 17, 4), 2, alpha=False), 0),
    "wide_blur": (lambda x: ts.image.box_blur(x.reshape(-1, 61, 17, 4), 20, alpha=False), 0),
    "resize": (lambda x: ts.image.resize(x.reshape(-1, 61, 17, 4), (64, 20), alpha=False), 1),
    "user_kernel": (lambda x: DIFFERENCE(x, dtype=ts.float16), 0),
}


@pytest.fixture(scope="module")
def large():
    return stored(ts.broadcast_to(ts.asarray(SAMPLE), (REPEATS, *SAMPLE.shape)).reshape(-1, *ITEM) + 0)


def test_the_comparison_sees_the_last_element(large):
    marked = stored(large + 0)
    marked[-1, -1, -1] = 99
    assert greatest_error(stored(marked), ts.asarray(SAMPLE)) == 99 - SAMPLE[-1, -1, -1]


def greatest_error(result, period):
    """Over every element of a result that should repeat `period`."""
    rows, row = result.reshape(REPEATS, -1), period.reshape(-1)
    return ts.max(abs(ts.astype(rows, ts.float32) - ts.astype(row, ts.float32))).item()


@pytest.mark.parametrize("family", FAMILIES)
def test_every_item_gets_the_result_that_it_gets_alone(large, family):
    function, tolerance = FAMILIES[family]
    assert greatest_error(stored(function(large)), stored(function(ts.asarray(SAMPLE)))) <= tolerance


def test_transfers_keep_every_byte(large):
    host = np.asarray(large).reshape(REPEATS, -1)
    assert (host[:: max(REPEATS // 5000, 1)] == SAMPLE.reshape(-1)).all()
    assert greatest_error(ts.asarray(host), ts.asarray(SAMPLE)) == 0


def test_one_long_axis_is_reduced_scanned_and_indexed(large):
    flat, period = large.reshape(-1), SAMPLE.reshape(-1)
    assert ts.sum(flat).item() == REPEATS * int(period.sum())
    assert ts.count_nonzero(flat).item() == REPEATS * int(np.count_nonzero(period))
    places = np.array([0, SIZE // 4 + 1, SIZE // 2 + 5, SIZE - 1000, SIZE - 1])
    whole, rest = np.divmod(places, period.size)
    sums = stored(ts.cumsum(flat, axis=0, dtype=ts.uint8))
    expected = whole * int(period.sum()) + np.cumsum(period, dtype=np.int64)[rest]
    assert_same(ts.take(sums, ts.asarray(places)), expected.astype(np.uint8))
    assert ts.argmax(ts.where(ts.arange(SIZE) == SIZE - 3, 9, flat)).item() == SIZE - 3


def test_a_whole_matrix_is_transposed(large):
    turned = stored(large.reshape(REPEATS, -1).T + 0)
    assert ts.all(turned == ts.asarray(SAMPLE.reshape(-1, 1))).item()
