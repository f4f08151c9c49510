"""Sorts, scatters and random numbers in an export."""

import numpy as np

import tensel as ts
from support import crowded_array, random_array


def test_short_rows_and_a_long_one_are_sorted(browser):
    rng = np.random.default_rng(0)
    browser.check(
        lambda x, y: (ts.sort(x), ts.argsort(y)),
        lambda x, y: (np.sort(x), np.argsort(y, kind="stable")),
        [(crowded_array(rng, (9, 33), ts.float32), crowded_array(rng, (9001,), ts.uint8))],
    )


def test_top_values_of_a_dynamic_axis(browser):
    def reference(x):
        order = np.argsort(-x, kind="stable")[:3]
        return x[order], order

    rng = np.random.default_rng(2)
    calls = [(rng.permutation(n).astype(np.float32),) for n in (40, 3, 4, 300)]
    browser.check(lambda x: ts.topk(x, 3), reference, calls, ranges={("x", 0): (3, 300)})


def test_a_scatter_serves_any_number_of_values(browser):
    def reference(indices, values):
        last = np.zeros(7, np.float32)
        last[indices] = values
        return np.bincount(indices, values, 7).astype(np.float32), last

    rng = np.random.default_rng(1)
    browser.check(
        lambda i, v: (ts.scatter_add(ts.zeros(7), i, v), ts.scatter(ts.zeros(7), i, v)),
        reference,
        [(rng.integers(0, 7, n, np.int32), random_array(rng, (n,), ts.float32)) for n in (40, 1, 500)],
        dynamic={0: (0,), 1: (0,)},
        ranges={("i", 0): (1, 500), ("v", 0): (1, 500)},
    )


def test_each_call_draws_new_numbers_unless_it_seeds_itself(browser):
    def noise(x):
        return (
            x + ts.random.random(1000),
            x + ts.random.random(1000),
            x + ts.random.default_rng(3).random(1000),
        )

    x = np.zeros(1000, np.float32)
    module = browser.export(ts.compile(noise), (x,))
    for backend in browser.backends:
        first, second = browser.run(module, backend, [{"x": x}] * 2)
        assert len({draw.tobytes() for draw in first[:2] + second[:2]}) == 4
        assert abs(first[0].mean() - 0.5) < 0.07
        np.testing.assert_array_equal(
            [first[2], second[2]], [ts.random.default_rng(3).random(1000).tolist()] * 2
        )
