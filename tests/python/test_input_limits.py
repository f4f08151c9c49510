"""Pictures, arrays and modules past their limits are refused within a little memory and time."""

import io
import os
import struct

import numpy as np
import pytest
from PIL import Image

import tensel as ts
from capped import outcomes
from pictures import noise, png

pytestmark = pytest.mark.once

PICTURE = "ts.image.read({!r}, device='none')"
ARRAY = "ts.load_npy({!r}, device='none')"
BINARY = "ts.SpirvModule(open({!r}, 'rb').read())"
ASSEMBLY = "ts.SpirvModule.from_assembly(open({!r}).read())"
GLSL = "ts.SpirvModule.from_glsl('#version 450\\n' + open({!r}).read())"


def jpeg(side=8, metadata=b"", **options):
    """Of 8x8 pixels, whatever it declares."""
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, "JPEG", **options)
    data = file.getvalue()
    at = data.index(b"\xff\xc2" if options else b"\xff\xc0") + 5
    return data[:2] + metadata + data[2:at] + struct.pack(">HH", side, side) + data[at + 4 :]


def npy(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
    return file.getvalue()


def chain(count, step):
    return "\n".join(step.format(n + 1, n) for n in range(count)) + "\n"


def with_types(types):
    return f"OpCapability Shader\n%t0 = OpTypeInt 32 0\n%one = OpConstant %t0 1\n{types}"


def with_calls(count, body):
    return "void f0() {}\n" + chain(count, "void f{0}() {{" + body + "}}") + f"void main() {{ f{count}(); }}"


# The call, the file's start, the size that it is stretched to, and the cause.
CASES = [
    (PICTURE, png(noise(4, 16), 16, size=(16384, 16384)), 0, "cannot hold 16384x16384 pixels"),
    (PICTURE, png(noise(1), size=(2**28, 1)), 0, "cannot hold 268435456x1 pixels"),
    (PICTURE, png(noise(3)), 2**32 + 1, "past the limit of 4 GiB"),
    (PICTURE, jpeg(16000), 0, "cannot hold 16000x16000 pixels"),
    (PICTURE, jpeg(16001, progressive=True), 0, "cannot hold 16001x16001 pixels"),
    (PICTURE, jpeg(metadata=b"\xff\xe1\0\2?\xff" * 500_000), 0, "limit of 10000 segments"),
    (ARRAY, npy((2**14, 2**14)), 0, "takes 1073741824 bytes, but 0 follow"),
    (ARRAY, npy((1,) * 17), 0, "rank 17 is past the limit of 16"),
    (ARRAY, npy((1,)), 2**32, "bytes follow the end"),
    (BINARY, b"\3\2\x23\7", 2**24 + 4, "past the limit of 16 MiB"),
    (ASSEMBLY, b"", 2**26 + 1, "past the limit of 64 MiB"),
    (
        ASSEMBLY,
        with_types(chain(100, "%t{0} = OpTypeArray %t{1} %one")),
        0,
        "types nest past the limit of 64",
    ),
    (ASSEMBLY, with_types(chain(50, "%t{0} = OpTypeStruct %t{1} %t{1}")), 0, "limit of 1048576 parts"),
    (GLSL, with_calls(50, "f{1}(); f{1}();"), 0, "limit of 16777216 instructions"),
    (GLSL, with_calls(100, "f{1}();"), 0, "calls nest past the limit of 64"),
    (GLSL, "", 2**22, "past the limit of 4194304"),
    (GLSL, chain(50, "#define M{0} M{1} M{1}") + "M50", 0, "SpirvModule: line 52: with macros expanded"),
    (GLSL, "void main() { int x; x" + "+x" * 100_000 + "; }", 0, "operators in one expression"),
]


def test_refusals_are_cheap(tmp_path):
    for number, (_, content, size, _) in enumerate(CASES):
        path = tmp_path / str(number)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if size:
            os.truncate(path, size)
    calls = [call.format(str(number)) for number, (call, *_) in enumerate(CASES)]
    for (*_, cause), outcome in zip(CASES, outcomes(calls, tmp_path), strict=True):
        assert outcome.startswith("ValueError"), cause
        assert cause in outcome


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [("1", "flat.png", {"optimize": True}), ("L", "flat.jpg", {"optimize": True, "progressive": True})],
)
def test_the_best_compressed_pictures_are_read(mode, name, options, tmp_path):
    Image.new(mode, (4096, 2048)).save(tmp_path / name, **options)
    assert ts.image.read(tmp_path / name, device="none").shape == (2048, 4096, 1)


def test_a_module_may_hold_a_long_table():
    table = ", ".join(f"-{i}.5" for i in range(6000))
    module = ts.SpirvModule.from_glsl(f"""#version 450
        layout(binding = 0) buffer B {{ float b; int i; }};
        const float first[] = {{{table}}}, second[] = float[]({table});
        void main() {{ b = first[i] + second[i]; }}""")
    assert [binding.name for binding in module.bindings] == ["B"]
