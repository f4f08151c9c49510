"""The Array API's questions about element types and devices."""

import functools
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._core import Device, Tensor

__all__ = ["__array_namespace_info__", "can_cast", "finfo", "iinfo", "isdtype", "result_type"]

DType = np.dtype[Any]
Typed = Tensor | np.ndarray[Any, Any] | np.generic | DTypeLike
Kind = str | DType | tuple[str | DType, ...]


def _dtype_of(x: Typed) -> DType:
    dtype: DType = x.dtype if isinstance(x, Tensor | np.ndarray | np.generic) else np.dtype(x)
    return dtype


def result_type(*arrays_and_dtypes: Typed | float) -> DType:
    """The type that an elementwise operation on these would have. A Python number has a kind but no width.

    >>> ts.result_type(ts.uint8, ts.asarray([1], ts.int8), 1)
    dtype('int16')
    """
    if not arrays_and_dtypes:
        raise ValueError("result_type: give at least one tensor, type or number")
    numbers = {type(x) for x in arrays_and_dtypes} & {bool, int, float}
    dtypes = [_dtype_of(x) for x in arrays_and_dtypes if type(x) not in numbers]  # type: ignore[arg-type]
    result = functools.reduce(_core.promote_types, dtypes, np.dtype(bool))
    if float in numbers and result.kind != "f":
        return np.dtype(np.float32)
    return np.dtype(np.int64) if int in numbers and result.kind == "b" else result


def can_cast(from_: Typed, to: DTypeLike, casting: Any = "safe") -> bool:
    """Whether the cast keeps every value, or follows another of NumPy's casting rules.

    >>> ts.can_cast(ts.int8, ts.int16), ts.can_cast(ts.int8, ts.uint64)
    (True, False)
    """
    return np.can_cast(_dtype_of(from_), to, casting)


def finfo(type: Typed) -> np.finfo[Any]:
    """The limits of a float type, or of a tensor's.

    >>> float(ts.finfo(ts.float16).max)
    65504.0
    """
    return np.finfo(_dtype_of(type))


def iinfo(type: Typed) -> np.iinfo[Any]:
    """The limits of an integer type, or of a tensor's.

    >>> ts.iinfo(ts.int8).min
    -128
    """
    return np.iinfo(_dtype_of(type))


def isdtype(dtype: DType, kind: Kind) -> bool:
    """Whether the type is, or is of, any of the types and kinds, such as 'integral' or 'real floating'.

    >>> ts.isdtype(ts.uint8, ("bool", "integral"))
    True
    """
    kinds = kind if isinstance(kind, tuple) else (kind,)
    return any(np.isdtype(dtype, each) if isinstance(each, str) else dtype == each for each in kinds)


class __array_namespace_info__:
    """The Array API's inspection of capabilities, devices and types.

    >>> ts.__array_namespace_info__().default_dtypes()["real floating"]
    dtype('float32')
    """

    def capabilities(self) -> dict[str, bool | int]:
        """Masks and other shapes that depend on data work outside compiled functions."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": _core.max_rank}

    def default_device(self) -> Device:
        """The one that TENSEL_DEVICE names, else the best."""
        return _core.default_device()

    def devices(self) -> tuple[Device, ...]:
        """Best first."""
        return tuple(_core.devices())

    def default_dtypes(self, *, device: Device | str | None = None) -> dict[str, DType]:
        """The same on every device. There is no complex type."""
        return {"real floating": result_type(0.0), "integral": result_type(0), "indexing": result_type(0)}

    def dtypes(self, *, device: Device | str | None = None, kind: Kind | None = None) -> dict[str, DType]:
        """The standard's types that the device has, by name. The standard leaves float16 out."""
        home = Device(device) if isinstance(device, str) else device or _core.default_device()
        known = [np.dtype(code) for code in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]]
        return {t.name: t for t in known if home.supports(t) and (kind is None or isdtype(t, kind))}
