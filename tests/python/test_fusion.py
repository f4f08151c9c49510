"""Chains become one kernel with no full-size temporary, and new sizes rarely compile."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pytest

import tensel as ts
from support import ON_GLES, assert_same, both_modes, iota, needs_vulkan, random_array, run

# The draws that come before a scan's own, where kernels are fragment shaders.
SCAN_PASSES = ("scan_totals", "scan_prefixes") if ON_GLES else ()


def evaluate(y):
    """The dispatches that it takes, and the memory that it leaves in use."""
    before = ts.stats()
    ts.eval(y)
    after = ts.stats()
    return after.dispatches - before.dispatches, after.bytes_in_use - before.bytes_in_use


@pytest.mark.parametrize("axes", [(0, 2, 1), (2, 0, 1)], ids=str)
@pytest.mark.parametrize("axis", range(3))
def test_arithmetic_and_a_permutation_fold_into_a_scan(axes, axis):
    rng = np.random.default_rng(0)
    a, b = random_array(rng, (64, 96, 128), ts.float32), random_array(rng, (128,), ts.float32)
    y = ts.cumsum(ts.permute_dims(ts.relu(ts.asarray(a) * b + 1), axes), axis) * 2
    plan = ts.explain(y)
    assert [kernel.name for kernel in plan.kernels if kernel.name not in SCAN_PASSES] == ["scan"]
    assert plan.temporary_bytes < a.nbytes / (1.5 if ON_GLES else 8)
    assert evaluate(y)[1] < 1.25 * a.nbytes
    assert_same(y, np.maximum(a * b + 1, 0).transpose(axes).cumsum(axis) * 2)


def test_views_casts_and_layouts_fold_into_one_kernel():
    x = ts.asarray(iota(32, 50, 60), layout=ts.Layout.pack4())
    y = ts.to_layout(ts.where(x > 5, x, 0)[::-1, 3:].T.astype(ts.float16) + 1, ts.Layout.texel2x2())
    assert ts.explain(y).temporary_bytes == 0
    assert evaluate(y)[0] == 1


@pytest.mark.parametrize(("radius", "temporaries"), [(7, 1 if ON_GLES else 0), (100, 1)])
def test_only_a_wide_blur_has_a_temporary(radius, temporaries):
    x = ts.asarray(np.zeros((4, 256, 256), np.float32))
    y = ts.image.box_blur(ts.permute_dims(x * 2, (1, 2, 0)), radius, alpha=False) + 1
    assert ts.explain(y).temporary_bytes // ts.explain(y).output_bytes == temporaries


def test_a_long_chain_of_reshaped_permutations_is_cut_before_its_indices_explode():
    expected = iota(5, 7)
    x = ts.asarray(expected)
    for _ in range(40):
        x, expected = ts.reshape(x.T, (5, 7)), expected.T.reshape(5, 7)
    assert 1 < len(ts.explain(x).kernels) < 10
    assert_same(x, expected)


def test_a_view_written_twice_and_many_numbers_still_fuse():
    a = iota(6, 9) % 3
    x, expected = ts.asarray(a), a
    for _ in range(12):
        x, expected = x * -1 + 2, expected * -1 + 2
    y, expected = ts.cumsum(x, axis=1), expected.cumsum(axis=1)
    result = y[:, 1:].T * y[:, 1:].T
    assert [kernel.name for kernel in ts.explain(result).kernels if kernel.name not in SCAN_PASSES] == [
        "scan"
    ]
    assert_same(result, expected[:, 1:].T ** 2)


def test_explain_shows_the_kernels_without_running_them():
    y = ts.cumsum(ts.asarray(iota(100)) * 2)
    before = ts.stats()
    plan = ts.explain(y)
    assert {"multiply", "cumsum"} <= set(plan.kernels[0].operations)
    assert "OpEntryPoint GLCompute" in plan.kernels[0].source("spirv")
    assert "cumsum" in str(plan)
    after = ts.stats()
    assert (after.dispatches, after.kernels_compiled) == (before.dispatches, before.kernels_compiled)
    ts.eval(y)
    assert ts.explain(y).kernels == []


FAMILIES = {
    "map": (lambda n: (n,), lambda xp, x: x * 3 - 7),
    "broadcast": (lambda n: (n, 5), lambda xp, x: x * x[:1] - x[:, :1]),
    "slice": (lambda n: (n,), lambda xp, x: x[len(x) // 3 :: 2] - len(x)),
    "scan": (lambda n: (n,), lambda xp, x: xp.cumsum(x - 2)),
    "transpose": (lambda n: (n, 37), lambda xp, x: x.T - 1),
    "row scan": (lambda n: (24, n), lambda xp, x: xp.cumsum(x * 5, axis=1)),
    "column scan": (lambda n: (n, 24), lambda xp, x: xp.cumsum(x * 5, axis=0)),
    "square": (lambda n: (n, n), lambda xp, x: x.T + x),
}


def sweep(family):
    shape_of, function = FAMILIES[family]
    data = random_array(np.random.default_rng(0), (1_000_000,), ts.float32)
    # The large squares are sampled, with a step that reaches every alignment.
    for n in [*range(1, 100), *range(100, 1001, 13 if family == "square" else 1)]:
        a = data[: np.prod(shape_of(n))].reshape(shape_of(n))
        assert_same(function(ts, ts.asarray(a)), function(np, a), f"size {n}")
    return ts.stats().kernels_compiled, ts.stats().bytes_in_use


@pytest.mark.parametrize("family", FAMILIES)
def test_a_thousand_sizes_compile_at_most_twenty_kernels(family):
    # In a new process, where no earlier test has compiled any of them.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        kernels, bytes_in_use = process.submit(sweep, family).result()
    print(kernels, "kernels")
    # There, a scan has three kinds of kernel.
    assert kernels <= (30 if ON_GLES else 20)
    assert bytes_in_use == 0


@needs_vulkan
@both_modes
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_products_are_stored_straight_into_their_concatenation(dtype, mode):
    def program(xp, x, a, b):
        return xp.concat([xp.maximum(x @ a, 0), x @ b, x @ a + 1], axis=1)

    def tangled(xp, x, a, b):
        first = xp.maximum(x @ a, 0)
        return xp.concat([first, first * (x @ b)[:, :5]], axis=1)

    rng = np.random.default_rng(0)
    arrays = [random_array(rng, shape, np.dtype(dtype)) for shape in [(70, 9), (9, 5), (9, 33)]]
    assert "map" not in [kernel.name for kernel in ts.explain(program(ts, *map(ts.asarray, arrays))).kernels]
    for function in (program, tangled):
        assert_same(run(mode, partial(function, ts), *arrays), function(np, *arrays))


@needs_vulkan
def test_a_residual_stream_does_not_break_its_layer_norms_up():
    x, w = ts.asarray(iota(40, 128)), ts.asarray(iota(128, 128))
    for _ in range(40):
        x = x + ts.layer_norm(x) @ w
    kernels = ts.explain(x).kernels
    assert [kernel.name for kernel in kernels if "sum" in kernel.operations] == ["reduce"] * 40


def test_products_can_cover_a_tensor_of_any_complexity():
    a = iota(16, 16, dtype=np.float32)
    x, eye = ts.asarray(a), ts.asarray(np.eye(16, dtype=np.float32))
    for steps in range(90, 97):
        y = x
        for _ in range(steps):
            y = -y
        y[:8], y[8:] = x[8:] @ eye, x[:8] @ eye
        assert_same(y, np.roll(a, 8, axis=0))


def test_products_that_leave_a_gap_keep_what_was_there():
    def program(y, x, eye):
        y[:5, :6] = x[:5] @ eye[:, :6]
        y[2:7, 6:] = x[:5] @ eye[:, :4]
        y[5:] = x[5:] @ eye
        return y

    arrays = np.full((10, 10), -1, np.float32), iota(10, 10, dtype=np.float32), np.eye(10, dtype=np.float32)
    assert_same(program(*map(ts.asarray, arrays)), program(*arrays))
