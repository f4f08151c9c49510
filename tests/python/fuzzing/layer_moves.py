"""Products, layers, image operations and user kernels that a draft can grow by."""

import math

import numpy as np

import tensel as ts
from fuzzing.kernels import LAUNCHERS
from fuzzing.moves import as_float, as_one_of, broadcastable, elementwise, relayout, view
from fuzzing.oracle import require

IMAGE_TYPES = ["uint8", "uint8", "uint16", "float16", "float32"]
# Multiplications in one product, for each element that the program is meant to have.
WORK = 300


def start_network(p):
    shape = [p.pick([1, 1, 2, 3]), p.extent(min(p.elements / 8, 96))]
    axes = p.pick([1, 2, 2, 2, 3])
    shape += [p.extent(2 * (p.elements / math.prod(shape)) ** (1 / axes)) for _ in range(axes)]
    p.latest = p.input(shape, p.pick(["float16", "float32"]), (-9, 9))


def start_image(p):
    batch, channels = p.pick([[], [], [2]]), p.between(1, 4)
    width = p.extent(min(p.elements / 4, 1000))
    shape = [*batch, min(p.extent(p.elements / width), 400), width, channels]
    p.latest = p.input(shape, p.pick(IMAGE_TYPES))


def with_rank(p, least, most):
    require(p.x.size)
    if p.x.ndim > most:
        p.let(f"ts.reshape(x, {(-1, *p.x.shape[1 - most :])})")
    while p.x.ndim < least:
        p.let(f"ts.expand_dims(x, {p.between(0, p.x.ndim)})")


def factor(p, shape):
    """An input of small numbers, at times behind a transposition or other work."""
    values = (0, 3) if p.x.dtype.kind == "u" else (-3, 3)
    if len(shape) > 1 and p.chance(0.3):
        return p.aside(f"ts.moveaxis({p.input([*shape[1:], shape[0]], values=values)}, -1, 0)")
    if p.chance(0.15):
        return p.aside(f"ts.astype({p.input(shape, 'int8', values)}, {p.dtype!r})")
    return (
        p.input(shape, values=values)
        if p.chance(0.85)
        else p.aside(f"ts.abs({p.input(shape, values=values)})")
    )


def matmul(p):
    with_rank(p, 1, 5)
    if p.chance(0.6):
        as_float(p)
    batch, form = broadcastable(p, p.x.shape[:-2]), p.between(0, 9)
    outer = p.extent(min(WORK * p.elements / p.x.size, 200))
    if form == 0 and p.x.ndim > 1:
        require(p.x.size * p.x.shape[-2] <= WORK * p.elements)
        p.let("ts.matmul(x, ts.moveaxis(x, -1, -2))")
    elif form == 1:
        own = "abcde"[: p.x.ndim]
        shared = [letter for letter in p.rng.permutation(list(own)) if p.chance(0.5)]
        kept = [letter for letter in p.rng.permutation([*own, "z"]) if letter not in shared or p.chance(0.3)]
        other = factor(p, [*(p.x.shape[own.index(letter)] for letter in shared), outer])
        p.let(f"ts.einsum('{own},{''.join(shared)}z->{''.join(kept)}', x, {other})")
    elif form < 5 and p.x.ndim > 1:
        p.let(f"ts.matmul({factor(p, [*batch, outer, p.x.shape[-2]])}, x)")
    else:
        p.let(f"ts.matmul(x, {factor(p, [p.x.shape[-1]] if form == 9 else [*batch, p.x.shape[-1], outer])})")


