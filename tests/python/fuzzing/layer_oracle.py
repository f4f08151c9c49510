"""Products, neural-network layers and image operations in NumPy."""

import numpy as np

from fuzzing.oracle import (
    MODELS,
    epsilon,
    finite_floats,
    magnitudes,
    model,
    require,
    require_exact_sums,
    within,
)
from references import attention_reference, conv_reference, conv_transpose_reference, pool_reference

# Each axis of an image is mixed by a dense matrix.
LONGEST_SIDE = 1500

MODELS["nn.pack_weights"] = lambda weights, transposed: weights


def sum_of_products(function, *factors):
    dtype = np.result_type(*factors)
    if dtype.kind != "f":
        return function(*factors)
    wide = finite_floats(*factors)
    require_exact_sums(function(*map(magnitudes, factors)), dtype)
    return function(*wide).astype(dtype)


@model("matmul")
def matmul(_, a, b):
    return sum_of_products(np.matmul, a, b)


@model("einsum")
def einsum(_, subscripts, *operands):
    return sum_of_products(lambda *factors: np.einsum(subscripts, *factors), *operands)


@model("nn.conv", "nn.conv_transpose")
def conv(name, x, weights, bias=None, **options):
    reference = conv_reference if name == "nn.conv" else conv_transpose_reference
    require(x.dtype == weights.dtype and x.size and weights.size)
    bias = np.zeros(1) if bias is None else bias
    require(all(np.all(np.isfinite(a)) for a in (x, weights, bias)) and np.all(bias == np.trunc(bias)))
    # The bias is one more term, counted in the unit of the products.
    units = magnitudes(np.append(x, 1))[-1] * magnitudes(np.append(weights, 1))[-1]
    totals = reference(magnitudes(x), magnitudes(weights), **options) + units * magnitudes(bias).max()
    require(totals.size)
    require_exact_sums(totals, x.dtype)
    result = (reference(x, weights, **options).T + bias[:, None]).T
    return (result if x.dtype.kind == "f" else result.astype(np.int64)).astype(x.dtype)


@model("nn.max_pool", "nn.avg_pool")
def pool(name, x, size, count_padding=True, **options):
    [wide] = finite_floats(x)
    maxima, means, padded_means = pool_reference(wide, size, **options)
    require(maxima.size and np.all(np.isfinite(maxima)))
    if name == "nn.max_pool":
        return maxima.astype(x.dtype)
    return within(padded_means if count_padding else means, 16 * epsilon(x.dtype) * abs(wide).max(), x.dtype)


@model("nn.attention")
def attention(_, query, key, value, mask=None, *, causal, scale):
    q, k, v = finite_floats(query, key, value)
    require(query.dtype == key.dtype == value.dtype and q.size and k.size and v.size)
    largest_score = (abs(q) @ abs(k).mT).max() * scale
    if mask is not None and mask.dtype != bool:
        largest_score += abs(finite_floats(mask)[0]).max()
    require(largest_score < 1000)
    # Matrix units round the weights to the inputs' type.
    error = 2 * float(np.finfo(query.dtype).eps) + epsilon(query.dtype) * (32 + 8 * largest_score)
    return within(attention_reference(q, k, v, mask, causal, scale), error * abs(v).max(), query.dtype)


def extended(extent, before, after, edge):
    """The source of each position, or -1 for a zero."""
    if edge == "constant":
        return np.pad(np.arange(extent), (before, after), constant_values=-1)
    return np.pad(np.arange(extent), (before, after), "edge" if edge == "clamp" else edge)


