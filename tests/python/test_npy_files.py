""".npy files."""

import io
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tensel as ts

pytestmark = pytest.mark.once

CODES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


@pytest.fixture
def load(tmp_path):
    def load(data):
        (tmp_path / "a.npy").write_bytes(data)
        return ts.load_npy(tmp_path / "a.npy")

    return load


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def with_header(dictionary, data=b""):
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(dictionary)) + dictionary.encode("latin-1") + data


def with_shape(shape, data=b""):
    return with_header(f"{{'descr': '|u1', 'fortran_order': False, 'shape': {shape}}}", data)


def sample(code, shape=(3, 4, 5)):
    if code == "f8" and not ts.zeros(1).device.supports(ts.float64):
        pytest.skip("the device has no float64")
    return np.random.default_rng(0).integers(0, 2 if code == "b1" else 2000, shape).astype(code)


@pytest.mark.parametrize("axis_order", "CF")
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("code", CODES)
def test_every_type_loads_in_either_byte_and_axis_order(load, code, byte_order, axis_order):
    array = sample(code)
    tensor = load(saved(array.astype(byte_order + code, order=axis_order)))
    assert_array_equal(np.asarray(tensor), array, strict=True)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (7,), (2, 1) * 8])
def test_every_version_and_shape_loads(load, version, shape):
    array = np.asarray(sample("i2", shape))
    assert_array_equal(np.asarray(load(saved(array, version))), array, strict=True)


def test_fortran_order_is_a_view_that_fuses(load):
    dispatches = ts.stats().dispatches
    tensor = load(saved(np.asfortranarray(sample("f4"))))
    assert ts.stats().dispatches == dispatches
    assert len(ts.explain(tensor + 1).kernels) == 1


@pytest.mark.parametrize(
    "dictionary",
    [
        '{"shape":(2,1),"fortran_order":False,"descr":"u1"}',
        "{ 'descr' : '<u1' , 'fortran_order' : True , 'shape' : ( 2L , 1L , ) , }  \n",
    ],
)
def test_headers_of_other_writers_load(load, dictionary):
    assert load(with_header(dictionary, b"\7\5")).tolist() == [[7], [5]]


def test_any_nonzero_byte_is_true(load):
    tensor = load(saved(np.array([0, 1, 2, 255], np.uint8).view(bool)))
    assert ts.cumsum(tensor).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("shape", [(), (0, 3), (7,), (3, 4, 5)])
@pytest.mark.parametrize("code", CODES)
def test_saved_file_loads_in_numpy(tmp_path, code, shape):
    array = np.asarray(sample(code, shape))
    ts.save_npy(tmp_path / "a.npy", array)
    assert_array_equal(np.load(tmp_path / "a.npy"), array, strict=True)
    assert ((tmp_path / "a.npy").stat().st_size - array.nbytes) % 64 == 0


def test_layout_does_not_reach_the_file(tmp_path):
    array = sample("f4")
    ts.save_npy(tmp_path / "a.npy", ts.to_layout(ts.asarray(array), ts.Layout.texel2x2()))
    assert_array_equal(np.load(tmp_path / "a.npy"), array, strict=True)


def test_every_truncation_is_an_error(load):
    data = saved(np.arange(5))
    for size in range(6, len(data)):
        with pytest.raises(ValueError, match="truncated"):
            load(data[:size])


def zipped():
    file = io.BytesIO()
    np.savez(file, a=np.ones(2))
    return file.getvalue()


BAD_FILES = [
    (b"", ValueError, "empty"),
    (b"1,2,3\n", ValueError, "not a .npy"),
    (zipped(), ValueError, "npz"),
    (saved(np.ones(2)) * 2, ValueError, r"144 bytes follow the end of its float64 \[2\]"),
    (b"\x93NUMPY\4\0" + bytes(8), ValueError, "version is 4.0"),
    (b"\x93NUMPY\2\0\xff\xff\xff\xff", ValueError, "4294967295 bytes is past the limit of 10000"),
    (with_header("{'descr': '<f4', 'shape': ()}"), ValueError, "no 'fortran_order'"),
    (with_header("{'shape': (), 'shape': ()}"), ValueError, "unexpected key"),
    (with_header("{'descr': \xff"), ValueError, "damaged"),
    (with_shape("(2, x)"), ValueError, "damaged"),
    (with_shape((-1,)), ValueError, "negative"),
    (with_shape((1,) * 17, b"\0"), ValueError, "rank 17"),
    (with_shape((2**40, 2**40)), ValueError, "past the limit"),
    (with_shape((2**70,)), ValueError, r"below 2\^63"),
    (with_shape((2**40,)), ValueError, "truncated"),
    (saved(np.ones(2, np.complex64)), TypeError, 'complex numbers of type "<c8"'),
    (saved(np.array([None])), TypeError, "Python objects"),
    (saved(np.array(["a"])), TypeError, "text"),
    (saved(np.zeros(2, "M8[s]")), TypeError, "dates"),
    (saved(np.zeros(2, [("x", "f4")])), TypeError, "named fields"),
]


@pytest.mark.parametrize(("data", "error", "cause"), [pytest.param(*case, id=case[2]) for case in BAD_FILES])
def test_bad_file_names_the_cause(load, data, error, cause):
    with pytest.raises(error, match=rf"cannot read '.*a\.npy': .*{cause}"):
        load(data)


def test_array_past_the_devices_limit_is_refused_unread(tmp_path):
    size = ts.zeros(1).device.max_buffer_bytes + 1
    with open(tmp_path / "sparse.npy", "wb") as file:
        file.truncate(file.write(with_shape((size,))) + size)
    with pytest.raises(MemoryError, match=f"{size} bytes are past the limit"):
        ts.load_npy(tmp_path / "sparse.npy")
