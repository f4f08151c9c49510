"""A part of the tests again, on a device with only what Vulkan guarantees."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.once

SUBSET = [
    "test_random_programs.py::test_program_agrees_with_numpy",
    "test_faults.py",
    "test_blur.py::test_random_sizes_radii_and_layouts",
]
SUBSET += ["test_arrays.py", "test_kernels.py"]
SUBSET += ["test_sort.py::test_the_work_before_and_after_fuses_in_any_layout"]
SUBSET += ["test_scatter.py::test_rows_share_an_index"]


@pytest.mark.skipif(os.environ.get("TENSEL_MINIMAL") == "1", reason="this whole run is on the minimal device")
def test_results_are_the_same_with_the_minimum_limits():
    scale = float(os.environ.get("TENSEL_TEST_SCALE", "1")) / 3
    environment = os.environ | {"TENSEL_MINIMAL": "1", "TENSEL_TEST_SCALE": str(scale)}
    tests = [str(Path(__file__).parent / name) for name in SUBSET]
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *tests]
    assert subprocess.run(command, env=environment, check=False).returncode == 0
