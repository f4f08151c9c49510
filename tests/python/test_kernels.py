"""Users' kernels: reading, writing, fusion and the tiled form."""

import re

import numpy as np
import pytest

import tensel as ts
from support import DTYPES, ON_GLES, assert_same, both_modes, iota, needs_vulkan, random_array, run, seeds

COPY = "void main() { setOutput(getAAtOutCoords()); }"
STENCIL = """
void main() {
  ivec2 at = getOutputCoords();
  float sum = 0.0;
  for (int dy = -1; dy <= 1; ++dy)
    for (int dx = -1; dx <= 1; ++dx) sum += float(3 * dy + dx + 5) * getA(at.x + dy, at.y + dx);
  setOutput(sum);
}"""
LAYOUTS = [ts.Layout.row_major(16), ts.Layout.pack4(0), ts.Layout.pack4(1), ts.Layout.texel2x2()]


def kernel(body, inputs="A", **options):
    return ts.Kernel(f"void main() {{ {body} }}", list(inputs), **options)


def stencil_reference(x):
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, 1), (3, 3))
    return (windows * (iota(3, 3) + 1)).sum((2, 3))


def dispatches(*tensors):
    before = ts.stats().dispatches
    ts.eval(*tensors)
    return ts.stats().dispatches - before


def small_integers(*shape):
    return random_array(np.random.default_rng(0), shape, ts.float32)


@needs_vulkan
@both_modes
@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (96, 64), (67, 131), (5000, 3), (2, 4100)])
def test_stencil_reads_zeros_outside(mode, shape):
    x = small_integers(*shape)
    assert_same(run(mode, ts.Kernel(STENCIL, ["A"]), x), stencil_reference(x))


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize("shape", [(7, 5), (70, 66)])
def test_any_layout_goes_in_and_comes_out(layout, shape):
    x = small_integers(*shape)
    result = ts.to_layout(ts.Kernel(STENCIL, ["A"])(ts.asarray(x, layout=layout)), layout)
    assert result.storage_bytes() == ts.asarray(stencil_reference(x), layout=layout).storage_bytes()


@both_modes
@pytest.mark.parametrize("shape", [(6, 9), (140, 90)])
def test_views_and_elementwise_work_fuse_on_both_sides(mode, shape):
    x, stencil = small_integers(*shape), ts.Kernel(STENCIL, ["A"])

    def program(x):
        return ts.relu(ts.permute_dims(stencil(x[1:, ::-1] * 2 + 1), (1, 0))[::2] - x[0, 0])

    expected = np.maximum(stencil_reference(x[1:, ::-1] * 2 + 1).T[::2] - x[0, 0], 0)
    assert_same(run(mode, program, x), expected)
    assert dispatches(program(ts.asarray(x))) == 1


@pytest.mark.parametrize("shape", [(128, 256), (128, 255), (64, 64, 3)])
def test_neighbouring_outputs_share_wide_accesses(shape):
    result = ts.relu(ts.Kernel(COPY, ["A"])(ts.asarray(iota(*shape)) * 2))
    (only,) = ts.explain(result).kernels
    assert set(re.findall(r"%(\w+_b\d+)", only.source("spirv"))) == {"input0_b128", "output_b128"}
    assert_same(result, iota(*shape) * 2)


def test_reads_at_swapped_coordinates_transpose():
    swap = kernel("setOutput(getA(getOutputCoords().yx) + getAAtOutCoords());")
    assert_same(swap(ts.asarray(iota(5, 5))), iota(5, 5).T + iota(5, 5))


@both_modes
def test_int_uniforms_move_reads(mode):
    shift = kernel("setOutput(getA(getOutputCoords() + by));", uniforms={"by": "ivec2"})
    x = iota(80, 64)
    expected = np.pad(x, ((3, 0), (0, 4)))[:80, 4:]
    assert_same(run(mode, lambda x: shift(x, uniforms={"by": [-3, 4]}), x), expected)


def test_kernels_chain_with_scans_and_each_other():
    x, stencil = small_integers(9, 11), ts.Kernel(STENCIL, ["A"])
    once = stencil(ts.cumsum(ts.asarray(x), 1))
    expected = stencil_reference(np.cumsum(x, 1))
    assert_same(ts.cumsum(stencil(once) + once, 0), np.cumsum(stencil_reference(expected) + expected, 0))


