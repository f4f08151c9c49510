"""NumPy's other names and shorthands for the functions of the Array API."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core
from ._core import Device, Tensor

__all__ = [
    "absolute", "allclose", "amax", "amin", "append", "arccos", "arccosh", "arcsin", "arcsinh", "arctan",
    "arctan2", "arctanh", "around", "array", "array_equal", "ascontiguousarray", "atleast_1d", "atleast_2d",
    "bitwise_not", "column_stack", "concatenate", "conjugate", "deg2rad", "dstack", "fliplr", "flipud",
    "hsplit", "hstack", "identity", "invert", "left_shift", "mod", "ndarray", "ndim", "power", "ptp",
    "rad2deg", "ravel", "right_shift", "rint", "shape", "size", "trace", "transpose", "true_divide",
    "vsplit", "vstack",
]  # fmt: skip

ndarray = Tensor

absolute = _core.abs
amax = _core.max
amin = _core.min
arccos = _core.acos
arccosh = _core.acosh
arcsin = _core.asin
arcsinh = _core.asinh
arctan = _core.atan
arctan2 = _core.atan2
arctanh = _core.atanh
around = _core.round
bitwise_not = _core.bitwise_invert
concatenate = _core.concat
conjugate = _core.conj
invert = _core.bitwise_invert
left_shift = _core.bitwise_left_shift
mod = _core.remainder
power = _core.pow
right_shift = _core.bitwise_right_shift
rint = _core.round
transpose = _core.permute_dims
true_divide = _core.divide


def _tensor(x: ArrayLike) -> Tensor:
    """Unlike `asarray`, keeps a tensor itself, so that a view of the result is a view of it."""
    return x if isinstance(x, Tensor) else _core.asarray(x)


def _with_rank(x: ArrayLike, rank: int) -> ArrayLike:
    """Leaves host data on the host, so that joining puts it on the device of the tensors beside it."""
    missing = rank - np.ndim(x)
    if isinstance(x, Tensor | np.ndarray):
        return x[(None,) * missing + (...,)]
    return _with_rank([x], rank) if missing > 0 else x  # type: ignore[arg-type]


def array(
    data: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    device: Device | str | None = None,
) -> Tensor:
    """The same as `asarray`: a snapshot, unless `copy` is False.

    >>> ts.array([[1, 2]], copy=True).shape
    (1, 2)
    """
    return _core.asarray(data, dtype, device, copy=copy)


def shape(x: ArrayLike) -> tuple[int, ...]:
    """The extent of each axis.

    >>> ts.shape([[1, 2]])
    (1, 2)
    """
    return np.shape(x)


def ndim(x: ArrayLike) -> int:
    """The number of axes.

    >>> ts.ndim(ts.zeros((2, 3)))
    2
    """
    return np.ndim(x)


def size(x: ArrayLike, axis: int | None = None) -> int:
    """The number of elements, or the extent of an axis.

    >>> ts.size(ts.zeros((2, 3)))
    6
    """
    return np.size(x, axis)


def ascontiguousarray(x: ArrayLike, dtype: DTypeLike | None = None) -> Tensor:
    """A snapshot in the row-major layout, with at least one axis.

    >>> ts.ascontiguousarray(ts.zeros((2, 3)).T).layout
    Layout.row_major()
    """
    return _core.asarray(_with_rank(x, 1), dtype, layout=_core.Layout.row_major())


def deg2rad(x: ArrayLike) -> Tensor:
    """Degrees as radians.

    >>> round(ts.deg2rad(180), 3)
    3.142
    """
    return _core.multiply(x, np.pi / 180)


def rad2deg(x: ArrayLike) -> Tensor:
    """Radians as degrees.

    >>> round(ts.rad2deg(ts.pi))
    180
    """
    return _core.multiply(x, 180 / np.pi)


def identity(n: int, dtype: DTypeLike | None = None) -> Tensor:
    """The identity matrix.

    >>> ts.identity(2, ts.int8).tolist()
    [[1, 0], [0, 1]]
    """
    return _core.eye(n, dtype=dtype)


def ravel(x: ArrayLike) -> Tensor:
    """The elements as a vector.

    >>> ts.ravel([[1, 2], [3, 4]]).tolist()
    [1, 2, 3, 4]
    """
    return _tensor(x).ravel()


def atleast_1d(x: ArrayLike) -> Tensor:
    """A view with an axis added if there is none.

    >>> ts.atleast_1d(5).shape
    (1,)
    """
    return _tensor(_with_rank(x, 1))


def atleast_2d(x: ArrayLike) -> Tensor:
    """A view with leading axes added until there are two.

    >>> ts.atleast_2d([1, 2]).shape
    (1, 2)
    """
    return _tensor(_with_rank(x, 2))


def hstack(arrays: Iterable[ArrayLike]) -> Tensor:
    """Joins along the second axis, or vectors end to end.

    >>> ts.hstack([[1, 2], 3]).tolist()
    [1, 2, 3]
    """
    parts = [_with_rank(x, 1) for x in arrays]
    return _core.concat(parts, axis=1 if parts and ndim(parts[0]) > 1 else 0)


def vstack(arrays: Iterable[ArrayLike]) -> Tensor:
    """Joins along the first axis. A vector is a row.

    >>> ts.vstack([[1, 2], [3, 4]]).shape
    (2, 2)
    """
    return _core.concat([_with_rank(x, 2) for x in arrays])


def column_stack(arrays: Iterable[ArrayLike]) -> Tensor:
    """Joins along the second axis. A vector is a column.

    >>> ts.column_stack([[1, 2], [3, 4]]).tolist()
    [[1, 3], [2, 4]]
    """
    return _core.concat([x if ndim(x) > 1 else atleast_2d(x).T for x in arrays], axis=1)


def dstack(arrays: Iterable[ArrayLike]) -> Tensor:
    """Joins along the third axis, as the channels of an image.

    >>> ts.dstack([ts.zeros((4, 5))] * 3).shape
    (4, 5, 3)
    """
    return _core.concat([x if ndim(x) > 2 else atleast_2d(x)[..., None] for x in arrays], axis=2)


def append(x: ArrayLike, values: ArrayLike, axis: int | None = None) -> Tensor:
    """Joins the values on along an axis, or with both flattened.

    >>> ts.append([1, 2], 3).tolist()
    [1, 2, 3]
    """
    return _core.concat([x, values], axis)


def hsplit(x: ArrayLike, indices_or_sections: int | Sequence[int]) -> list[Tensor]:
    """`split` along the second axis, or along a vector.

    >>> [piece.shape for piece in ts.hsplit(ts.zeros((2, 3)), [1])]
    [(2, 1), (2, 2)]
    """
    return _core.split(x, indices_or_sections, 1 if ndim(x) > 1 else 0)


def vsplit(x: ArrayLike, indices_or_sections: int | Sequence[int]) -> list[Tensor]:
    """`split` along the first axis.

    >>> [piece.shape for piece in ts.vsplit(ts.zeros((2, 3)), 2)]
    [(1, 3), (1, 3)]
    """
    return _core.split(x, indices_or_sections, 0)


def fliplr(x: ArrayLike) -> Tensor:
    """Reverses the second axis.

    >>> ts.fliplr([[1, 2]]).tolist()
    [[2, 1]]
    """
    return _core.flip(x, 1)


def flipud(x: ArrayLike) -> Tensor:
    """Reverses the first axis.

    >>> ts.flipud([1, 2]).tolist()
    [2, 1]
    """
    return _core.flip(x, 0)


def trace(x: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """The sum along a diagonal.

    >>> ts.trace([[1, 2], [3, 4]]).item()
    5
    """
    return _core.sum(_core.diagonal(x, offset, axis1, axis2), axis=-1)


def ptp(x: ArrayLike, axis: int | Sequence[int] | None = None, keepdims: bool = False) -> Tensor:
    """The maximum less the minimum.

    >>> ts.ptp([4, 1, 9]).item()
    8
    """
    x = _tensor(x)
    return _core.max(x, axis=axis, keepdims=keepdims) - _core.min(x, axis=axis, keepdims=keepdims)


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds everywhere. It waits for the answer.

    >>> ts.allclose([1.0, 2.0], [1.0, 2.000001])
    True
    """
    return bool(_core.all(_core.isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a: ArrayLike, b: ArrayLike) -> bool:
    """Whether the shapes and all the elements are equal. It waits for the answer.

    >>> ts.array_equal([1, 2], [[1, 2]])
    False
    """
    return shape(a) == shape(b) and bool(_core.all(_core.equal(a, b)))
