"""Tensor programs, compiled into fused GPU shaders.

>>> import numpy as np, tensel as ts
>>> np.asarray(ts.cumsum(ts.asarray([1.0, 2.0, 3.0]) * 2))
array([ 2.,  6., 12.], dtype=float32)
"""

import numpy as _np

from . import random as random
from ._core import *
from ._numpy import *
from ._types import *

__array_api_version__ = "2025.12"

# Element types are NumPy's own.
bool = bool_ = _np.dtype(_np.bool)
int8 = _np.dtype(_np.int8)
int16 = _np.dtype(_np.int16)
int32 = _np.dtype(_np.int32)
int64 = intp = _np.dtype(_np.int64)
uint8 = _np.dtype(_np.uint8)
uint16 = _np.dtype(_np.uint16)
uint32 = _np.dtype(_np.uint32)
uint64 = _np.dtype(_np.uint64)
float16 = _np.dtype(_np.float16)
float32 = _np.dtype(_np.float32)
float64 = _np.dtype(_np.float64)

e = _np.e
inf = _np.inf
nan = _np.nan
pi = _np.pi
newaxis = None
