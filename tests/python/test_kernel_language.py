"""GLSL in users' kernels: its operators and functions, and the errors for what cannot run."""

import re

import numpy as np
import pytest

import tensel as ts

# The operands arrive at run time, so that glslang cannot fold the expressions.
OPERANDS = """
float x = getA(0), y = getA(1), z = getA(2);
int i = int(getA(3)), j = int(getA(4)), zero = int(getA(5));
vec3 v = vec3(x, y, z), w = vec3(z, x, 1);
mat3 m = mat3(v, w, vec3(1, y, 0));
struct Pair { vec2 p; int n[2]; };
"""
X, Y, Z = 0.75, -2.5, 3.0
V, W = np.array([X, Y, Z]), np.array([Z, X, 1])
M = np.array([V, W, [1, Y, 0]]).T
M4 = np.array([[*V, 1], [*W, 0], [1, 2, X, 4], [Y, 0, 1, 1]]).T
UNIT = W / np.linalg.norm(W)
COSINE = UNIT @ V
EXPRESSIONS = {
    "vec4(i / j, i % j, i / zero, i % zero)": [-3, -1, 0, 0],
    "vec4(imod(i, j), idiv(i, j, -1.0), idiv(-i, j, 1.0), uint(j) / uint(zero))": [-1, -4, 3, 0],
    "vec4(round(y), round(vec4(x)).x, roundEven(y), trunc(y))": [-2, 1, -2, -2],
    "vec4(i >> 1, j << 3, uint(i) >> 28, ~i ^ j | 8 & i)": [-4, 16, 15, 12],
    "vec4(abs(i), sign(i), sign(y), clamp(i, -1, 1))": [7, -1, -1, -1],
    "vec4(min(uint(i), 5u), max(i, j), min(x, y), max(x, z))": [5, 2, Y, Z],
    "vec4(mod(y, 2.0), fract(y), ceil(y), mix(x, z, 0.5))": [1.5, 0.5, -2, 1.875],
    "vec4(step(x, y), step(y, x), smoothstep(0.0, 1.0, x), fma(x, y, z))": [0, 1, 0.84375, 1.125],
    "vec4(isnan(NAN), isinf(x / float(zero)), isnan(vec4(x)).y, NAN == NAN)": [1, 1, 0, 0],
    "vec4(sin(x), cos(y), tan(z), atan(y, -z))": [np.sin(X), np.cos(Y), np.tan(Z), np.arctan2(Y, -Z)],
    "vec4(asin(x), acos(x), atan(y), radians(z))": [np.arcsin(X), np.arccos(X), np.arctan(Y), np.radians(Z)],
    "vec4(sinh(y), cosh(y), tanh(1000.0 * y), degrees(x))": [np.sinh(Y), np.cosh(Y), -1, np.degrees(X)],
    "vec3(asinh(y), acosh(z), atanh(x))": [np.arcsinh(Y), np.arccosh(Z), np.arctanh(X)],
    "vec4(exp(y), exp2(y), log(z), log2(z))": [np.exp(Y), 2**Y, np.log(Z), np.log2(Z)],
    "vec3(pow(y, z), sqrt(z), inversesqrt(z))": [Y**3, Z**0.5, Z**-0.5],
    "vec3(length(v), distance(v, w), dot(v, w))": [np.linalg.norm(V), np.linalg.norm(V - W), V @ W],
    "cross(v, w)": np.cross(V, W),
    "reflect(v, normalize(w))": V - 2 * COSINE * UNIT,
    "refract(v, normalize(w), x)": X * V - (X * COSINE + np.sqrt(1 - X * X * (1 - COSINE**2))) * UNIT,
    "faceforward(v, v, w)": -V,
    "m * v + w * m": M @ V + W @ M,
    "(m * transpose(m) * 2.0 - m)[j]": (2 * M @ M.T - M)[:, 2],
    "(transpose(mat2x3(v, w)) * m)[1].yxx": (np.array([V, W]) @ M)[[1, 0, 0], 1],
    "outerProduct(v, w.xy)[1]": V * W[1],
    "vec4(inverse(m)[1], determinant(m))": [*np.linalg.inv(M)[:, 1], np.linalg.det(M)],
    "inverse(mat4(v, 1, w, 0, 1, 2, x, 4, y, 0, 1, 1))[2]": np.linalg.inv(M4)[:, 2],
    "inverse(mat2(v, 1))[0]": np.linalg.inv([[X, Z], [Y, 1]])[:, 0],
    "vec4(any(lessThan(v, w)), all(lessThan(v, w)), v == v, not(equal(v, w)).x)": [1, 0, 1, 1],
    "mix(v, w, greaterThan(v, w))": np.minimum(V, W),
    "vec4(v[j], v[j + 1], v[i], (v + w)[j - 1])": [Z, 0, 0, Y + X],
    "(v.zx = w.xy, v[j - 1] = 9.0, v[j + 1] = 8.0, v)": [X, 9, Z],
    "vec2(Pair(v.xy, int[](i, j)).n[j - 1], Pair(v.xy, int[](i, j)) == Pair(v.xy, int[](i, j)))": [2, 1],
    "vec4(bitCount(i), findMSB(i), findLSB(j), findMSB(uint(zero)))": [30, 2, 1, -1],
    "vec3(bitfieldExtract(i, 1, 3), bitfieldInsert(j, i, 4, 2), bitfieldReverse(uint(j)))": [-4, 18, 2**30],
    "vec4(modf(y, z), z, frexp(y, i), i)": [-0.5, -2, -0.625, 2],
    "vec2(ldexp(x, i), intBitsToFloat(floatBitsToInt(x) + (1 << 23)))": [X / 128, 1.5],
    "unpackUnorm4x8(packUnorm4x8(vec4(v, 0.2)))": [191 / 255, 0, 1, 0.2],
    "vec4(unpackSnorm2x16(packSnorm2x16(v.xy)), unpackHalf2x16(packHalf2x16(v.yz)))": [
        24575 / 32767,
        -1,
        Y,
        Z,
    ],
    "(imulExtended(i, 1 << 30, i, j), vec2(i, j))": [-2, 2**30],
}


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expression_has_its_value(expression):
    expected = EXPRESSIONS[expression]
    code = f"void main() {{ {OPERANDS} setOutput(({expression})[getOutputCoords()]); }}"
    result = ts.Kernel(code, ["A"])(ts.asarray([X, Y, Z, -7, 2, 0]), shape=len(expected))
    np.testing.assert_allclose(np.asarray(result), expected, rtol=3e-6, atol=1e-7)


