"""The example that spreads work over a local Dask cluster."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from pictures import box_blur, noise

pytestmark = pytest.mark.once

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/dask_blur.py"


def test_pictures_and_chunks_are_blurred_by_workers_on_their_own_devices(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(os.path.abspath, sys.path)))
    monkeypatch.chdir(tmp_path)
    pictures = {f"{i}.png": noise(3, height=20, width=30) // (i + 1) for i in range(6)}
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(name)
    # The last row of chunks is thinner than the radius.
    large = noise(3, height=66, width=80)
    np.save("large.npy", large)

    options = ["large.npy", "-o", "out", "--radius", "3", "--chunk", "32", "--devices", "vulkan:0", "gles:0"]
    *lines, last = subprocess.check_output(
        [sys.executable, EXAMPLE, *pictures, *options], text=True
    ).splitlines()

    assert {line.split()[2] for line in lines} == {"vulkan:0:", "gles:0:"}
    for line, (name, pixels) in zip(lines, pictures.items(), strict=True):
        expected = box_blur(pixels, 3)
        assert_array_equal(np.asarray(Image.open(f"out/{name}")), expected)
        assert_allclose(json.loads(line.split("colour ")[1]), expected.mean((0, 1)), rtol=1e-5)
    assert int(last.split()[2]) >= 6
    assert_array_equal(np.load("out/large.npy"), box_blur(large, 3), strict=True)
