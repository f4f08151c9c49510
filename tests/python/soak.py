"""Many calls over changing shapes, which must leave memory and the kernel count flat.

python tests/python/soak.py 100000
"""

import ctypes
import itertools
import math
import random
import sys

import numpy as np

import tensel as ts

SHAPES = sorted(itertools.product(range(65, 128, 2), range(257, 512, 2)), key=math.prod)
# With two plain programs for each, more than the caches of programs and of traces hold.
SHAPES_PER_ROUND = 150
CALLS_PER_ROUND = 3 * SHAPES_PER_ROUND


class Heap(ctypes.Structure):
    """glibc's mallinfo2."""

    names = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = tuple((name, ctypes.c_size_t) for name in names.split())


mallinfo = ctypes.CDLL(None).mallinfo2
mallinfo.restype = Heap


def heap_bytes():
    """A software driver's device memory is in here too, pools included."""
    heap = mallinfo()
    return heap.uordblks + heap.hblkhd


def soak(rounds):
    """Yields the host's bytes, the device's and the kernel count after each round."""
    scaled = ts.compile(lambda x, k: (x * k,), dynamic={0: (0, 1)})
    # The first round meets the whole range of sizes.
    shapes = [SHAPES[i] for i in np.linspace(0, len(SHAPES) - 1, SHAPES_PER_ROUND, dtype=int)]
    for number in range(rounds):
        # An integer argument has traces of its own past the range of each integer type.
        k = number % 100
        for shape in shapes:
            a = np.full(shape, k, np.float32)
            x = ts.asarray(a)
            assert (np.asarray(x + number) == a + number).all()
            assert (np.asarray(ts.sum(x, axis=1)) == a.sum(1)).all()
            assert (np.asarray(scaled(x, k)[0]) == a * k).all()
        shapes = random.Random(number).sample(SHAPES, SHAPES_PER_ROUND)
        del a, x
        stats = ts.stats()
        yield heap_bytes(), stats.bytes_in_use, stats.kernels_compiled


def check(calls, report=lambda row: None):
    rows = []
    for row in soak(-(-calls // CALLS_PER_ROUND)):
        rows.append(row)
        report(row)
    # The first round fills the caches, and the second replaces what is in them.
    host, device, kernels = zip(*rows[1:], strict=True)
    assert len(host) >= 2
    assert len(set(device)) == len(set(kernels)) == 1
    assert max(host) - host[0] < 256 << 10


if __name__ == "__main__":
    print("host bytes, device bytes, kernels")
    check(int(sys.argv[1]), lambda row: print(*row, flush=True))
