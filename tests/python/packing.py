"""NumPy models of the layouts, written from ncnn's and TF.js's rules and not from Tensel's algebra."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import tensel as ts


@dataclass
class Packing:
    # The call that makes it.
    text: str
    layout: ts.Layout
    # Takes an array and the value of the padding; gives the flat storage.
    store: Callable

    def __repr__(self):
        return self.text

    def upload(self, array):
        """With the worst padding: every bit set, which is NaN in a float."""
        bits = array.view(f"u{array.itemsize}")
        storage = self.store(bits, np.iinfo(bits.dtype).max)
        return ts.from_storage(storage.tobytes(), array.shape, array.dtype, self.layout)

    def bytes_of(self, array):
        return self.store(array, 0).tobytes()


def padded(array, axis, multiple, fill):
    shape = list(array.shape)
    shape[axis] = -shape[axis] % multiple
    return np.concatenate([array, np.full(shape, fill, array.dtype)], axis)


def aligned_channels(array, rank, alignment, fill):
    """ncnn's cstep."""
    if rank < 2:
        return array.reshape(-1)
    channels = array.reshape(array.shape[0], math.prod(array.shape[1:]))
    return padded(channels, 1, max(alignment // array.itemsize, 1), fill).reshape(-1)


def row_major(alignment=1):
    return Packing(
        f"row_major({alignment})",
        ts.Layout.row_major(alignment),
        lambda a, fill: aligned_channels(a, a.ndim, alignment, fill),
    )


def pack4(axis=0, alignment=1):
    def store(array, fill):
        whole = padded(array, axis, 4, fill)
        lanes = [whole.take(np.arange(lane, whole.shape[axis], 4), axis) for lane in range(4)]
        return aligned_channels(np.stack(lanes, -1), array.ndim, alignment, fill)

    return Packing(f"pack4({axis}, {alignment})", ts.Layout.pack4(axis, alignment), store)


def texel2x2():
    def store(array, fill):
        whole = padded(padded(np.atleast_2d(array), -1, 2, fill), -2, 2, fill)
        return np.stack([whole[..., row::2, column::2] for row in (0, 1) for column in (0, 1)], -1).reshape(
            -1
        )

    return Packing("texel2x2()", ts.Layout.texel2x2(), store)


def strided(strides):
    def store(array, fill):
        last = sum((extent - 1) * stride for extent, stride in zip(array.shape, strides, strict=True))
        storage = np.full(last + 1 if array.size else 0, fill, array.dtype)
        steps = [stride * array.itemsize for stride in strides]
        np.lib.stride_tricks.as_strided(storage, array.shape, steps)[...] = array
        return storage

    return Packing(f"strided({strides})", ts.Layout.strided(strides), store)


def random_packing(rng, shape):
    kind = rng.integers(7)
    if kind == 0 and shape:
        strides, stride = [0] * len(shape), int(rng.choice([1, 1, 1, 2]))
        gaps = rng.choice(len(shape), 2)
        for axis in rng.permutation(len(shape)):
            strides[axis] = stride
            stride = stride * max(shape[axis], 1) + (int(rng.integers(4)) if axis in gaps else 0)
        return strided(strides)
    if kind in (1, 2) and shape:
        return pack4(int(rng.integers(-len(shape), len(shape))), int(rng.choice([1, 16, 64])))
    if kind == 3:
        return texel2x2()
    return row_major(16 if kind == 4 else 1)
