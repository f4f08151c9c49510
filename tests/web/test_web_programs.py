"""Exported programs agree with NumPy on WebGPU and WebGL2."""

import os
import shutil
import subprocess

import numpy as np
import pytest

import programs
import tensel as ts
from support import iota, random_array, seeds

pytestmark = pytest.mark.once

SIZES = [30, 2_000, 9_000, 50_000]
rng = np.random.default_rng(0)


@pytest.mark.parametrize(
    "moves", [programs.movement, programs.fused_scan, programs.anything], ids=lambda moves: moves.__name__
)
@pytest.mark.parametrize("seed", seeds(8))
def test_random_program_agrees_with_numpy(browser, moves, seed, monkeypatch):
    monkeypatch.setattr(programs, "DTYPES", [dtype for dtype in programs.DTYPES if dtype != ts.float64])
    program = programs.Program(seed, SIZES[seed % len(SIZES)], moves)
    print(program)
    module = browser.export(program, program.upload())
    call = {
        f"input{i}": (packing.store(array, 1), array.shape) if array.ndim else array.item()
        for i, (array, packing) in enumerate(program.inputs)
    }
    for backend in browser.backends:
        [[result]] = browser.run(module, backend, [call])
        np.testing.assert_array_equal(result, program.value, backend, strict=True)


def test_run_time_scalars_of_every_width_change_between_calls(browser):
    def function(x, n, gain, add, flag):
        return ts.where(flag, x * gain, -x), n + add

    x, n = iota(5), np.array([0, 1, -(2**40)])
    calls = [(x, n, 2.0, 3, True), (x, n, -0.5, 2**62 + 1, True), (x, n, 1.0, -7, False)]
    browser.check(function, lambda x, n, gain, add, flag: (x * gain if flag else -x, n + add), calls)


def test_captured_tensors_become_weights(browser):
    table, bias = random_array(rng, (300, 77), ts.int8), random_array(rng, (77,), ts.float32)
    captured = ts.to_layout(ts.asarray(table), ts.Layout.pack4(axis=0))
    browser.check(
        lambda x: x * captured + ts.asarray(bias),
        lambda x: x * table + bias,
        [(iota(300, 1),), (-iota(300, 1),)],
    )


def test_outputs_may_be_inputs_constants_empty_or_the_same(browser):
    def function(x, unused):
        y = x + 1
        return x, y, y, ts.reshape(x, (6,)), x[:0], ts.full((2,), 7.0), x[1, 2]

    def reference(x, unused):
        return x, x + 1, x + 1, x.reshape(6), x[:0], np.full(2, 7, np.float32), x[1, 2]

    browser.check(function, reference, [(iota(2, 3), iota(4)), (-iota(2, 3), iota(4))])


def test_long_scan_is_exact_and_takes_few_draws(browser):
    module = browser.export(lambda x: ts.cumsum(x), [np.ones(2**20, np.float32)])
    script = """async ({ module, backend }) => {
        const program = await open(module, backend);
        const sums = await program.run({ x: new Float32Array(2 ** 20).fill(1) }).output.read();
        program.dispose();
        return [sums.length, sums.every((sum, i) => sum == i + 1), program.launches <= 8];
    }"""
    for backend in browser.backends:
        assert browser.evaluate(script, module=module, backend=backend) == [2**20, True, True]


def test_users_kernel_with_a_loop_and_half_precision(browser):
    source = """void main() {
        ivec2 at = getOutputCoords();
        float sum = 0.0;
        for (int i = 0; i <= at.y; i++) sum += getA(at.x, i);
        setOutput(sum * gain / 2.0);
    }"""
    kernel = ts.Kernel(source, inputs=["A"], uniforms={"gain": "float"})
    calls = [(random_array(rng, shape, ts.float16), 4.0) for shape in [(5, 9), (1, 1), (33, 20)]]
    # Lifted for this device first, which must not leak into the export.
    kernel(ts.asarray(calls[0][0]), uniforms={"gain": 1.0}, dtype=ts.float16).tolist()
    browser.check(
        lambda a, gain: kernel(a, uniforms={"gain": gain}, dtype=ts.float16),
        lambda a, gain: np.cumsum(a, 1) * 2,
        calls,
        {0: (0, 1)},
    )


def test_tiled_kernel_runs_on_webgpu_and_is_refused_for_webgl2(browser):
    source = """layout(local_size_x = 8) in;
    shared float tile[8];
    void main() {
        tile[gl_LocalInvocationID.x] = getA(int(gl_GlobalInvocationID.x));
        barrier();
        setOutputAt(int(gl_GlobalInvocationID.x), tile[7u - gl_LocalInvocationID.x]);
    }"""
    kernel = ts.Kernel(source, inputs=["A"])

    def function(x):
        return kernel(x, groups=(x.shape[0] // 8,))

    calls = [(iota(16),)]
    browser.check(function, lambda x: x.reshape(-1, 8)[:, ::-1].ravel(), calls, backends=["webgpu"])
    with pytest.raises(ValueError, match="webgl2"):
        browser.export(function, calls[0])


def test_command_exports_a_kernel(browser, tmp_path):
    command = os.environ.get("TENSEL_COMMAND") or shutil.which("tensel")
    if not command:
        pytest.skip("set TENSEL_COMMAND, or put tensel on PATH")
    (tmp_path / "affine.glsl").write_text("void main() { setOutput(getAAtOutCoords() * gain + shift.y); }")
    options = ["--input=A=float32:4,3", "--dynamic=A:0=1,64", "-u", "gain:float", "-u", "shift:vec2=0,5"]
    subprocess.run(
        [command, "export", tmp_path / "affine.glsl", "--web", browser.folder, *options], check=True
    )
    for backend in browser.backends:
        [[result]] = browser.run("/affine.js", backend, [{"A": iota(7, 3), "gain": 2}])
        np.testing.assert_array_equal(result, iota(7, 3) * 2 + 5, strict=True)


def test_index_out_of_range_spoils_all_that_is_made_from_it(browser, backend):
    module = browser.export(lambda x, at: ts.take(x, at), [iota(3), np.zeros(3, np.int32)])
    script = """async ({ module, backend }) => {
        const program = await open(module, backend);
        const take = (x, ...at) => program.run({ x, at: new Int32Array(at) }).output;
        const x = new Float32Array([5, 6, 7]);
        const [good, bad] = [take(x, 2, -3, 1), take(x, 0, -9, 1)];
        return [[...(await good.read())], await errorOf(() => take(bad, 0, 1, 2).read())];
    }"""
    good, error = browser.evaluate(script, module=module, backend=backend)
    assert good == [7, 5, 6]
    assert error.startswith("RangeError")
    assert "index -9 is out of range" in error


def test_each_call_draws_fresh_random_numbers(browser, backend):
    generator = ts.random.default_rng(0)
    module = browser.export(lambda x: x + generator.random(x.shape), [np.zeros(4000, np.float32)])
    [[a], [b]] = browser.run(module, backend, [{"x": np.zeros(4000, np.float32)}] * 2)
    assert abs(a.mean() - 0.5) < 0.05
    assert abs(np.corrcoef(a, b)[0, 1]) < 0.15
