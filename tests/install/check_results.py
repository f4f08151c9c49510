"""Checks what the main job wrote here, and removes it so that the next run must write its own."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import tensel as ts

np.testing.assert_array_equal(
    np.load("sums.npy"), (np.load("array.npy") * 2 + 1).transpose(2, 0, 1).cumsum(1)
)
# A corner is enough, and has both kinds of window.
corner = np.pad(np.asarray(ts.image.read("picture.jpg"))[:47, :47], ((7, 0), (7, 0), (0, 0)), "edge")
means = sliding_window_view(corner, (15, 15), (0, 1)).mean((3, 4))
np.testing.assert_allclose(np.asarray(ts.image.read("blurred.png"))[:40, :40], means, atol=0.5, rtol=0)
Path("sums.npy").unlink()
Path("blurred.png").unlink()
