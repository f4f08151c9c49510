"""Checks the installed wheel: what it holds, what it loads and exports, and that it works beside its peers.

Arguments name modules to import before Tensel, and after it once the argument is `tensel`.
"""

import importlib
import importlib.metadata
import re
import subprocess
import sys
from pathlib import Path

for name in [*sys.argv[1:], "tensel"]:
    importlib.import_module(name)
ts = sys.modules["tensel"]
package = Path(ts.__file__).parent
assert package.is_relative_to(sys.prefix), package
(extension,) = package.glob("*.so")


def output(*command):
    return subprocess.check_output(command, text=True)


# Every Linux system has these; the wheel must bring any other.
SYSTEM = {"libc", "libm", "libdl", "libpthread", "libstdc++", "libgcc_s", "libz"}
for name, path in re.findall(r"(\S+?)\.so\S* => (\S+)", output("ldd", extension)):
    assert name in SYSTEM or Path(path).resolve().is_relative_to(sys.prefix), f"{name} comes from {path}"

# Templates of the C++ library are weak, and the same everywhere.
exported = re.findall(r"^\w+ [TDB] (\S+)$", output("nm", "-D", "--defined-only", extension), re.MULTILINE)
assert set(exported) - {"_init", "_fini"} == {"PyInit__core"}, exported

notices = " ".join(path.name for path in (package / "notices").iterdir())
for library in (
    "glslang",
    "spirv-tools",
    "spirv-cross",
    "cli11",
    "fmt",
    "spng",
    "exif",
    "jpeg",
    "xxhash",
    "nanobind",
):
    assert library in notices, library

command = Path(sys.executable).with_name("tensel")
assert output(command, "--version").split() == ["tensel", importlib.metadata.version("tensel")]

# These reach the libraries that peers also carry: the JPEG and PNG codecs, glslang and SPIRV-Tools.
for file in ("grey.jpg", "grey.png"):
    ts.image.write(file, ts.full((8, 8, 3), 100, dtype=ts.uint8))
    doubled = ts.Kernel("void main() { setOutput(2.0 * getAAtOutCoords()); }", inputs=["A"])(
        ts.image.read(file)
    )
    assert doubled.tolist() == [[[200.0] * 3] * 8] * 8