@needs_vulkan
def test_the_largest_local_array_starts_as_zeros():
    code = (
        "void main() { float v[2048]; int i = getOutputCoords(); v[i] = 1.0; setOutput(v[1] + v[2047 - i]); }"
    )
    assert ts.Kernel(code, [])(shape=(3,)).tolist() == [0, 1, 0]


def test_a_long_producer_is_not_repeated_at_every_read():
    x = ts.asarray(small_integers(9, 11))
    for _ in range(40):
        x = x + 1
    result = ts.Kernel(STENCIL, ["A"])(x)
    assert dispatches(result) == 2
    assert_same(result, stencil_reference(small_integers(9, 11) + 40))


@pytest.mark.parametrize("rank", range(10))
def test_coordinates_shapes_and_strides_at_every_rank(rank):
    x = iota(*(2, 3, 1, 2, 2, 1, 3, 2, 3)[:rank])

    def part(name, i, n):
        return name if n == 1 else f"{name}.{'xyzwuv'[i]}" if n <= 6 else f"{name}[{i}]"

    at = [part("getOutputCoords()", i, rank) for i in range(rank)]
    flat = [f"{at[i]} * {part('outShapeStrides', i, rank - 1)}" for i in range(rank - 1)] + at[-1:]
    sizes = [f"{part('outShape', i, rank)} * {part('AShape', i, rank)}" for i in range(rank)]
    code = f"setOutput(getA({', '.join(at)}) + float({' + '.join(['0', *flat, *sizes])}));"
    assert_same(kernel(code)(ts.asarray(x)), 2 * x + np.float32(sum(n * n for n in x.shape)))


@both_modes
@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("shapes", [((3, 1, 5), (7, 1)), ((5,), ()), ((1, 1), (3, 3)), ((90, 77), (77,))])
def test_reads_at_the_output_broadcast(mode, packed, shapes):
    a, b = (small_integers(*shape) for shape in shapes)
    code = "setOutput(getAAtOutCoords() - 2.0 * getBAtOutCoords());"
    assert_same(run(mode, kernel(code, "AB", packed_inputs=packed, packed_output=packed), a, b), a - 2 * b)


def test_a_packed_read_gives_the_aligned_block_with_zero_padding():
    storage = np.full(16, np.nan, np.float32)
    storage[[0, 1, 2, 3, 4, 6, 8, 9, 12]] = [1, 2, 4, 5, 3, 6, 7, 8, 9]
    x = ts.from_storage(storage, (3, 3), ts.float32, ts.Layout.texel2x2())
    read = kernel("ivec3 c = getOutputCoords(); setOutput(getA(c.x - 1, c.y)[c.z]);", packed_inputs=True)
    top, bottom = [[1, 2, 4, 5]] * 2 + [[3, 0, 6, 0]], [[7, 8, 0, 0]] * 2 + [[9, 0, 0, 0]]
    assert read(x, shape=(4, 3, 4)).tolist() == [[[0] * 4] * 3, top, top, bottom]


@pytest.mark.parametrize("shape", [(), (5,), (3, 5), (2, 3, 3), (81, 83)])
def test_a_packed_output_is_a_block_of_the_last_two_axes(shape):
    lanes = np.indices((1, 1, *shape))[-2:] % 2
    expected = (1 + 2 * lanes[0] + lanes[1]).reshape(shape).astype(np.float32)
    assert_same(kernel("setOutput(vec4(1, 2, 3, 4));", "", packed_output=True)(shape=shape), expected)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(7,), (40, 128)])
def test_typed_reads_and_writes_are_exact(dtype, shape):
    x = random_array(np.random.default_rng(1), shape, dtype)
    suffix = {"b": "AsBool", "i": "AsInt", "u": "AsUint", "f": ""}[dtype.kind]
    if dtype.itemsize == 8:
        suffix = suffix + "64" if suffix else "AsDouble"
    assert_same(kernel(f"setOutput(getA{suffix}(getOutputCoords()));")(ts.asarray(x), dtype=dtype), x)
    assert_same(ts.Kernel(COPY, ["A"])(ts.asarray(x)), x.astype(np.float32))