SAVED = r"""#version 300 es
precision highp float;
#define TWICE(x) \
  (2.0 * x)
void main() {
  setOutput(%s);
}"""


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_source_works_as_editors_save_it(mark, end):
    text = mark + SAVED.replace("\n", end) + " // caf\u00e9"
    assert ts.Kernel(text % "TWICE(4.0)")(shape=()).item() == 8
    with pytest.raises(
        ValueError, match=r"line 6: 'nothing': undeclared identifier\n    setOutput\(nothing\);$"
    ):
        ts.Kernel(text % "nothing")(shape=())


def doubling(count, first, step):
    return first + "\n" + "\n".join(step.format(n + 1, n) for n in range(count)) + "\n"


FAULTS = {
    "void main() {\n  float x = 1.0\n  setOutput(x);\n}": "line 3: syntax error",
    "void main() {\n  setOutput(getA(1));\n}": "line 2: .*A has rank 2, so getA takes 2",
    "void main() {\n\n  setOutput(getAAtOutCoords());\n}": "line 3: A does not broadcast",
    "void main() { setOutput(vec4(1)); }": "line 1: .*unless packed_output",
    "void main() { setOutputAt(0, 1.0); }": "line 1: .*tiled form",
    "void main() {\n  setOutput(gl_LocalInvocationID.x);\n}": "line 2: gl_LocalInvocationID belongs",
    "void main() {\n  barrier();\n}": "line 2: barrier.. belongs to the tiled",
    "layout(local_size_x = 4) in; void main() {}": "workgroup size belongs to the tiled",
    "uniform float gain;\nvoid main() {}": "line 1: declare uniforms in",
    "layout(binding = 0) buffer B { float b[]; };\nvoid main() { b[0] = 1.0; }": "line 2: .*buffers",
    "layout(constant_id = 0) const int n = 2;\nvoid main() { setOutput(n); }": "line 2: specialization",
    "void main() {\n  float a[5000];\n  a[getOutputCoords()] = 1.0;\n}": "line 3: a is past the limit",
    "void main() {\n  float a[100000000];\n  a[0] = 1.0;\n}": "line 3: .*at most 16384 numbers",
    "float f(int n);\nfloat f(int n) { return f(n - 1); }\nvoid main() { setOutput(f(3)); }": "Recursion",
    "void main() { tensel_refuse(0); }": "line 1: .*reserved",
    "void main() {\n  for (int i = 0, j = 0; i < 3; ++j) {}\n}": "line 2: this loop never ends",
    "void other() {}": "entry point",
    "": "entry point",
    "v\0o\0i\0d\0": "UTF-16",
    " " * 300_000: "past the limit of 262144",
    "void main() { setOutput(" + "(" * 5000 + "1" + ")" * 5000 + "); }": "brackets nest past",
    "void main() { int x = 1; setOutput(x" + "+x" * 50_000 + "); }": "operators in one expression",
    "void main() { int x = 1; setOutput(x"
    + ("+x" * 900 + "+max(x,x)") * 100
    + "); }": "line 1: the operators",
    "void main() { vec2 v; setOutput(v" + ".yx" * 80_000 + ".x); }": "1: the operators in one",
    "#define M(" + "a," * 300 + "b) b\nvoid main() {}": "a macro's parameters",
    "void main() { int x; " + "x," * 50_000 + "x; }": "commas in one statement",
    doubling(40, "struct S0 { int a; };", "struct S{0} {{ S{1} a, b; }};"): "members of a struct",
    doubling(40, "#define M0 x++;", "#define M{0} M{1} M{1}")
    + "void main() { int x; M40 }": "macros expanded",
    "#define D(x) x x\nvoid main() { int i; " + "D(" * 40 + "i++;" + ")" * 40 + " }": "macros expanded",
    doubling(40, "int f0(int x) { return x * x + 1; }", "int f{0}(int x) {{ return f{1}(f{1}(x)); }}")
    + "void main() { setOutput(f40(getOutputCoords())); }": "functions inlined",
    doubling(99, "void f0() {}", "void f{0}() {{ f{1}(); }}") + "void main() { f99(); }": "calls nest past",
}


