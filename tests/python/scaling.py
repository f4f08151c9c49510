"""Ten times the elements, or ten times the graph, must cost about ten times the time and memory at most.

python tests/python/scaling.py [ELEMENTS]
"""

import sys
import time

import numpy as np

import tensel as ts
from soak import heap_bytes

# Ten, and room for a logarithm, a slower cache and noise. Quadratic growth would be a hundred.
MOST_GROWTH = 30
STEPS = 300

ON_MATRICES = {
    "map": lambda x: x * 2 + 1,
    "transpose": lambda x: ts.copy(x.T),
    "sum": lambda x: ts.sum(x, axis=0),
    "softmax": lambda x: ts.softmax(x, axis=0),
    "cumsum": ts.cumsum,
    "sort": lambda x: ts.sort(x.reshape(-1)),
    "mask": lambda x: x[x > 0.5],
    "scatter": lambda x: ts.scatter_add(x, ts.astype(x * 9, ts.int32), x, axis=0),
    "matmul": lambda x: x.T[:64] @ x,
    "conv": lambda x: ts.nn.conv(x[None, None], ts.ones((2, 1, 3, 3))),
    "blur": lambda x: ts.image.box_blur(x, 40),
    "resize": lambda x: ts.image.resize(x, (len(x) // 3, 300)),
}
STEPS_OF_GRAPHS = {
    "chain": lambda y, x, i: y * x + i,
    "diamonds": lambda y, x, i: (y + x) * (y - x),
    "views": lambda y, x, i: y.T[::-1] + x,
    "reductions": lambda y, x, i: y - ts.mean(y, axis=i % 2, keepdims=True),
    "scans": lambda y, x, i: ts.cumsum(y, axis=0) * x,
    "concatenations": lambda y, x, i: ts.concat([y[1:], x[:1] + i]),
    "products": lambda y, x, i: y @ x,
}


def cost(make):
    """The least of three times, and the bytes that the graph and its temporaries take."""
    times = []
    for _ in range(3):
        started, before = time.perf_counter(), heap_bytes()
        result = make()
        held = heap_bytes() - before
        temporary = ts.explain(result).temporary_bytes
        ts.eval(result)
        ts.synchronize()
        times.append(time.perf_counter() - started)
        del result
    return np.array([min(times), max(held, 0) + temporary + (1 << 16)])


def of_size(function, elements):
    x = ts.asarray(np.random.default_rng(0).random((elements // 1000, 1000), np.float32))
    return cost(lambda: function(x))


def of_length(step, steps):
    x = ts.asarray(np.full((16, 16), 1 / 16, np.float32))

    def make():
        y = x
        for i in range(steps):
            y = step(y, x, i)
        return y

    return cost(make)


def main(elements):
    print("case: growth of time, of memory")
    worst = 0
    for measure, cases, usual in ((of_size, ON_MATRICES, elements), (of_length, STEPS_OF_GRAPHS, STEPS)):
        for name, case in cases.items():
            growth = measure(case, 10 * usual) / measure(case, usual)
            print(f"{name}: {growth[0]:.1f}, {growth[1]:.1f}", flush=True)
            worst = max(worst, *growth)
    return int(worst > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 2_000_000))
