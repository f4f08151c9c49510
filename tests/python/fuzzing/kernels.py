"""User kernels on matrices, each beside what it computes in NumPy. Programs call them as `ts.user.NAME`."""

import functools

import numpy as np

import tensel as ts
from fuzzing.oracle import MODELS, require

# What each name does on a device.
LAUNCHERS = {}


def kernel(main, declarations="", results="float32", groups=None, **options):
    """Registers a model of (a, b, n), where n is a uniform. The output has the shape of a."""

    @functools.cache
    def made():
        source = f"{declarations}\nvoid main() {{ {main} }}"
        return ts.Kernel(source, inputs=["A", "B"], uniforms={"n": "int"}, **options)

    def launch(a, b, n):
        tiled = {"groups": groups(a.shape)} if groups else {}
        return made()(a, b, shape=a.shape, dtype=results, uniforms={"n": n}, **tiled)

    def register(function):
        def checked(a, b, n):
            # Small whole numbers are exact as floats and as integers.
            wide = [x.astype(float) for x in (a, b)]
            require(all(x.ndim == 2 and x.size and np.all((abs(x) < 2048) & (x % 1 == 0)) for x in wide))
            result = function(*(x.astype(np.int32) for x in wide), n)
            return result if isinstance(result, tuple) else result.astype(results)

        LAUNCHERS[f"user.{function.__name__}"], MODELS[f"user.{function.__name__}"] = launch, checked
        return function

    return register


def read(x, rows, columns):
    inside = (rows >= 0) & (rows < x.shape[0]) & (columns >= 0) & (columns < x.shape[1])
    return np.where(inside, x[rows % x.shape[0], columns % x.shape[1]], 0)


AT = "ivec2 at = getOutputCoords();"


@kernel(AT + "setOutput(getAAtOutCoords() * float(n) + getB(at.y, at.x));")
def transposed_sum(a, b, n):
    i, j = np.indices(a.shape)
    return a * n + read(b, j, i)


@kernel(
    AT + "float sum = getB(at.x + n, at.y - n);"
    "for (int k = 0; k < 9; ++k) sum += float(k) * getA(at.x + k / 3 - 1, at.y + k % 3 - 1);"
    "setOutput(sum);"
)
def stencil(a, b, n):
    i, j = np.indices(a.shape)
    return read(b, i + n, j - n) + sum(k * read(a, i + k // 3 - 1, j + k % 3 - 1) for k in range(9))


@kernel(
    AT + "int sum = 0;"
    "for (int k = 0; k < n; ++k) { int v = getAAsInt(at.x, at.y + k); if (v < 0) break; sum += v; }"
    "if (sum > 5) { setOutput(sum); return; } setOutput(getBAsInt(at));",
    results="int16",
)
def run_until_negative(a, b, n):
    i, j = np.indices(a.shape)
    terms = np.array([0 * a] + [read(a, i, j + k) for k in range(n)])
    total = (terms * np.logical_and.accumulate(terms >= 0)).sum(0)
    return np.where(total > 5, total, read(b, i, j))


@kernel(
    AT + "int v = getAAsInt(at); setFound(getBAsInt(at.x, v + n)); setOdd((v & 1) == 1);",
    results=["int32", "bool"],
    outputs=["found", "odd"],
)
def look_up(a, b, n):
    return read(b, np.indices(a.shape)[0], a + n), a % 2 == 1


@kernel(
    AT + "setOutput(getA(at).wzyx + float(n) * getB(at));",
    results="float16",
    packed_inputs=True,
    packed_output=True,
)
def turn_blocks(a, b, n):
    i, j = np.indices(a.shape)
    return read(a, i ^ 1, j ^ 1) + n * read(b, i, j)


@kernel(
    "ivec2 here = ivec2(gl_LocalInvocationID.yx), at = ivec2(gl_GlobalInvocationID.yx);"
    "tile[here.x][here.y] = getA(at); barrier();"
    "if (at.y != n) setOutputAt(at, tile[here.y][here.x] + getB(at));",
    "layout(local_size_x = 8, local_size_y = 8) in; shared float tile[8][9];",
    groups=lambda shape: (-(-shape[1] // 8), -(-shape[0] // 8)),
)
def tiled(a, b, n):
    i, j = np.indices(a.shape)
    return (read(a, i - i % 8 + j % 8, j - j % 8 + i % 8) + read(b, i, j)) * (j != n)