@pytest.mark.parametrize(("code", "message"), FAULTS.items(), ids=FAULTS.values())
def test_fault_is_reported(code, message):
    with pytest.raises(ValueError, match=message):
        ts.Kernel(code, ["A"])(ts.ones((2, 5)), shape=3)


@pytest.mark.once
def test_long_code_within_the_limits_compiles():
    terms = "+".join(f"v.x * max(t[{i % 2}], v.y - 1.0)" for i in range(450))
    code = f"void main() {{ vec2 v = vec2(getA(0)); float t[2] = float[](1, 2); setOutput({terms}); }}"
    assert ts.Kernel(code, ["A"])(ts.ones(1)).shape == (1,)


@pytest.mark.once
def test_the_sign_of_an_exponent_is_not_counted_as_an_operator():
    terms = "+".join(["2.5e-1 * x"] * 400)
    kernel = ts.Kernel(f"void main() {{ float x = getA(0); setOutput({terms}); }}", ["A"])
    assert kernel(ts.ones(1)).tolist() == [100]


def test_double_is_exact_or_refused():
    kernel = ts.Kernel("void main() { double x = getA(0); setOutput(float(x + 1e-9lf - x) * 1e9); }", ["A"])
    if ts.default_device().supports(ts.float64):
        assert kernel(ts.ones(1)).tolist() == pytest.approx([1])
    else:
        with pytest.raises(TypeError, match="no float64"):
            kernel(ts.ones(1))


