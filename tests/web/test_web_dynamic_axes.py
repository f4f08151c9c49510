"""One export serves every size in its ranges."""

import numpy as np
import pytest

import tensel as ts
from support import random_array

pytestmark = pytest.mark.once

rng = np.random.default_rng(1)
PLANES = [(6, 10), (1, 1), (1, 7), (5, 1), (2, 2), (3, 4), (16, 16), (17, 64), (130, 67), (2, 1025)]


def arrays(shapes, dtype=ts.float32):
    return [(random_array(rng, shape, dtype),) for shape in shapes]


def for_both(body):
    """A function of the array module, as Tensel's and as NumPy's."""
    return (lambda x: body(ts, x)), (lambda x: body(np, x))


ON_PLANES = {
    "fused_scan": lambda xp, x: xp.cumsum(xp.permute_dims(x * 2 + 1, (1, 0)), axis=1),
    "steps_and_flips": lambda xp, x: x[::-2, ::3] + x[-1, 0],
    "flat": lambda xp, x: xp.reshape(xp.permute_dims(x, (1, 0)), (-1,)),
    "sizes_as_numbers": lambda xp, x: x * (1 / x.shape[0]) * 0 + x.size,
}


@pytest.mark.parametrize("name", ON_PLANES)
def test_function_of_two_dynamic_axes(browser, name):
    browser.check(*for_both(ON_PLANES[name]), arrays(PLANES), {0: (0, 1)})


def test_reductions_over_the_same_rows(browser):
    def spreads(xp, x, w):
        return xp.max(x, axis=0) - xp.min(x, axis=0), xp.max(w, axis=1) - xp.min(w, axis=1)

    calls = [(*arrays([(rows, 300)])[0], *arrays([(6, 300)])[0]) for rows in (60, 20, 100)]
    functions = (lambda x, w: spreads(ts, x, w)), (lambda x, w: spreads(np, x, w))
    browser.check(*functions, calls, ranges={("x", 0): (20, 100)})


def test_axes_that_must_be_equal_are_checked(browser):
    calls = [(random_array(rng, (n, 3), ts.uint8), random_array(rng, (n, 1), ts.uint8)) for n in (4, 1, 999)]
    module = browser.check(lambda x, y: x + y, np.add, calls, {0: (0,), 1: (0,)})
    with pytest.raises(RuntimeError, match='input "y" must be 4 on axis 0, not 999'):
        browser.run(module, "webgl2", [{"x": calls[0][0], "y": calls[2][1]}])


def test_axis_that_must_be_a_multiple_is_checked(browser):
    calls = arrays([(12,), (6,), (6006,)], ts.int16)
    module = browser.check(*for_both(lambda xp, x: xp.reshape(x, (-1, 2, 3))[:, 1]), calls, {0: (0,)})
    with pytest.raises(RuntimeError, match=r"RangeError.*from 6 to \d+ in steps of 6 on axis 0, not 8"):
        browser.run(module, "webgl2", [{"x": np.zeros(8, np.int16)}])


def test_branches_on_a_size_become_variants(browser):
    def function(x):
        return x[:10] * 2 if x.shape[0] < 300 else x[5:] - 1

    browser.check(function, function, arrays([(n,) for n in (20, 1, 9, 10, 11, 299, 300, 5000)]), {0: (0,)})


def test_branch_on_one_extent_becomes_a_variant(browser):
    def function(x):
        return -x if x.shape[0] == 777 else x + 1

    browser.check(function, function, arrays([(n,) for n in (20, 776, 777, 778)]), {0: (0,)})


def test_sizes_that_the_function_refuses_are_refused_in_the_page(browser):
    module = browser.check(lambda x: x[4] + x, lambda x: x[4] + x, arrays([(8,), (5,)]), {0: (0,)})
    with pytest.raises(RuntimeError, match=r"RangeError.*does not take the sizes \[4\]"):
        browser.run(module, "webgpu", [{"x": np.zeros(4, np.float32)}])


def test_range_may_start_at_zero(browser):
    calls = arrays([(3, 2), (0, 2), (50, 2)])
    browser.check(*for_both(lambda xp, x: xp.cumsum(x, axis=0)), calls, ranges={("x", 0): (0, 50)})


def test_packed_input_with_a_dynamic_axis(browser):
    layout = ts.Layout.pack4(axis=0, channel_alignment=16)
    values = [random_array(rng, (n, 3, 5), ts.float16) for n in (8, 1, 5, 31)]
    module = browser.export(
        lambda x: x + 1, [ts.asarray(values[0], layout=layout)], ranges={("x", 0): (1, 64)}
    )
    stored = [np.frombuffer(ts.asarray(x, layout=layout).storage_bytes(), x.dtype) for x in values]
    for backend in browser.backends:
        results = browser.run(
            module, backend, [{"x": (s, x.shape)} for s, x in zip(stored, values, strict=True)]
        )
        for [result], x in zip(results, values, strict=True):
            np.testing.assert_array_equal(result, x + 1, strict=True)
    with pytest.raises(RuntimeError, match='input "x" takes 256 bytes in pack4'):
        browser.run(module, "webgl2", [{"x": values[0]}])