def correlation(extent, weights, edge):
    require(extent <= LONGEST_SIDE)
    sources = extended(extent, len(weights) // 2, (len(weights) - 1) // 2, edge)
    matrix = np.zeros((extent, extent + 1))
    for tap, weight in enumerate(weights):
        matrix[np.arange(extent), sources[tap : tap + extent]] += weight
    return matrix[:, :-1]


def mixed(image, mix, alpha, error, dtype=None):
    """Applies `mix` to [..., channels, height, width]. The error is a share of the largest value."""
    require(image.size and image.ndim in (3, 4) and image.shape[-1] <= 4)
    require(image.dtype in ("uint8", "uint16", "float16", "float32"))
    planes, dtype = np.moveaxis(image.astype(float), -1, -3), dtype or image.dtype
    require(np.all(abs(planes) < 1e12))
    value = mix(planes)
    errors = np.full(value.shape, error * abs(planes).max())
    if alpha:
        opacity, weights = planes[..., -1:, :, :], value[..., -1:, :, :]
        # Whether a sum of weights is zero must not be a matter of rounding.
        require(
            image.shape[-1] in (2, 4) and np.all(opacity >= 0) and np.all((weights == 0) | (weights > 1e-3))
        )
        colours = np.where(weights == 0, 0, mix(planes[..., :-1, :, :] * opacity) / weights)
        value[..., :-1, :, :] = colours
        errors[..., :-1, :, :] *= np.where(weights == 0, 0, 2 * opacity.max() / weights)
    return within(np.moveaxis(value, -3, -1), np.moveaxis(errors, -3, -1), dtype)


def separable(vertical, horizontal, edge):
    return lambda p: (
        correlation(p.shape[-2], vertical, edge) @ p @ correlation(p.shape[-1], horizontal, edge).T
    )


@model("image.box_blur")
def box_blur(_, image, radius, alpha, edge):
    weights = np.full(2 * int(radius) + 1, 1 / (2 * int(radius) + 1))
    is_exact = image.dtype.kind != "f" and edge in ("clamp", "constant")
    return mixed(image, separable(weights, weights, edge), alpha, 1e-13 if is_exact else 3e-6)


@model("image.gaussian_blur")
def gaussian_blur(_, image, sigmas, alpha, edge):
    def weights(sigma):
        radius = int((4 if sigma < 6.125 else 7) * sigma + 0.5)
        bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / (sigma or 1)) ** 2)
        return bell / bell.sum()

    return mixed(image, separable(*map(weights, sigmas), edge), alpha, 2e-6 if max(sigmas) < 6.125 else 1e-5)


@model("image.separable_filter")
def separable_filter(_, image, vertical, horizontal, alpha, edge, dtype):
    vertical, horizontal = finite_floats(vertical, horizontal)
    error = 2e-6 * abs(vertical).sum() * abs(horizontal).sum()
    return mixed(image, separable(vertical, horizontal, edge), alpha, error, dtype)


@model("image.filter")
def filter_by_matrix(_, image, weights, alpha, edge, dtype):
    [weights] = finite_floats(weights)
    rows = [separable(*pair, edge) for pair in zip(np.eye(len(weights)), weights, strict=True)]
    return mixed(image, lambda p: sum(row(p) for row in rows), alpha, 2e-6 * abs(weights).sum(), dtype)


FILTERS = {
    "bilinear": lambda t: np.maximum(1 - t, 0),
    "bicubic": lambda t: np.where(
        t < 1, (1.5 * t - 2.5) * t * t + 1, (((t - 5) * t + 8) * t - 4) * -0.5 * (t < 2)
    ),
    "lanczos": lambda t: np.sinc(t) * np.sinc(t / 3) * (t < 3),
}


@model("image.resize")
def resize(_, image, size, method, alpha):
    def matrix(extent, wanted):
        require(max(extent, wanted) <= LONGEST_SIDE)
        distances = np.arange(extent) + 0.5 - (np.arange(wanted)[:, None] + 0.5) * extent / wanted
        weights = FILTERS[method](abs(distances) / max(extent / wanted, 1))
        return weights / weights.sum(1, keepdims=True)

    require(image.size and min(size) > 0)
    if method == "nearest":
        rows, columns = (
            (2 * np.arange(m) + 1) * n // (2 * m) for n, m in zip(image.shape[-3:-1], size, strict=True)
        )
        return image.take(rows, -3).take(columns, -2)
    return mixed(
        image, lambda p: matrix(p.shape[-2], size[0]) @ p @ matrix(p.shape[-1], size[1]).T, alpha, 4e-6
    )


@model("image.warp_affine")
def warp_affine(_, image, matrix, size, edge, alpha):
    # Eighths keep every position exact.
    require(np.all(np.multiply(matrix, 8) % 1 == 0))
    positions = np.tensordot(matrix, [*np.indices(size), np.ones(size)], 1)
    corners, reach = np.floor(positions).astype(int), int(abs(positions).max()) + 2

    def mix(planes):
        sources = [extended(extent, reach, reach, edge) for extent in planes.shape[-2:]]
        planes = np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(0, 1), (0, 1)])
        result = 0
        for offset in np.ndindex(2, 2):
            at = corners + np.reshape(offset, (2, 1, 1))
            seen = planes[..., sources[0][at[0] + reach], sources[1][at[1] + reach]]
            result = result + seen * (1 - abs(positions - at)).prod(0)
        return result

    return mixed(image, mix, alpha, 2e-6)