@pytest.mark.parametrize("seed", seeds(12))
def test_computed_coordinates_give_zero_outside(seed):
    """Offsets and factors of any size wrap as 32-bit integers do, whether or not they are constants."""
    rng = np.random.default_rng(seed)
    x = iota(int(rng.choice([9, 5000, 8192]))) + 1
    numbers = [0, 1, -1, 2, -3, 4, 7, 2**16, 2**30, 2**31 - 1, -(2**31) + 1]
    a, b, c = (int(n) for n in rng.choice(numbers, 3))
    i = np.arange(len(x), dtype=np.int32)
    linear = i * np.int32(a) + np.int32(b)
    places = {
        f"i * {a} + {b}": linear,
        f"(i * {a} + {b}) / 3 + {c}": np.trunc(linear / 3).astype(np.int32) + np.int32(c),
        f"(i - 20) % 7 + (i * {a} + {b} >> 2)": np.fmod(i - 20, 7) + (linear >> 2),
        f"clamp(i * {a} + {b}, 0, AShape - 1)": np.clip(linear, 0, len(x) - 1),
        f"AShape - (i & -4) - (i & 1) + {c}": len(x) - (i & -4) - (i & 1) + np.int32(c),
    }
    for code, at in places.items():
        result = run(
            ["plain", "compiled"][seed % 2], kernel(f"int i = getOutputCoords(); setOutput(getA({code}));"), x
        )
        assert_same(result, np.where((at >= 0) & (at < len(x)), x[at % len(x)], np.float32(0)), code)


def test_empty_tensors():
    add = kernel("setOutput(getA(0, getOutputCoords()) + float(AShape.y));")
    assert add(ts.zeros((0, 4)), shape=3).tolist() == [4, 4, 4]
    assert_same(add(ts.ones((2, 4)), shape=0), np.zeros(0, np.float32))


def test_an_output_that_is_never_set_is_zero():
    assert kernel("if (getOutputCoords() == 1) setOutput(5.0);", "")(shape=3).tolist() == [0, 5, 0]


def test_uniforms_of_every_kind():
    types = {
        "gain": "float",
        "begin": "int[3]",
        "flag": "bool",
        "m": "mat2",
        "v": "uvec2[2]",
        "w": "float[99]",
    }
    code = """int i = getOutputCoords();
      setOutput(gain * float(begin[i]) + float(flag) + (m * vec2(1, 0)).y + float(v[1].x) + w[40 * i]);"""
    values = {
        "gain": 2,
        "begin": np.array([1, -2, 3]),
        "flag": True,
        "m": [[1, 20], [3, 4]],
        "v": [0, 0, 300, 0],
    }
    result = kernel(code, "", uniforms=types)(shape=4, uniforms={**values, "w": iota(99)})
    assert result.tolist() == [323, 357, 407, 321]


def test_new_sizes_and_uniforms_compile_nothing():
    scale = kernel("setOutput(gain * getAAtOutCoords() + float(outShape.x));", uniforms={"gain": "float"})
    ts.eval(scale(ts.asarray(iota(100, 120)), uniforms={"gain": 1}))
    before = ts.stats().kernels_compiled
    assert_same(scale(ts.asarray(iota(104, 116)), uniforms={"gain": 3}), 3 * iota(104, 116) + 104)
    assert ts.stats().kernels_compiled == before


def test_a_compiled_function_takes_a_uniform_at_run_time():
    scale = kernel("setOutput(gain * getAAtOutCoords());", uniforms={"gain": "float"})
    function = ts.compile(lambda x, gain: scale(x, uniforms={"gain": gain}))
    for gain in (2.0, 3.0, ts.asarray(5.0)):
        assert_same(function(ts.asarray(iota(5)), gain), float(gain) * iota(5))


def test_small_inputs_need_no_upload():
    weigh = kernel("ivec2 c = getOutputCoords(); setOutput(getA(c) * getB() + float(AShape.y));", "AB")
    before = ts.stats().bytes_in_use
    result = weigh([[1, 2, 3], [4, 5, 6]], 0.5, shape=(2, 4))
    assert ts.stats().bytes_in_use <= before
    assert result.tolist() == [[3.5, 4, 4.5, 3], [5, 5.5, 6, 3]]


