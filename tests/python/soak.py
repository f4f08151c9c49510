"""Many calls over changing shapes, which must leave memory and the kernel count flat.

python tests/python/soak.py 100000
"""

import ctypes
import sys

import numpy as np

import tensel as ts

# With two plain programs for each, more than the caches of programs and of traces hold.
SHAPES = [(rows, columns) for rows in range(9, 16, 2) for columns in range(33, 64, 2)] + [
    (rows, columns) for rows in range(10, 16, 2) for columns in range(34, 64)
]
CALLS_PER_ROUND = 3 * len(SHAPES)


class Heap(ctypes.Structure):
    """glibc's mallinfo2."""

    names = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = tuple((name, ctypes.c_size_t) for name in names.split())


def heap_bytes():
    """A software driver's device memory is in here too, pools included."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Heap
    heap = mallinfo()
    return heap.uordblks + heap.hblkhd


def soak(rounds):
    """Yields the host's bytes, the device's and the kernel count after each round."""
    scaled = ts.compile(lambda x, k: (x * k,), dynamic={0: (0, 1)})
    for number in range(rounds):
        for shape in SHAPES:
            a = np.full(shape, number % 100, np.float32)
            x = ts.asarray(a)
            assert (np.asarray(x + number) == a + number).all()
            assert (np.asarray(ts.sum(x, axis=1)) == a.sum(1)).all()
            assert (np.asarray(scaled(x, number)[0]) == a * number).all()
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
