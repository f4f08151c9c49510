"""PNG and JPEG files."""

import io
import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

import tensel as ts
from pictures import ICC, PALETTE, chunk, exif, noise, png

pytestmark = pytest.mark.once

P3 = [0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06]
SRGB = [0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06]
either_interlacing = pytest.mark.parametrize("interlaced", [False, True])


@pytest.fixture
def read(tmp_path):
    """Reads bytes as a file whose name says nothing of its format."""

    def read(data, reader=ts.image.read):
        (tmp_path / "picture.dat").write_bytes(data)
        return reader(tmp_path / "picture.dat")

    return read


def assert_same(tensor, expected):
    assert_array_equal(np.asarray(tensor), expected, strict=True)


def saved(pixels, format, **options):
    file = io.BytesIO()
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(file, format, **options)
    return file.getvalue()


def as_pillow_shows(data):
    return np.atleast_3d(np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data)))))


@either_interlacing
@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_keeps_its_channels_and_depth(read, channels, depth, interlaced):
    pixels = noise(channels, depth)
    assert_same(read(png(pixels, depth, interlaced=interlaced)), pixels)


@either_interlacing
@pytest.mark.parametrize("depth", [1, 2, 4])
def test_shallow_grey_is_scaled_to_the_full_range(read, depth, interlaced):
    pixels = noise(1, depth)
    assert_same(read(png(pixels, depth, interlaced=interlaced)), pixels * (255 // (2**depth - 1)))


@either_interlacing
@pytest.mark.parametrize("transparent", [False, True])
@pytest.mark.parametrize("depth", [1, 2, 4, 8])
def test_palette_is_looked_up(read, depth, transparent, interlaced):
    indices, palette = noise(1, depth), noise(4, height=1, width=2**depth)[0]
    chunks = chunk(b"PLTE", palette[:, :3].tobytes())
    if transparent:
        # Entries past the end of tRNS are opaque.
        chunks += chunk(b"tRNS", palette[:-1, 3].tobytes())
        palette[-1, 3] = 255
    expected = palette[indices[..., 0], : 4 if transparent else 3]
    assert_same(read(png(indices, depth, PALETTE, interlaced, chunks)), expected)


@either_interlacing
@pytest.mark.parametrize(("channels", "depth"), [(1, 1), (1, 2), (1, 4), (1, 8), (1, 16), (3, 8), (3, 16)])
def test_transparent_colour_becomes_alpha(read, channels, depth, interlaced):
    pixels = noise(channels, depth)
    key = pixels[3, 5]
    opaque = np.iinfo(pixels.dtype).max
    alpha = (pixels != key).any(axis=2).astype(pixels.dtype) * opaque
    data = png(pixels, depth, interlaced=interlaced, before=chunk(b"tRNS", key.astype(">u2").tobytes()))
    assert_same(read(data), np.dstack([pixels * (opaque // (2**depth - 1)), alpha]))


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize(
    ("channels", "options"), [(1, {}), (3, {}), (3, {"subsampling": 0}), (3, {"keep_rgb": True})]
)
def test_jpeg_decodes_as_in_pillow(read, channels, options, progressive):
    data = saved(noise(channels, height=37, width=53), "JPEG", progressive=progressive, **options)
    assert_same(read(data), as_pillow_shows(data))


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("orientation", range(10))
def test_picture_is_upright(read, orientation, byte_order, format):
    data = saved(noise(3), format, exif=exif(orientation, byte_order))
    assert_same(read(data), as_pillow_shows(data))


@pytest.mark.parametrize("device", ts.devices(), ids=lambda device: device.id)
def test_orientation_6_puts_the_left_half_on_top_without_running_a_kernel(read, device):
    stored = np.zeros((16, 32, 3), np.uint8)
    stored[:, :16, 0] = 255
    dispatches = ts.stats().dispatches
    picture = read(
        saved(stored, "JPEG", exif=exif(6), subsampling=0), lambda path: ts.image.read(path, device)
    )
    assert ts.stats().dispatches == dispatches
    assert picture.shape == (32, 16, 3)
    red = np.asarray(picture)[..., 0]
    assert red[:16].min() > 250
    assert red[16:].max() < 5


def test_orientation_is_found_after_other_metadata(read):
    pixels = noise(3)
    for tags in (exif(8), exif(8).removeprefix(b"Exif\0\0")):
        assert_same(read(png(pixels, after=chunk(b"eXIf", tags))), np.rot90(pixels))
    data, xmp = saved(pixels, "JPEG", exif=exif(8)), b"\xff\xe1\x00\x06<x/>"
    assert_same(read(data[:2] + xmp + data[2:]), as_pillow_shows(data))


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_data_after_the_picture_is_ignored(read, format):
    data = saved(noise(3), format)
    assert_same(read(data + b"a phone's video clip"), as_pillow_shows(data))


@pytest.mark.parametrize(("format", "options"), [("PNG", {}), ("JPEG", {}), ("JPEG", {"progressive": True})])
def test_every_truncation_is_an_error(read, format, options):
    data = saved(noise(3), format, **options)
    # A PNG's last four bytes are the checksum of an empty chunk, and their loss costs nothing.
    for size in range(8, len(data) - 4 * (format == "PNG")):
        with pytest.raises(ValueError, match=rf"picture\.dat': the {format} is truncated"):
            read(data[:size])


def bad_pictures():
    pixels = noise(3, height=40, width=40)
    good_png, good_jpeg = png(pixels), saved(pixels, "JPEG")
    cmyk = io.BytesIO()
    Image.new("CMYK", (4, 4)).save(cmyk, "JPEG")
    size_at = good_jpeg.index(b"\xff\xc0") + 5
    flat = saved(np.zeros((8, 8, 1), np.uint8), "JPEG", progressive=True)
    scan_at = flat.index(b"\xff\xda")
    # The first scan, made to give whole coefficients, so that it may be repeated.
    scan = flat[scan_at : scan_at + 9] + b"\0" + flat[scan_at + 10 : flat.index(b"\xff\xc4", scan_at)]
    return [
        (b"", "empty"),
        (saved(pixels, "GIF"), "neither PNG nor JPEG"),
        (good_png[:200] + b"\0\0" + good_png[202:], "invalid PNG data"),
        (png(pixels, before=chunk(b"tRNS", bytes(6))[:-4] + bytes(4)), "checksum"),
        (png(pixels, size=(40, 41)), "invalid PNG data"),
        (png(pixels, size=(20000, 20000)), "20000x20000 is past the limit of 268435456 pixels"),
        (png(pixels, before=chunk(b"acTL", struct.pack(">II", 2, 0))), "animated"),
        (png(pixels, before=chunk(b"tRNS", bytes(5))), "tRNS"),
        (cmyk.getvalue(), "CMYK"),
        (good_jpeg[:-200] + b"\xff\xd9", "premature end"),
        (good_jpeg[:size_at] + b"\xea\x60" * 2 + good_jpeg[size_at + 4 :], "60000x60000 is past the limit"),
        (flat[:scan_at] + scan * 600 + b"\xff\xd9", "limit of 500 scans"),
    ]


@pytest.mark.parametrize(("data", "cause"), [pytest.param(*case, id=case[1]) for case in bad_pictures()])
def test_bad_picture_names_the_cause(read, data, cause):
    with pytest.raises(ValueError, match=rf"cannot read '.*picture\.dat': .*{cause}"):
        read(data)


def test_missing_file_and_folder_are_os_errors(tmp_path):
    with pytest.raises(OSError, match=r"nothing\.png.*No such file"):
        ts.image.read(tmp_path / "nothing.png")
    with pytest.raises(OSError, match="directory"):
        ts.image.read(tmp_path)
    with pytest.raises(OSError, match="No such file"):
        ts.image.write(tmp_path / "nowhere" / "out.png", noise(3))


@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_written_png_is_exact(tmp_path, channels, depth):
    pixels = noise(channels, depth, height=150, width=201)
    ts.image.write(tmp_path / "out.PNG", ts.to_layout(ts.asarray(pixels), ts.Layout.pack4()))
    assert_same(ts.image.read(tmp_path / "out.PNG"), pixels)
    if depth == 8 or channels == 1:
        assert_array_equal(as_pillow_shows((tmp_path / "out.PNG").read_bytes()), pixels)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("quality", "subsampling"), [(60, "4:2:0"), (95, "4:4:4")])
def test_written_jpeg_shows_what_pillows_does(tmp_path, channels, quality, subsampling):
    pixels = noise(channels, height=150, width=201)
    ts.image.write(tmp_path / "out.jpeg", pixels, quality=quality)
    expected = as_pillow_shows(saved(pixels, "JPEG", quality=quality, subsampling=subsampling))
    assert_array_equal(as_pillow_shows((tmp_path / "out.jpeg").read_bytes()), expected)


@pytest.mark.parametrize("channels", [1, 3])
def test_opaque_alpha_is_no_loss_in_a_jpeg(tmp_path, channels):
    pixels = noise(channels)
    ts.image.write(tmp_path / "with.jpg", np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)]))
    ts.image.write(tmp_path / "without.jpg", pixels)
    assert (tmp_path / "with.jpg").read_bytes() == (tmp_path / "without.jpg").read_bytes()


@pytest.mark.parametrize("source", ["PNG", "JPEG"])
@pytest.mark.parametrize("name", ["out.png", "out.jpg"])
@pytest.mark.parametrize("padding", [0, 200_000])
def test_icc_profile_crosses_formats(read, tmp_path, source, name, padding):
    icc = ICC + np.random.default_rng(0).bytes(padding)
    profile = read(saved(noise(3), source, icc_profile=icc), ts.image.read_profile)
    assert profile == ts.image.ColorProfile(icc=icc)
    ts.image.write(tmp_path / name, noise(3), profile)
    with Image.open(tmp_path / name) as written:
        assert written.info["icc_profile"] == icc


def test_icc_profile_is_never_dropped_silently(read):
    oddly_named = chunk(b"iCCP", b"My monitor \0\0" + zlib.compress(ICC))
    assert read(png(noise(3), before=oddly_named), ts.image.read_profile).icc == ICC
    with pytest.raises(ValueError, match="ICC profile is damaged"):
        read(png(noise(3), before=chunk(b"iCCP", b"ICC\0\0junk")), ts.image.read_profile)


def test_png_colour_chunks_are_kept(read, tmp_path):
    chunks = [
        chunk(b"sRGB", b"\1"),
        chunk(b"gAMA", struct.pack(">I", 45455)),
        chunk(b"cHRM", struct.pack(">8I", *(round(value * 1e5) for value in P3))),
        chunk(b"cICP", bytes([9, 16, 0, 1])),
    ]
    profile = read(png(noise(3), before=b"".join(chunks)), ts.image.read_profile)
    assert profile == ts.image.ColorProfile(
        srgb_intent=1, gamma=0.45455, chromaticities=P3, cicp=[9, 16, 0, 1]
    )
    ts.image.write(tmp_path / "out.png", noise(3), profile)
    written = (tmp_path / "out.png").read_bytes()
    assert all(each in written[: written.index(b"IDAT")] for each in chunks)


@pytest.mark.parametrize("fields", [{"srgb_intent": 0}, {"gamma": 0.45455, "chromaticities": SRGB}])
def test_srgb_becomes_an_untagged_jpeg(tmp_path, fields):
    ts.image.write(tmp_path / "out.jpg", noise(3), ts.image.ColorProfile(**fields))
    assert ts.image.read_profile(tmp_path / "out.jpg") == ts.image.ColorProfile()


@pytest.mark.parametrize(
    ("name", "pixels", "options", "error", "cause"),
    [
        ("out.jpg", noise(3, 16), {}, TypeError, "16 bits"),
        ("out.jpg", noise(4), {}, ValueError, "transparency"),
        ("out.jpg", noise(2), {}, ValueError, "transparency"),
        ("out.jpg", noise(1, height=1, width=70000), {}, ValueError, "65500"),
        ("out.jpg", noise(3), {"quality": 0}, ValueError, "quality"),
        ("out.jpg", noise(3), {"profile": ts.image.ColorProfile(gamma=1.0)}, ValueError, "gamma"),
        ("out.jpg", noise(3), {"profile": ts.image.ColorProfile(chromaticities=P3)}, ValueError, "primaries"),
        (
            "out.jpg",
            noise(3),
            {"profile": ts.image.ColorProfile(cicp=[9, 16, 0, 1])},
            ValueError,
            "primaries",
        ),
        ("out.png", noise(3), {"profile": ts.image.ColorProfile(gamma=-1.0)}, ValueError, "out of range"),
        ("out.webp", noise(3), {}, ValueError, "must end in"),
        ("out.png", noise(3).astype(np.float32), {}, TypeError, "float32"),
        ("out.png", noise(5), {}, ValueError, r"\[11, 13, 5\]"),
        ("out.png", noise(3)[0, 0], {}, ValueError, r"shape \[3\]"),
        ("out.png", noise(3, height=0), {}, ValueError, "no pixels"),
    ],
)
def test_refused_write_names_the_cause_and_leaves_the_file(tmp_path, name, pixels, options, error, cause):
    (tmp_path / name).write_text("precious")
    with pytest.raises(error, match=f"cannot write '.*{name}': .*{cause}"):
        ts.image.write(tmp_path / name, pixels, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize(("channels", "depth"), [(3, 8), (1, 16)])
def test_a_png_of_many_bands_is_one_valid_stream(tmp_path, channels, depth):
    pixels = noise(channels, depth, height=701, width=523)
    pixels[200:500] = 7
    ts.image.write(tmp_path / "large.png", pixels)
    with Image.open(tmp_path / "large.png") as written:
        np.testing.assert_array_equal(np.atleast_3d(written), pixels)
    np.testing.assert_array_equal(np.asarray(ts.image.read(tmp_path / "large.png")), pixels)
