"""Bad input raises the usual Python exception, with a message that names the cause."""

import numpy as np
import pytest

import tensel as ts

x = ts.zeros((2, 3))
image = ts.zeros((4, 4, 4), ts.uint8)
blur = ts.image.box_blur

CASES = [
    (lambda: x + ts.zeros(4), ValueError, r"add: shapes \[2, 3\] and \[4\]"),
    (lambda: x + "1", TypeError, "unsupported operand"),
    (lambda: x & 1, TypeError, "bitwise_and.*float32"),
    (lambda: x + 2**64, ValueError, "does not fit in 64 bits"),
    (lambda: -(x > 0), TypeError, "negative.*bool"),
    (lambda: bool(x), ValueError, r"shape \[2, 3\]"),
    (lambda: len(x[0, 0]), TypeError, "0-d"),
    (lambda: x[2], IndexError, "index 2 is out of range for axis 0"),
    (lambda: x[0, 0, 0], IndexError, "too many"),
    (lambda: x[..., ...], IndexError, "one ellipsis"),
    (lambda: x[1.0], IndexError, "float"),
    (lambda: x[::0], ValueError, "step cannot be zero"),
    (lambda: ts.permute_dims(ts.zeros(3), (1, 0)), ValueError, r"axes \[1, 0\].*shape \[3\]"),
    (lambda: ts.permute_dims(x, (0, 0)), ValueError, "once"),
    (lambda: ts.reshape(x, (4, -1)), ValueError, "6 elements"),
    (lambda: ts.squeeze(x, 1), ValueError, "extent 3"),
    (lambda: ts.broadcast_to(x, (3,)), ValueError, "does not broadcast"),
    (lambda: ts.cumsum(x, 2), ValueError, "cumsum: axis 2"),
    (lambda: ts.zeros((1,) * 17), ValueError, "limit of 16"),
    (lambda: ts.zeros(-1), ValueError, "negative"),
    (lambda: ts.zeros((2**40, 2**40)), ValueError, "limit"),
    (lambda: np.asarray(ts.zeros(2**40)), MemoryError, "bytes"),
    (lambda: ts.zeros(1, device="abacus"), ValueError, "no device 'abacus'.*vulkan:0"),
    (lambda: ts.asarray([1j]), TypeError, "complex128"),
    (lambda: ts.asarray(["one"]), TypeError, "no type"),
    (lambda: ts.asarray([[1], [2, 3]]), ValueError, "inhomogeneous"),
    (lambda: ts.image.read("no/such/\udcff.png"), OSError, "no/such"),
    (lambda: ts.to_layout(x, ts.Layout.pack4(2)), ValueError, "axis 2"),
    (lambda: ts.to_layout(x, ts.Layout.row_major(12)), ValueError, "power of two"),
    (lambda: ts.to_layout(x, ts.Layout.strided((1, 1))), ValueError, "overlap"),
    (lambda: ts.from_storage(bytes(12), 3, ts.float32, ts.Layout.pack4()), ValueError, "16 bytes, but 12"),
    (lambda: blur(image, -1), ValueError, "radius -1"),
    (lambda: blur(image, 1.5), TypeError, "integer"),
    (lambda: blur(ts.zeros((4, 4, 5)), 1), ValueError, "1 to 4 channels"),
    (lambda: blur(image.astype(ts.int32), 1), TypeError, "int32"),
    (lambda: blur(image.astype(ts.float32), 1), ValueError, "alpha=True or alpha=False"),
    (lambda: blur(image[..., :3], 1, alpha=True), ValueError, "2 or 4 channels"),
    (lambda: ts.compile(blur)(image, -1), ValueError, "radius -1"),
    (lambda: ts.compile(lambda x: x if x[0, 0] > 0 else -x)(x), ValueError, "where"),
    (lambda: ts.compile(lambda x: 1)(x), TypeError, "returned.*int"),
    (lambda: ts.compile(lambda x: None)(x), ValueError, "no tensor"),
    (lambda: ts.compile(lambda x: x)(None), TypeError, "no type object"),
    (lambda: ts.compile(lambda x: x, dynamic={1: (0,)})(x), ValueError, "argument 1"),
    (lambda: ts.eval([x]), TypeError, "must be a tensor"),
    (lambda: ts.explain(x + 1).kernels[0].source("cobol"), ValueError, "cobol"),
]


@pytest.mark.parametrize(("call", "kind", "message"), CASES, ids=[message for _, _, message in CASES])
def test_error_names_the_cause(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
