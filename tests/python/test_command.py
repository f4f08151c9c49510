"""The tensel command and the examples. TENSEL_COMMAND names the command; else it is found on PATH."""

import contextlib
import json
import os
import pty
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps
from scipy import ndimage

import tensel as ts
from pictures import ICC, box_blur, exif, noise, png
from support import needs_vulkan

COMMAND = shutil.which(os.path.abspath(given) if (given := os.environ.get("TENSEL_COMMAND")) else "tensel")
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
ARRAY = np.random.default_rng(0).integers(-9, 10, (3, 4, 5)).astype(np.float32)

pytestmark = pytest.mark.skipif(not (COMMAND or given), reason="set TENSEL_COMMAND, or put tensel on PATH")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, with photo.jpg and a.npy in it."""
    # Child processes must find the package even where PYTHONPATH is relative.
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(os.path.abspath, sys.path)))
    monkeypatch.chdir(tmp_path)
    Image.fromarray(noise(3, height=30, width=41)).save("photo.jpg", exif=exif(6), icc_profile=ICC)
    np.save("a.npy", ARRAY)
    return tmp_path


def execute(*command, status=0):
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == status, result.stderr
    return result


def tensel(arguments, status=0):
    return execute(COMMAND, *shlex.split(arguments), status=status)


def assert_is_blurred_photo(name, radius):
    with Image.open("photo.jpg") as photo, Image.open(name) as result:
        assert_array_equal(np.asarray(result), box_blur(np.asarray(ImageOps.exif_transpose(photo)), radius))
        assert result.info["icc_profile"] == ICC
        assert 0x0112 not in result.getexif()


def test_blur_turns_the_photo_upright_and_keeps_its_profile():
    result = tensel("blur photo.jpg -o 'my résumé.png' --radius 3")
    assert_is_blurred_photo("my résumé.png", 3)
    assert "uint8 [41, 30, 3]" in result.stdout
    assert ("software driver" in result.stderr) == ts.zeros(1).device.is_software


def test_blur_keeps_16_bits_and_may_replace_its_input():
    pixels = noise(3, 16)
    Path("deep.png").write_bytes(png(pixels, 16))
    tensel("blur deep.png -o deep.png -r 010")
    assert_array_equal(np.asarray(ts.image.read("deep.png")), box_blur(pixels, 10), strict=True)


@pytest.mark.parametrize(("flag", "centre"), [("", (255, 255, 255, 85)), ("--no-alpha", (255, 85, 85, 85))])
def test_blur_weights_by_alpha_unless_told_not_to(flag, centre):
    Path("row.png").write_bytes(png(np.array([[[255, 0, 0, 0], [255] * 4, [255, 0, 0, 0]]], np.uint8)))
    tensel(f"blur row.png -o out.png --radius 1 {flag}")
    with Image.open("out.png") as result:
        assert result.getpixel((1, 0)) == centre


def test_sigma_gives_a_gaussian_blur():
    pixels = noise(3)
    Path("in.png").write_bytes(png(pixels))
    tensel("blur in.png -o out.png --sigma 1.5 --edge wrap")
    expected = ndimage.gaussian_filter(pixels.astype(float), (1.5, 1.5, 0), mode="wrap")
    with Image.open("out.png") as result:
        assert abs(np.asarray(result) - expected).max() < 0.501


def test_one_bad_picture_is_reported_and_the_rest_finish():
    Path("album").mkdir()
    for name in ("a.jpg", "b c.JPG", "z.jpeg"):
        shutil.copy("photo.jpg", Path("album", name))
    Path("album/cut.jpg").write_bytes(Path("photo.jpg").read_bytes()[:-50])
    Path("album/notes.txt").write_text("not a picture")
    result = tensel("blur album photo.jpg missing.png -o new/out --format png -r 3", status=1)
    assert sorted(os.listdir("new/out")) == ["a.png", "b c.png", "photo.png", "z.png"]
    for path in Path("new/out").iterdir():
        assert_is_blurred_photo(path, 3)
    for cause in (
        "'album/cut.jpg': the JPEG is truncated",
        "'missing.png': No such file",
        "2 of 6 pictures failed",
    ):
        assert cause in result.stderr
    assert "wrote 4 of 6" in result.stdout
    assert "#" not in result.stderr


@pytest.mark.once
@pytest.mark.parametrize(
    ("arguments", "line"),
    [("blur photo.jpg -o out/ -r 3", b"#] 1/1, "), ("cumsum a.npy -o out", b"working, 0 s")],
)
def test_a_terminal_gets_progress_that_is_then_erased(arguments, line):
    screen, terminal = pty.openpty()
    subprocess.run([COMMAND, *arguments.split()], stderr=terminal, timeout=300, check=True)
    os.close(terminal)
    shown = b""
    # Linux reports the end of a terminal as an error.
    with open(screen, "rb", buffering=0) as reader, contextlib.suppress(OSError):
        while part := reader.read(4096):
            shown += part
    assert line in shown
    assert b" s" not in shown.rsplit(b"\r\x1b[K")[-1].split(b"tensel: note")[0]
    assert "\x1b" not in tensel(arguments).stderr


def test_no_result_replaces_an_input_through_a_link():
    Path("out").mkdir()
    Path("out/photo.jpg").symlink_to("../photo.jpg")
    assert "would replace the input 'photo.jpg'" in tensel("blur photo.jpg -o out -r 1", status=1).stderr


def test_quality_sets_a_jpegs_size():
    tensel("blur photo.jpg -o fine.jpg -r 1")
    tensel("blur photo.jpg -o coarse.jpg -r 1 --quality 20")
    assert os.path.getsize("coarse.jpg") < os.path.getsize("fine.jpg")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("permute a.npy --axes 2,0,1", ARRAY.transpose(2, 0, 1)),
        ("permute --axes -1,1,0 a.npy", ARRAY.T),
        ("cumsum a.npy", ARRAY.cumsum()),
        ("cumsum a.npy --axis 0", ARRAY.cumsum(0)),
        ("cumsum a.npy --axis -1 --exclusive", ARRAY.cumsum(2) - ARRAY),
        ("cumsum a.npy --axis 1 --reverse --device vulkan", ARRAY[:, ::-1].cumsum(1)[:, ::-1]),
    ],
)
def test_arrays_agree_with_numpy(arguments, expected):
    np.save("a.npy", ARRAY.astype(">f4", order="F"))
    tensel(f"{arguments} -o a.npy")
    assert_array_equal(np.load("a.npy"), expected, strict=True)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("blur missing.jpg -o out.png -r 1", 1, "cannot read 'missing.jpg': No such file"),
        ("blur cut.jpg -o out.png -r 1", 1, "truncated"),
        ("blur a.npy -o out.png -r 1", 1, "neither PNG nor JPEG"),
        ("blur clear.png -o out.jpg -r 1", 1, "transparency"),
        ("blur photo.jpg -o out.npy -r 1", 1, "must end in .png"),
        ("blur photo.jpg -o nowhere/out.png -r 1", 1, "cannot write 'nowhere/out.png'"),
        ("blur photo.jpg -o out.png -r -1", 1, "radius -1"),
        ("blur photo.jpg -o out.png -r 2.5", 2, "'2.5' is not a whole number"),
        ("blur photo.jpg -o out.png", 2, "--radius or --sigma is required; see 'tensel blur --help'"),
        ("blur photo.jpg -o out.png -r 1 --sigma 1", 2, "excludes"),
        ("blur photo.jpg -o out.png --sigma -2", 1, "sigma is -2"),
        ("blur photo.jpg -o out.png --sigma 1,5", 2, "--sigma"),
        ("blur photo.jpg -o out.png --sigma ''", 2, "--sigma"),
        ("blur photo.jpg -o out.png -r 1 --format jpg", 2, "--format is for a folder"),
        ("blur photo.jpg clear.png -o out.png -r 1", 2, "must be a folder"),
        ("blur photo.jpg clear.png -o . -r 1", 1, "would replace the input 'photo.jpg'"),
        ("blur out.jpg out.png -o new -r 1 --format png", 1, "would both be written to 'new/out.png'"),
        ("blur photo.jpg clear.png -o new -r 1 --device abacus", 1, "no device 'abacus'"),
        ("blur photo.jpg clear.png -o new -r -1", 1, "radius -1"),
        ("blur photo.jpg clear.png -o new -r 1 --quality 0", 1, "quality is 0"),
        ("--device abacus blur photo.jpg -o out.png -r 1", 1, "no device 'abacus'"),
        ("cumsum a.npy -o out.npy --device abacus", 1, "no device 'abacus'"),
        ("cumsum a.npy -o out.npy --axis 3", 1, "axis 3"),
        ("cumsum a.npy -o out.npy --axis ''", 2, "--axis"),
        ("cumsum photo.jpg -o out.npy", 1, "not a .npy"),
        ("permute a.npy -o out.npy --axes 0,0,1", 1, "[0, 0, 1]"),
        ("permute a.npy -o out.npy --axes 1,0", 1, "[1, 0]"),
        ("sharpen", 2, "sharpen"),
        ("", 2, "subcommand"),
    ],
)
def test_failure_is_one_line_and_changes_no_file(folder, arguments, status, cause):
    Path("cut.jpg").write_bytes(Path("photo.jpg").read_bytes()[:-50])
    Path("clear.png").write_bytes(png(noise(4)))
    for name in ("out.png", "out.jpg", "out.npy"):
        Path(name).write_text("precious")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = tensel(arguments, status)
    (line,) = result.stderr.splitlines()
    assert line.startswith("tensel: error: ")
    assert cause in line
    assert result.stdout == ""
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_without_a_driver_it_says_what_to_install(monkeypatch):
    for variable in ("VK_ICD_FILENAMES", "VK_DRIVER_FILES", "__EGL_VENDOR_LIBRARY_FILENAMES"):
        monkeypatch.setenv(variable, "none.json")
    assert "mesa-vulkan-drivers" in tensel("devices", status=1).stderr


def test_devices_lists_each_device():
    lines = tensel("devices").stdout.splitlines()
    for line, device in zip(lines, ts.devices(), strict=True):
        assert line.startswith(f"{device.id}  {device.name}")
        assert ("software" in line) == device.is_software
    assert sum("(default)" in line for line in lines) == 1


@pytest.mark.once
def test_devices_as_json_mark_the_chosen_one():
    last = ts.devices()[-1]
    listed = json.loads(tensel(f"devices --json --device {last.id}").stdout)["devices"]
    assert [(each["id"], each["max_buffer_bytes"], each["is_default"]) for each in listed] == [
        (device.id, device.max_buffer_bytes, device == last) for device in ts.devices()
    ]


@pytest.mark.once
def test_the_package_holds_the_command():
    name = os.fsdecode(b"\xff.npy")
    command = [sys.executable, "-m", "tensel", "cumsum", "a.npy", "-o", name]
    assert subprocess.check_output(command).startswith(b"\xff.npy: float32 [60]")
    assert_array_equal(np.load(name), ARRAY.cumsum())
    assert "see 'tensel --help'" in execute(*command[:3], status=2).stderr


def test_help_has_examples_and_version_is_a_number():
    assert "tensel cumsum a.npy" in tensel("--help").stdout
    assert "tensel permute a.npy" in tensel("permute --help").stdout
    assert tensel("--version").stdout.removeprefix("tensel ").strip().replace(".", "").isdigit()


def test_bench_checks_and_times_each_family():
    # It is slow, so the two runs of the tests each take one form.
    if ts.default_device().id.startswith("gles"):
        rows = [line.split() for line in tensel("bench").stdout.splitlines() if line.endswith("%")]
        rows = [(row[0], float(row[-3])) for row in rows]
    else:
        rows = json.loads(tensel("bench --json").stdout)["rows"]
        rows = [(row["operation"].split()[0], row["ms"]) for row in rows]
    assert {name.rstrip(",") for name, _ in rows} == {"copy", "pack4", "unpack4", "permute", "cumsum", "blur"}
    assert all(ms > 0 for _, ms in rows)


@pytest.mark.parametrize("language", ["C++", "Python"])
def test_example_does_the_main_job(language):
    built = Path(COMMAND).resolve().with_name("tensel_example")
    program = [built] if language == "C++" else [sys.executable, EXAMPLES / "main_job.py"]
    execute(*program, "photo.jpg", "a.npy")
    assert_is_blurred_photo("blurred.png", 7)
    assert_array_equal(np.load("sums.npy"), (ARRAY * 2 + 1).transpose(2, 0, 1).cumsum(1))


@pytest.mark.once
def test_an_application_blurs_its_own_buffers_and_the_validation_layer_is_silent(monkeypatch):
    monkeypatch.setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
    monkeypatch.setenv("VK_LOADER_DEBUG", "layer")
    result = execute(Path(COMMAND).resolve().with_name("tensel_own_device"))
    assert re.search("Insert.* layer .*VK_LAYER_KHRONOS_validation", result.stderr)
    assert result.stdout.splitlines() == [
        "red across the edge: 0 30 60 90",
        "red across the edge: 0 60 120 180",
        "dispatches: 2, bytes of Tensel's own: 0",
    ]


def test_samples_suit_the_main_job():
    execute(sys.executable, EXAMPLES / "make_samples.py")
    assert ts.image.read("picture.jpg").shape == (1080, 1920, 3)
    assert ts.load_npy("array.npy").ndim == 3


def test_run_takes_inputs_uniforms_and_a_file_saved_on_windows():
    code = "void main() {\r\n  setOutput(gain * getA(getOutputCoords() + shift) + getBAtOutCoords());\r\n}"
    Path("k.glsl").write_bytes(code.encode("utf-8-sig"))
    np.save("b.npy", np.arange(2))
    tensel("run -i A=a.npy k.glsl -i B=b.npy -u gain:float=0.5 -u shift:ivec3=1,0,2 --shape 2,4,2 -o c.npy")
    assert_array_equal(np.load("c.npy"), ARRAY[1:, :, 2:4] / 2 + np.arange(2, dtype=np.float32), strict=True)


def test_run_writes_several_outputs_to_a_folder():
    Path("k.glsl").write_text(
        "void main() { float x = getAAtOutCoords(); setSign(x < 0.0); setSize(abs(x)); }"
    )
    tensel("run k.glsl --input A=a.npy --outputs sign,size --dtype bool,uint8 -o out")
    assert_array_equal(np.load("out/sign.npy"), ARRAY < 0, strict=True)
    assert_array_equal(np.load("out/size.npy"), abs(ARRAY).astype(np.uint8), strict=True)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("k.glsl -i B=a.npy", 1, "line 2: 'getAAtOutCoords'"),
        ("none.glsl -i A=a.npy", 1, "none.glsl"),
        ("k.glsl -i a.npy", 2, "NAME=FILE"),
        ("k.glsl -i A=a.npy -u gain:float=big", 2, "'big' is not a number"),
        ("k.glsl -i A=a.npy --dtype real", 2, "'real' is not a type"),
    ],
)
def test_run_names_the_fault_and_keeps_the_output(arguments, status, message):
    Path("k.glsl").write_text("void main() {\n  setOutput(getAAtOutCoords());\n}")
    assert message in tensel(f"run {arguments} -o a.npy", status).stderr
    assert_array_equal(np.load("a.npy"), ARRAY)


@needs_vulkan
def test_the_tiled_example_is_a_box_blur():
    execute(sys.executable, EXAMPLES / "tiled_blur.py", "photo.jpg", "script.png")
    assert_is_blurred_photo("script.png", 3)
    execute(
        COMMAND,
        "run",
        EXAMPLES / "tiled_blur.glsl",
        "-i",
        "image=photo.jpg",
        "--groups=2,3,3",
        "-o",
        "run.png",
    )
    assert_is_blurred_photo("run.png", 3)
