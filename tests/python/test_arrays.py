"""Data's way between Python and the device."""

import array
import tracemalloc

import numpy as np
import pytest

import tensel as ts
from support import DTYPES, assert_same, iota, needs_float64


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (1,), (7, 3), (100_003,)], ids=str)
def test_round_trip_keeps_every_bit(dtype, shape):
    bits = np.random.default_rng(0).integers(
        0, 2 if dtype.kind == "b" else 256, (*shape, dtype.itemsize), np.uint8
    )
    a = bits.view(dtype).reshape(shape)
    x = ts.asarray(a)
    assert (x.shape, x.ndim, x.size, x.dtype) == (a.shape, a.ndim, a.size, a.dtype)
    assert np.asarray(x).tobytes() == a.tobytes()


@pytest.mark.parametrize(
    "a",
    [
        iota(4, 5, 6)[::2, ::-1, 1:],
        np.asfortranarray(iota(4, 5, 6)),
        iota(4, 5, dtype=">f4"),
        iota(4, 5, dtype=">i2").T,
        np.array(7, ">u8"),
        np.broadcast_to(iota(3), (2, 3)),
        np.frombuffer(b"\0" + iota(5).tobytes(), np.float32, offset=1),
    ],
    ids=["sliced", "fortran", "swapped", "swapped-transposed", "swapped-0d", "read-only", "unaligned"],
)
def test_any_arrangement_of_an_array_is_taken(a):
    assert_same(ts.asarray(a), a.astype(a.dtype.newbyteorder("=")))


def test_any_nonzero_byte_of_a_bool_array_is_true():
    x = ts.asarray(np.uint8([0, 1, 2, 255]).view(np.bool))
    assert ts.cumsum(x).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("data", "dtype"),
    [(1.5, "float32"), ([[1, 2.5]], "float32"), ([], "float32"), (range(3), "int64"), ((True,), "bool")],
)
def test_python_data_has_default_types(data, dtype):
    assert_same(ts.asarray(data), np.asarray(data, dtype))


@needs_float64
@pytest.mark.parametrize(
    "data", [np.array([0.1]), np.float64(0.1), [np.array([0.1])], array.array("d", [0.1])]
)
def test_float64_is_never_narrowed(data):
    assert_same(ts.asarray(data), np.asarray(data, np.float64))


@pytest.mark.skipif(ts.default_device().supports(ts.float64), reason="the device has float64")
def test_float64_on_a_device_without_it_names_the_cast():
    with pytest.raises(TypeError, match=r"no float64.*float32"):
        ts.asarray(np.zeros(3))


@pytest.mark.parametrize("dtype", [ts.int16, np.int16, "int16", ">i2"])
def test_dtype_is_anything_that_numpy_takes(dtype):
    assert_same(ts.asarray(np.float64([1, 2]), dtype), np.int16([1, 2]))


def test_asarray_takes_a_snapshot():
    a = iota(1000)
    x = ts.asarray(a)
    a[:] = 0
    np.asarray(x)[:] = 0
    assert_same(x, iota(1000))


def test_contiguous_data_is_not_copied_on_the_host():
    a = iota(1_000_000)
    tracemalloc.start()
    try:
        x = ts.asarray(a)
        assert tracemalloc.get_traced_memory()[1] < 0.1 * a.nbytes
        np.asarray(x)
        assert tracemalloc.get_traced_memory()[1] < 1.1 * a.nbytes
    finally:
        tracemalloc.stop()


def test_one_element_becomes_a_python_number():
    x = ts.asarray([[2.5]])
    assert (x.item(), float(x), int(x), bool(x), bool(x > 3)) == (2.5, 2.5, 2, True, False)
    assert ts.asarray(2**64 - 1).item() == 2**64 - 1


def test_a_tensor_is_a_sequence_of_its_rows():
    x = ts.asarray(iota(3, 2))
    assert len(x) == 3
    assert [row.tolist() for row in x] == iota(3, 2).tolist()


def test_numpy_can_ask_for_another_type_but_not_for_no_copy():
    assert_same(np.asarray(ts.ones(2), np.int8), np.int8([1, 1]))
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(ts.ones(2), copy=False)


def test_a_device_is_named_by_handle_id_or_api():
    best = ts.devices()[0]
    assert {ts.zeros(1, device=name).device for name in (best, best.id, "vulkan")} == {best}
