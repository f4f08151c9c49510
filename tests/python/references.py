"""Definitions, in NumPy alone, of operations that NumPy lacks."""

import numpy as np

UFUNCS = {"add": np.add, "multiply": np.multiply, "minimum": np.minimum, "maximum": np.maximum}


def limits(dtype):
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return (False, True) if dtype.kind == "b" else (-np.inf, np.inf)


def scan_reference(name, x, axis, exclusive=False, reverse=False, dtype=None):
    """NumPy's scan, with floats accumulated in float64 and rounded once."""
    function = {"cumsum": np.add, "cumprod": np.multiply, "cummax": np.maximum, "cummin": np.minimum}[name]
    if axis is None:
        x, axis = x.reshape(-1), 0
    x = np.moveaxis(x, axis, -1)[..., :: -1 if reverse else 1]
    dtype = np.dtype(dtype or function.accumulate(np.ones(1, x.dtype)).dtype)
    result = function.accumulate(x.astype(dtype), -1, np.float64 if dtype.kind == "f" else dtype)
    if exclusive:
        result = np.roll(result, 1, -1)
        lowest, highest = limits(dtype)
        result[..., :1] = {"cumsum": 0, "cumprod": 1, "cummax": lowest, "cummin": highest}[name]
    with np.errstate(over="ignore"):
        return np.moveaxis(result[..., :: -1 if reverse else 1], -1, axis).astype(dtype)


def applied(how, x, key, values):
    x = x.copy()
    if how == "put":
        x[key] = values
    else:
        UFUNCS[how].at(x, key, values)
    return x


def key_along(shape, indices, axis):
    key = list(np.indices(shape, sparse=True))
    key[axis] = indices
    return tuple(key)


def taps_of(size, counts, stride, dilation):
    """Each tap of a window, and the slices of a padded image that it sees."""
    for tap in np.ndindex(*size):
        steps = zip(tap, counts, stride, dilation, strict=True)
        yield tap, (..., *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, n, s, d in steps))


def geometry(x, size, stride=1, padding=0, dilation=1):
    axes = x.ndim - 2
    size, stride, dilation = (np.broadcast_to(option, axes) for option in (size, stride, dilation))
    return size, stride, np.resize(padding, (2, axes)), dilation, (size - 1) * dilation + 1


def pad(x, pads, fill=0):
    """A negative amount crops."""
    x = np.pad(x, [(0, 0), (0, 0), *np.maximum(pads, 0).T], constant_values=fill)
    return x[(..., *(slice(-min(a, 0), min(b, 0) or None) for a, b in pads.T))]


def conv_reference(x, w, groups=1, **options):
    size, stride, pads, dilation, span = geometry(x, w.shape[2:], **options)
    x = pad(x.astype(float), pads)
    counts = (x.shape[2:] - span) // stride + 1
    x = x.reshape(len(x), groups, -1, *x.shape[2:])
    w = w.reshape(groups, -1, *w.shape[1:]).astype(float)
    taps = taps_of(size, counts, stride, dilation)
    result = sum(np.einsum("ngc...,goc->ngo...", x[seen], w[(..., *tap)]) for tap, seen in taps)
    return result.reshape(len(x), -1, *counts)


def conv_transpose_reference(x, w, groups=1, output_padding=0, **options):
    size, stride, pads, dilation, span = geometry(x, w.shape[2:], **options)
    counts = np.array(x.shape[2:])
    result = np.zeros((len(x), groups, w.shape[1], *((counts - 1) * stride + span + output_padding)))
    x = x.reshape(len(x), groups, -1, *counts).astype(float)
    w = w.reshape(groups, -1, *w.shape[1:]).astype(float)
    for tap, reached in taps_of(size, counts, stride, dilation):
        result[reached] += np.einsum("ngc...,gco->ngo...", x, w[(..., *tap)])
    return pad(result.reshape(len(x), -1, *result.shape[3:]), -pads)


def pool_reference(x, size, ceil_mode, **options):
    """The maxima, the means without the padding, and the means with it."""
    size, stride, pads, dilation, span = geometry(x, size, **options)
    room = x.shape[2:] + pads.sum(0) - span
    counts = (-(-room // stride) if ceil_mode else room // stride) + 1
    counts -= ceil_mode & ((counts - 1) * stride >= x.shape[2:] + pads[0])

    def windows(fill):
        padded = pad(pad(x, pads, fill), np.array([0 * stride, stride]), np.nan)
        return [padded[seen] for _, seen in taps_of(size, counts, stride, dilation)]

    return np.nanmax(windows(np.nan), 0), np.nanmean(windows(np.nan), 0), np.nanmean(windows(0), 0)


def attention_reference(q, k, v, mask=None, causal=False, scale=None):
    scores = q.astype(float) @ k.astype(float).mT * (scale or q.shape[-1] ** -0.5)
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True, initial=-1e300))
    return weights @ v / np.maximum(weights.sum(-1, keepdims=True), 1)