TILED_FAULTS = {
    "void main() { setOutput(1.0); }": "writes with setOutputAt",
    "void main() {\n  setOutputAt(getOutputCoords(), 1.0);\n}": "line 2: the tiled form has no",
    "shared int n;\nvoid main() { atomicAdd(n, 1); }": "line 2: atomic",
    "layout(local_size_x = 1024, local_size_y = 64) in; void main() {}": "65536 invocations is past",
    "shared float a[16000], b[16000]; void main() { a[0] = b[0]; }": "shared variables are past",
    "void main() {\n  if (gl_GlobalInvocationID.x > 2u) return;\n  barrier();\n}": "line 3: .*miss",
    "void main() {\n  for (int i = 0; i < gl_LocalInvocationIndex; ++i)\n barrier();\n}": "line 3: .*miss",
}


@pytest.mark.parametrize(("code", "message"), TILED_FAULTS.items(), ids=TILED_FAULTS.values())
def test_fault_in_the_tiled_form_is_reported(code, message):
    with pytest.raises(ValueError, match=message):
        ts.Kernel(code if "local_size" in code else "layout(local_size_x = 4) in; " + code)(shape=3, groups=1)


@pytest.mark.parametrize("name", ["", "a b", "x;float y", "1x", "gl_x", "a__b", "tensel_x", "\u00e9"])
def test_names_must_be_identifiers(name):
    for options in ({"inputs": [name]}, {"outputs": [name]}, {"uniforms": {name: "float"}}):
        with pytest.raises(ValueError, match="cannot name"):
            ts.Kernel("void main() {}", **options)


@pytest.mark.parametrize("kind", ["", "sampler2D", "float x; int", "int[0]", "vec5", "mat4[99]"])
def test_uniform_types_are_checked(kind):
    with pytest.raises(ValueError, match="cannot have the type"):
        ts.Kernel("void main() {}", uniforms={"u": kind})


def test_names_that_clash_are_reported():
    with pytest.raises(ValueError, match="twice"):
        ts.Kernel("void main() {}", ["a", "A"])
    with pytest.raises(ValueError, match="clashes"):
        ts.Kernel("void main() {}", uniforms={"for": "int"})(shape=1, uniforms={"for": 1})


@pytest.mark.parametrize(
    ("inputs", "options", "error", "message"),
    [
        (1, {}, ValueError, "takes 2 inputs (A, B), but the call gives 1"),
        (2, {"uniforms": {}}, ValueError, "no value for the uniform n"),
        (2, {"uniforms": {"n": [1, 2], "k": 1}}, ValueError, "uniform k, which is not declared"),
        (2, {"uniforms": {"n": 1}}, ValueError, "takes 2 numbers, but the call gives 1"),
        (2, {"uniforms": {"n": [1, 2.5]}}, TypeError, "takes integers"),
        (2, {"uniforms": {"n": [1, 2**40]}}, ValueError, "int32"),
        (2, {"shape": (-1,)}, ValueError, "negative"),
        (2, {"groups": (1, 1, 1, 1)}, ValueError, "one to three"),
        (2, {"dtype": [ts.int8, ts.int8]}, ValueError, "gives 2 element types"),
    ],
)
def test_a_wrong_call_is_reported(inputs, options, error, message):
    kernel = ts.Kernel("void main() {}", ["A", "B"], {"n": "ivec2"})
    with pytest.raises(error, match=re.escape(message)):
        kernel(*[ts.ones(3)] * inputs, **{"uniforms": {"n": [1, 2]}, **options})