def test_more_inputs_than_a_kernel_can_bind():
    names = [f"x{i}" for i in range(32)]
    total = kernel(f"setOutput({' + '.join(f'getX{i}AtOutCoords() * {i}.0' for i in range(32))});", names)
    arrays = [iota(*[(3,), (2, 3)][i % 2], dtype=[np.float32, np.int16][i % 3 == 0]) + i for i in range(32)]
    tensors = [ts.asarray(a) + ts.asarray(0 * a) for a in arrays]
    assert_same(total(*tensors), sum(a.astype(np.float32) * i for i, a in enumerate(arrays)))


@both_modes
@pytest.mark.parametrize("shape", [(5,), (7, 5), (64, 100)])
def test_several_outputs_share_a_dispatch(mode, shape):
    code = "float x = getAAtOutCoords(); setWhole(int(floor(x))); setPart(fract(x));"
    split = kernel(code, outputs=["whole", "part"])
    x = iota(*shape) / 4 - 1

    def program(x):
        return split(x, dtype=[ts.int32, ts.float32])

    whole, part = run(mode, program, x)
    assert_same(whole, np.floor(x).astype(np.int32))
    assert_same(part, x % 1)
    assert dispatches(*program(ts.asarray(x))) == (2 if ON_GLES else 1)
    assert_same(program(ts.asarray(x))[1] * 2, x % 1 * 2)
    tensor = ts.asarray(x)
    assert_same(program(tensor)[0] + program(tensor)[1] + program(tensor)[1], x + x % 1)


def test_sampling_is_bilinear_and_clamped():
    sample = kernel("ivec2 c = getOutputCoords(); setOutput(sampleA(0.25, float(c.x) * 0.5 - 1.0, c.y));")
    image = iota(2, 3, 2, dtype=np.uint8) ** 2
    rows = 0.75 * image[0] + 0.25 * image[1]
    expected = np.stack([np.interp(np.arange(9) * 0.5 - 1, range(3), rows[:, c]) for c in range(2)], 1)
    assert_same(sample(ts.asarray(image), shape=(9, 2)), expected.astype(np.float32))


def test_random_is_uniform_and_depends_on_the_seed():
    noise = kernel("setOutput(random(seed));", "", uniforms={"seed": "float"})
    a, again, b = (np.asarray(noise(shape=(100, 100), uniforms={"seed": seed})) for seed in (1, 1, 2))
    np.testing.assert_array_equal(a, again)
    assert a.min() >= 0
    assert a.max() < 1
    assert np.histogram(a, 10, (0, 1))[0].min() > 880
    assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.05


def test_a_loop_finishes_or_raises():
    total = kernel("float sum = 0.0; for (int i = 0; i < AShape; ++i) sum += getA(i); setOutput(sum);")
    assert total(ts.ones(60_000), shape=()).item() == 60_000
    try:
        outcome = total(ts.ones(200_000), shape=()).item()
    except ts.DeviceError as error:
        outcome = str(error)
    assert outcome == 200_000 or "cut a loop short" in str(outcome)


REVERSE = """
layout(local_size_x = 8, local_size_y = 4) in;
shared float tile[4][8];
void main() {
  ivec2 here = ivec2(gl_LocalInvocationID.yx), at = ivec2(gl_GlobalInvocationID.yx);
  tile[here.x][here.y] = getA(at);
  barrier();
  setOutputAt(at, tile[3 - here.x][7 - here.y]);
}"""


@both_modes
@needs_vulkan
def test_a_tiled_kernel_shares_memory_and_cannot_write_outside(mode):
    x, reverse = iota(7, 21), ts.Kernel(REVERSE, ["A"])
    tiles = np.pad(x + 1, ((0, 1), (0, 3))).reshape(2, 4, 3, 8)[:, ::-1, :, ::-1]
    assert_same(run(mode, lambda x: reverse(x + 1, groups=(4, 3)) * 2, x), tiles.reshape(8, 24)[:7, :21] * 2)


@needs_vulkan
def test_what_a_tiled_kernel_leaves_unwritten_is_zero():
    ts.eval(ts.asarray(iota(40)) + 1)
    scatter = kernel(
        "int i = int(gl_WorkGroupID.z); setOutputAt(getAAsInt(i), gl_NumWorkGroups.z + uint(i));"
    )
    result = scatter(ts.asarray([3, -1, 40, 39, 2**31 - 1]), shape=40, dtype=ts.uint8, groups=(1, 1, 5))
    assert (result + 1).tolist() == [1, 1, 1, 6, *[1] * 35, 9]
    assert scatter([0], shape=2, groups=0).tolist() == [0, 0]