def window_options(p, size, transposed=False):
    """With room for at least one window."""
    axes = len(size)
    stride, dilation = (p.between(1, most, axes) if p.chance(0.4) else [1] * axes for most in (3, 2))
    padding = p.pick([[0] * 2 * axes, [n // 2 for n in size] * 2, p.between(-1, 2, 2 * axes)])
    span, pads = (np.array(size) - 1) * dilation + 1, np.reshape(padding, (2, axes))
    extents = np.array(p.x.shape[2:])
    if transposed:
        require(np.all((extents - 1) * stride + span > np.maximum(pads, 0).sum(0)))
    else:
        require(np.all(extents + pads.sum(0) >= span) and np.all(extents + np.minimum(pads, 0).sum(0) > 0))
    return {"stride": stride, "padding": padding, "dilation": dilation}


def as_text(options):
    return ", ".join(f"{name}={value!r}" for name, value in options.items())


def conv(p):
    with_rank(p, 3, 5)
    if p.dtype == "bool" or p.chance(0.8):
        as_float(p)
    axes, channels, transposed = p.x.ndim - 2, p.x.shape[1], p.chance(0.2)
    size = p.pick([[1] * axes, [3] * axes, [3] * axes, [2] * axes, p.between(1, 7 - axes, axes)])
    groups = p.pick([1, 1, 1, channels, math.gcd(channels, p.between(2, 4))])
    most = WORK * p.elements / p.x.size / math.prod(size)
    outputs = p.pick([1, 1, 2]) if groups == channels > 1 else p.extent(min(most, 96))
    options = window_options(p, size, transposed) | {"groups": groups}
    if transposed:
        options["output_padding"] = p.between(0, 1, axes)
    weights = factor(
        p, [channels, outputs, *size] if transposed else [groups * outputs, channels // groups, *size]
    )
    if p.chance(0.4):
        weights = p.aside(f"ts.nn.pack_weights({weights}, transposed={transposed})")
    bias = f", {factor(p, [groups * outputs])}" if p.chance(0.5) else ""
    p.let(f"ts.nn.conv{'_transpose' * transposed}(x, {weights}{bias}, {as_text(options)})")


def pool(p):
    with_rank(p, 3, 5)
    as_float(p)
    size = p.between(2, 3, p.x.ndim - 2)
    options = window_options(p, size) | {"ceil_mode": p.chance(0.5)}
    require(min(options["padding"]) >= 0)
    name = p.pick(["max_pool", "avg_pool"])
    if name == "avg_pool":
        options["count_padding"] = p.chance(0.5)
    p.let(f"ts.nn.{name}(x, {size}, {as_text(options)})")


def attention(p):
    with_rank(p, 2, 4)
    as_float(p)
    if p.x.shape[-1] > 140:
        p.let(f"x[..., :{p.extent(140)}]")
    *batch, rows, width = p.x.shape
    other, outputs = p.extent(min(WORK * p.elements / p.x.size, 300)), p.pick([width, p.extent(140)])
    if p.chance(0.25):
        require(p.x.size * rows <= WORK * p.elements)
        operands, scores = ["x", "x", "x"], [rows, rows]
    elif p.chance(0.5):
        operands = ["x", *(factor(p, [*broadcastable(p, batch), other, n]) for n in (width, outputs))]
        scores = [rows, other]
    else:
        operands, scores = [factor(p, [*batch, other, width]), "x", "ts.flip(x)"], [other, rows]
    if p.chance(0.5):
        operands.append(p.input(broadcastable(p, [*batch, *scores]), p.pick(["bool", p.dtype]), (-3, 3)))
    scale = p.pick([1 / 4, 1 / 16, 1 / 64])
    p.let(f"ts.nn.attention({', '.join(operands)}, causal={p.chance(0.3)}, scale={scale})")


def image(p):
    with_rank(p, 2, 4)
    if p.x.ndim == 2:
        p.let("x[..., None]")
    if p.x.shape[-1] > 4:
        p.let("ts.moveaxis(x, -3, -1)" if p.x.shape[-3] <= 4 else f"x[..., :{p.between(1, 4)}]")
    as_one_of(p, IMAGE_TYPES)
    alpha = p.x.shape[-1] in (2, 4) and p.chance(0.4)
    if alpha and p.x.dtype.kind == "f":
        p.let("ts.abs(x)")
    edge = p.pick(["clamp", "clamp", "constant", "wrap", "reflect", "symmetric"])
    options, size = f"alpha={alpha}, edge={edge!r}", tuple(p.extent(2 * n + 2) for n in p.x.shape[-3:-1])
    form = p.pick(
        ["box_blur"] * 3 + ["gaussian_blur", "filter", "separable_filter", "resize", "resize", "warp_affine"]
    )
    if form == "box_blur":
        arguments = f"{p.pick([p.between(0, 4), p.between(0, 17), p.extent(200)])}, {options}"
    elif form == "gaussian_blur":
        arguments = f"{tuple(p.pick([0, 0.5, 0.8, 1.5, 3, 7, 20]) for _ in range(2))}, {options}"
    elif form == "resize":
        arguments = f"{size}, {p.pick(['nearest', 'bilinear', 'bicubic', 'lanczos'])!r}, alpha={alpha}"
    elif form == "warp_affine":
        arguments = f"{(p.rng.integers(-12, 13, (2, 3)) / [8, 8, 1]).tolist()}, {size}, {options}"
    else:
        shapes = [p.between(1, 5, 2)] if form == "filter" else [[p.extent(20)], [p.extent(20)]]
        weights = ", ".join(p.input(shape, "float32", (0 if alpha else -2, 3)) for shape in shapes)
        arguments = f"{weights}, {options}, dtype={p.pick(['float32', 'float32', p.dtype])!r}"
    p.let(f"ts.image.{form}(x, {arguments})")


def user_kernel(p):
    with_rank(p, 2, 2)
    has_workgroups = not ts.default_device().id.startswith("gles")
    name = p.pick([name for name in LAUNCHERS if has_workgroups or name != "user.tiled"])
    first = p.latest
    if p.chance(0.6):
        p.latest = p.input(p.pick([p.x.shape, p.x.shape[::-1], (3, 5)]), p.pick(p.dtypes), (0, 9))
    if p.chance(0.5):
        p.pick([elementwise, view, relayout])(p)
    results = p.aside(f"ts.{name}({first}, x, {p.between(0, 5)})")
    p.latest = results
    if name == "user.look_up":
        for number in p.pick([[0], [1], [1, 0]]):
            p.let(f"{results}[{number}]")
