"""Tensors past one binding and past 32-bit indices, at sizes that a software driver can afford."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tensel as ts
from support import assert_same, needs_vulkan

pytestmark = [
    pytest.mark.once,
    pytest.mark.skipif(ts.default_device().max_buffer_bytes <= 2**27, reason="the device has no pages"),
    needs_vulkan,
]

LONG = 2**33 + 5


def test_small_tensors_are_right_by_the_ways_of_large_ones():
    scale = float(os.environ.get("TENSEL_TEST_SCALE", "1")) / 8
    settings = {"TENSEL_TEST_LARGE": "1", "TENSEL_TEST_ELEMENTS": "50000", "TENSEL_TEST_SCALE": str(scale)}
    subset = [
        "test_large_sizes.py",
        "test_random_programs.py::test_program_agrees_with_numpy",
        "test_large.py::test_the_setting_takes_effect",
    ]
    tests = [str(Path(__file__).parent / name) for name in subset]
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *tests]
    assert subprocess.run(command, env=os.environ | settings, check=False).returncode == 0


def test_the_setting_takes_effect():
    source = ts.explain(ts.asarray(np.zeros(2000, np.float32)) + 1).kernels[0].source("spirv")
    is_set = os.environ.get("TENSEL_TEST_LARGE") == "1"
    assert ("PhysicalStorageBuffer" in source, "OpShiftRightLogical %ulong" in source) == (is_set, is_set)


def test_a_tensor_past_the_least_binding_range_is_right():
    host = np.arange(2**25 + 1000, dtype=np.int32)
    x = ts.asarray(host)
    assert_same(x[::-1] + x, np.full_like(host, host.size - 1))
    assert_same(x[-3:], host[-3:])


@pytest.mark.skipif(ts.default_device().max_buffer_bytes < 5 << 30, reason="needs a tensor of 4 GiB")
def test_rows_that_lie_gibibytes_apart_are_reached():
    """Only the memory that holds elements is touched, so this is cheap on any device."""
    host = np.random.default_rng(0).integers(0, 9, (5, 300), np.uint8)
    x = ts.to_layout(ts.asarray(host), ts.Layout.strided([2**30 + 2**20 - 75, 1]))
    ts.eval(x)
    assert ts.stats().bytes_in_use > 2**32
    assert_same(x.T + 1, host.T + 1)
    assert_same(ts.sum(x, axis=0, dtype=ts.uint8), host.sum(0, np.uint8))
    assert_same(ts.cumsum(x, axis=1, dtype=ts.uint8), host.cumsum(1, np.uint8))
    assert_same(ts.take(x, ts.asarray([4, 0, 2]), axis=0), host[[4, 0, 2]])


def test_places_past_32_bits_are_exact():
    assert_same(ts.arange(LONG)[-7:], np.arange(LONG - 7, LONG))
    assert_same(ts.arange(LONG)[:: -(2**31 + 1)], np.arange(LONG - 1, -1, -(2**31 + 1)))
    row = np.arange(1009, dtype=np.int32)
    repeated = ts.broadcast_to(ts.asarray(row), (2**24, row.size)).reshape(-1)
    assert_same(repeated[5 :: 2**30 + 1], row[np.arange(5, repeated.size, 2**30 + 1) % row.size])
    padded = ts.pad(repeated, 3, mode="reflect")
    assert_same(padded[-5:], np.pad(row, 3, mode="reflect")[-5:])


def test_the_driver_never_sees_a_constant_divisor_of_64_bits():
    function = ts.compile(lambda x: x // 67 + x % (2**40 + 1))
    host = np.arange(-500, 500) * (2**33 + 1)
    source = function.explain(host).kernels[0].source("spirv")
    divisors = re.findall(r"OpUDiv %ulong \S+ (\S+)", source)
    assert divisors
    assert not set(divisors) & set(re.findall(r"(\S+) = OpConstant", source))
    assert_same(function(host), host // 67 + host % (2**40 + 1))


def test_random_numbers_do_not_repeat_after_32_bits_of_places():
    numbers = ts.random.default_rng(1).random(LONG)
    assert len(set(ts.concat([numbers[:4], numbers[2**32 : 2**32 + 4]]).tolist())) == 8


@pytest.mark.parametrize("operation", [lambda x: ts.topk(x, 3)[1], ts.nonzero])
def test_what_counts_in_32_bits_names_its_limit(operation):
    with pytest.raises(MemoryError, match=f"limit of {2**31 - 2**24}"):
        ts.eval(operation(ts.broadcast_to(ts.asarray([1.0]), LONG)))