@needs_vulkan
def test_shared_memory_starts_as_zeros_and_indices_stay_inside():
    code = """layout(local_size_x = 8) in;
      shared int first[4], second[4];
      void main() {
        int i = int(gl_LocalInvocationIndex);
        first[i + 2] = 7;
        barrier();
        setOutputAt(i, first[i] + 10 * second[i - 4]);
      }"""
    assert ts.Kernel(code)(shape=8, groups=1).tolist() == [0, 0, 7, 7, 0, 0, 0, 0]


@pytest.mark.parametrize("passes", ["2", "outShape / 2", "outShape - i - 1"])
@needs_vulkan
def test_a_barrier_may_follow_code_in_which_invocations_part_ways(passes):
    code = """layout(local_size_x = 4) in;
      shared int seen[4];
      void main() {
        int me = int(gl_LocalInvocationIndex), n = 0;
        switch (me) { case 0: n += 10; case 1: n += 10; break; default: n = 5; }
        for (int i = 0; i < 3; ++i) { if (i == me) break; ++n; }
        for (int i = 0; i < PASSES; ++i) {
          barrier();
          if (me == 1 || me == 2) continue;
          if (me == i) continue;
          ++n;
        }
        seen[me] = n;
        barrier();
        setOutputAt(me, seen[3 - me]);
      }"""
    assert ts.Kernel(code.replace("PASSES", passes))(shape=4, groups=1).tolist() == [10, 7, 11, 21]


@needs_vulkan
def test_barriers_work_in_loops():
    code = """layout(local_size_x = 64) in;
      shared float sums[64];
      void main() {
        int row = int(gl_WorkGroupID.x), me = int(gl_LocalInvocationID.x);
        for (int i = me; i < AShape.y; i += 64) sums[me] += getA(row, i);
        for (int step = first; step > 0; step /= 2) {
          barrier();
          if (me < step) sums[me] += sums[me + step];
        }
        if (me == 0) setOutputAt(row, sums[0]);
      }"""
    x = small_integers(5, 333)
    assert_same(
        ts.Kernel(code, ["A"], {"first": "int"})(x, shape=5, groups=5, uniforms={"first": 32}), x.sum(1)
    )


@pytest.mark.parametrize("seed", seeds(20))
def test_random_taps_types_views_and_layouts(seed):
    """Large enough for an invocation to take several outputs."""
    rng = np.random.default_rng(seed)
    shape = (int(rng.integers(4, 8)), *rng.permutation([rng.choice([3, 4, 16, 37]), rng.choice([344, 351])]))
    source, result = (rng.choice([ts.uint8, ts.int16, ts.float16, ts.float32]) for _ in range(2))
    x = rng.integers(0, 9, shape).astype(source)
    taps, stride, axes = rng.integers(-2, 3, (3, 3)), int(rng.integers(1, 3)), tuple(rng.permutation(3))
    packed = rng.random() < 0.3
    view = np.s_[:, :: rng.choice([1, -1]), rng.integers(2) :]

    def tap_sum(lane):
        reads = (f"getA((c + ivec3{lane}) * ivec3(1, 1, {stride}) + ivec3{tuple(t)})" for t in taps.tolist())
        return " + ".join(reads)

    lanes = [(0, 0, 0), (0, 0, 1), (0, 1, 0), (0, 1, 1)][: 4 if packed else 1]
    value = f"{'vec4' if packed else ''}({', '.join(map(tap_sum, lanes))})"
    taps_kernel = kernel(f"ivec3 c = getOutputCoords(); setOutput({value});", packed_output=packed)
    before, after = (LAYOUTS[i] for i in rng.integers(len(LAYOUTS), size=2))

    def program(x):
        return ts.to_layout(ts.permute_dims(taps_kernel(x[view] + 1, shape=shape, dtype=result), axes), after)

    padded = np.pad(x[view] + 1, ((2, 2), (2, 2), (2, shape[2] + 4)))
    windows = (padded[a:, b:, c::stride][: shape[0], : shape[1], : shape[2]] for a, b, c in taps + 2)
    expected = sum(windows).astype(result).transpose(axes)
    assert_same(run(["plain", "compiled"][seed % 2], program, ts.asarray(x, layout=before)), expected)
