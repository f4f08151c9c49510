"""Array operations that a draft can grow by. Each raises UndefinedError where it does not suit the value."""

import math

import numpy as np

from fuzzing.draft import MAX_RANK
from fuzzing.oracle import ARITHMETIC, COMPARISONS, FUNCTIONS, ON_INTEGERS, require
from references import UFUNCS

INDEX_TYPES = ["int32", "int32", "int64", "int64", "int16", "uint8", "uint32"]


def random_shape(p):
    """About `p.elements`, shared unevenly among the axes. Odd extents and powers of two both occur."""
    rank = p.pick([p.between(1, 4), p.between(1, 4), p.between(2, 3), p.between(0, MAX_RANK)])
    shape = []
    for axis in range(rank):
        share = 1 if axis == rank - 1 else min(p.rng.exponential(1 / (rank - axis)), 1)
        extent = max(1, round((p.elements / math.prod(shape)) ** share))
        shape.append(2 ** round(math.log2(extent)) if p.chance(0.3) else extent)
    if shape and p.chance(0.02):
        shape[0] = 0
    return tuple(p.rng.permutation(shape))


def start_array(p):
    p.latest = p.input(random_shape(p), p.pick(p.dtypes + ["float32"] * 4))


def fits(shape, into):
    return len(shape) <= len(into) and all(a in (1, b) for a, b in zip(shape[::-1], into[::-1], strict=False))


def broadcastable(p, shape):
    return [p.pick([1, extent]) for extent in shape[p.between(0, len(shape)) :]] if p.chance(0.6) else shape


def operand(p, dtype):
    """A number, the value itself reversed, an earlier value, or a new input. It broadcasts to the value."""
    kind = np.dtype(dtype).kind
    if p.chance(0.25):
        return repr({"b": p.chance(0.5), "f": p.pick([-2.0, 0.5, 3])}.get(kind, p.pick([1, 3, 100])))
    if p.chance(0.15) and dtype == p.dtype:
        return "ts.flip(x)"
    earlier = [name for name, v in p.values().items() if v.dtype == dtype and fits(v.shape, p.x.shape)]
    if len(earlier) > 1 and p.chance(0.6):
        return p.pick([name for name in earlier if name != p.latest])
    return p.input(broadcastable(p, p.x.shape), dtype)


def indices(p, shape, extent):
    """Often crowded into a part of the range, so that they collide."""
    dtype = np.iinfo(p.pick(INDEX_TYPES))
    reach = p.pick([extent, extent, p.extent(extent)])
    return p.input(shape, dtype.dtype, (max(-reach, dtype.min), min(reach - 1, dtype.max)))


def random_key(p):
    """The text of each subscript."""
    key = []
    for extent in p.x.shape:
        first, last = p.between(0, extent // 4, 2)
        step = p.pick([1, 1, 1, -1, -1, 2, -2, 3])
        part = f"{first}:{extent - last}:{step}" if step > 0 else f"{-1 - first}:{last or ''}:{step}"
        key.append(":" if not p.chance(2 / p.x.ndim) else str(first) if extent and p.chance(0.15) else part)
    if len(key) < MAX_RANK and p.chance(0.2):
        key.insert(p.between(0, len(key)), "None")
    return key


def subscript(p):
    p.let(f"x[{', '.join([*random_key(p), '...'])}]")


def permute(p):
    p.let(f"ts.permute_dims(x, {tuple(p.rng.permutation(p.x.ndim).tolist())})")


def reshape(p):
    if p.x.size == 0 or p.chance(0.15):
        return p.let("ts.squeeze(x)")
    kept = p.x.shape[: p.between(0, p.x.ndim)][: MAX_RANK - 4]
    shape, rest = [], p.x.size // math.prod(kept)
    for _ in range(p.between(0, 3)):
        shape.append(p.pick([d for d in range(1, min(rest, 300) + 1) if rest % d == 0]))
        rest //= shape[-1]
    shape.insert(p.between(0, len(shape)), -1)
    return p.let(f"ts.reshape(x, {(*kept, *shape)})")


def flip(p):
    p.let(f"ts.flip(x, {tuple(axis for axis in range(p.x.ndim) if p.chance(0.5))})")


def broadcast(p):
    axis, shape = p.between(0, p.x.ndim), list(p.x.shape)
    shape.insert(axis, p.pick([2, 3, 5]))
    p.let(f"ts.broadcast_to(ts.expand_dims(x, {axis}), {tuple(shape)})")


def view(p):
    p.pick([permute, permute, subscript, reshape, broadcast, flip])(p)


def relayout(p):
    p.let(f"ts.to_layout(x, {p.packing(p.x.shape)})")


def arithmetic(p):
    kind = p.x.dtype.kind
    names = {"b": ["add", "multiply", "bitwise_xor"], "f": ARITHMETIC}.get(kind, ARITHMETIC * 3 + ON_INTEGERS)
    alike = [dtype for dtype in p.dtypes if dtype[0] == kind]
    pair = ["x", operand(p, p.pick(alike) if p.chance(0.15) else p.dtype)][:: p.pick([1, -1])]
    p.let(f"ts.{p.pick(COMPARISONS if p.chance(0.08) else names)}({', '.join(pair)})")


def unary(p):
    names = {"b": ["invert"], "f": ["negative", "abs", "relu", "floor", "sign", "square"]}
    p.let(f"ts.{p.pick(names.get(p.x.dtype.kind, ['negative', 'abs', 'relu', 'invert', 'square']))}(x)")


def where(p):
    p.let(f"ts.where({operand(p, 'bool')}, x, {operand(p, p.dtype)})")


def cast(p, dtypes=None):
    dtype = p.pick(dtypes or p.dtypes)
    p.let(f"ts.astype({'ts.abs(x)' if p.dtype[0] + dtype[0] == 'fu' else 'x'}, {dtype!r})")


def as_one_of(p, dtypes):
    if p.dtype not in dtypes:
        cast(p, [dtype for dtype in dtypes if dtype in p.dtypes])


def as_float(p):
    as_one_of(p, ["float16", "float16", "float32", "float32", "float32", "float64"])


def elementwise(p):
    p.pick([arithmetic, arithmetic, arithmetic, unary, where, cast])(p)


def function(p):
    as_float(p)
    name = p.pick(list(FUNCTIONS))
    other = f", {p.input(broadcastable(p, p.x.shape), values=(1, 9))}" if name == "divide" else ""
    p.let(f"ts.{name}({'ts.abs(x)' if name in ('log', 'sqrt') else 'x'}{other})")


def count(p):
    require(p.dtype != "bool")
    p.let(f"ts.add(x, ts.astype(ts.reshape(ts.arange({p.x.size}), {p.x.shape}), {p.dtype!r}))")


def away_from_zero(p):
    """Products of these are exact, and do not end up as zeros."""
    if p.x.dtype.kind == "f":
        p.let(f"ts.astype(ts.where(ts.greater(x, 0), 1, -1), {p.dtype!r})")
    elif p.dtype != "bool":
        p.let("ts.bitwise_or(x, 1)")


def scan(p):
    name = p.pick(["cumsum", "cumsum", "cumsum", "cumprod", "cummax", "cummin"])
    axis = p.between(-p.x.ndim, p.x.ndim - 1) if p.x.ndim and p.chance(0.85) else None
    if name == "cumprod":
        away_from_zero(p)
    options = "".join(
        f", {o}" for o in ("exclusive=True", "reverse=True", f"dtype={p.dtype!r}") if p.chance(0.4)
    )
    p.let(f"ts.{name}(x, {axis}{options})")


def some_axes(p):
    return tuple(sorted({p.axis() for _ in range(p.pick([1, 1, 2, 3]))}))


def reduce(p):
    name = p.pick(
        ["sum"] * 4 + ["prod", "max", "min", "argmax", "argmin", "any", "count_nonzero", "mean", "var"]
    )
    axes = p.axis() if "arg" in name else some_axes(p)
    if name == "prod":
        away_from_zero(p)
    if name in ("mean", "var"):
        as_float(p)
    options = f", dtype={p.dtype!r}" * (name in ("sum", "prod") and p.chance(0.6))
    p.let(f"ts.{name}(x, {None if p.chance(0.05) else axes}, keepdims={p.chance(0.5)}{options})")


def normalise(p):
    """Rows meet their own reductions again."""
    axes = some_axes(p)
    if p.chance(0.3):
        as_float(p)
        return p.let(f"ts.{p.pick(['softmax', 'log_softmax', 'layer_norm'])}(x, axis={axes})")
    for _ in range(p.between(1, 3)):
        name = p.pick(["sum", "sum", "max", "min"])
        options = f", dtype={p.dtype!r}" * (name == "sum")
        reduced = p.aside(f"ts.{name}(x, {axes}, keepdims=True{options})")
        p.let(f"ts.{'bitwise_xor' if p.dtype == 'bool' else p.pick(['add', 'subtract'])}(x, {reduced})")
    return None


def pad(p):
    widths = [(0, 0)] * p.x.ndim
    for axis in some_axes(p):
        widths[axis] = tuple(p.between(0, min(8, 2 * p.x.shape[axis]), 2))
    mode = p.pick(["constant", "constant", "edge", "wrap", "reflect", "symmetric"])
    p.let(f"ts.pad(x, {widths}, mode={mode!r})")


def rearrange(p):
    axis = p.axis()
    choices = [f"roll(x, {p.pick([1, -1, 4, 1001])}, axis={axis})"] * 2
    choices += [f"repeat(x, {p.between(2, 4)}, axis={axis})", f"tile(x, {(2,) + (1,) * axis})"]
    choices += [f"stack([x, ts.flip(x)], axis={axis})"]
    choices += [f"{p.pick(['tril', 'triu'])}(x, k={p.between(-2, 2)})"] * (p.x.ndim > 1)
    choices += [f"diagonal(x, offset={p.between(-1, 1)})"] * (p.x.ndim == 2)
    p.let(f"ts.{p.pick(choices)}")


def concat(p):
    axis, parts = p.axis(), ["x"]
    for _ in range(p.pick([1, 1, 2, 3, 7])):
        shape = list(p.x.shape)
        shape[axis] = p.between(0, shape[axis] + 1)
        alike = [name for name, v in p.values().items() if (v.dtype, v.shape) == (p.x.dtype, p.x.shape)]
        parts.append(p.pick([*alike, "ts.flip(x)"]) if p.chance(0.5) else p.input(shape))
    p.let(f"ts.concat([{', '.join(p.rng.permutation(parts))}], axis={axis})")


def windows(p):
    axis = p.axis()
    p.let(f"ts.sliding_window_view(x, {min(p.pick([2, 3, 7]), p.x.shape[axis])}, {axis})")
    if p.chance(0.6):
        p.let(f"ts.{p.pick(['max', 'sum'])}(x, -1)")


def fancy_key(p):
    """With one or two tensors of indices, or a mask where the program may wait for it."""
    key, shape = [":"] * p.x.ndim, [p.extent(12) for _ in range(p.between(1, 2))]
    for axis in {p.axis(), p.axis()}:
        key[axis] = indices(p, shape, p.x.shape[axis])
    if p.mode in ("plain", "stepwise") and p.chance(0.2):
        axis = p.axis()
        key = [":"] * axis + [p.input(p.x.shape[axis : axis + p.between(1, 2)], "bool")]
    return ", ".join(key)


def take(p):
    axis, shape = p.axis(), list(p.x.shape)
    extent, shape[axis] = shape[axis], p.extent(shape[axis] + 2)
    form = p.between(0, 2)
    if form == 0:
        p.let(f"x[{fancy_key(p)}]")
    elif form == 1:
        p.let(f"ts.take(x, {indices(p, [shape[axis]], extent)}, axis={axis})")
    else:
        p.let(f"ts.take_along_axis(x, {indices(p, shape, extent)}, axis={axis})")


def assign(p):
    """Through a chain of views of a copy. The copy and each view must then show the change."""
    p.let("ts.copy(x)")
    chain = [p.latest]
    for _ in range(p.between(1, 3)):
        for _ in range(p.between(0, 2)):
            p.pick([permute, subscript, subscript, reshape, flip])(p)
            chain.append(p.latest)
        require(p.x.ndim and p.x.flags.writeable)
        form = p.between(0, 5)
        if form == 0:
            p.do(f"x[{p.input(p.x.shape, 'bool')}] = {p.input(())}")
        elif form == 1:
            other = operand(p, p.dtype)
            p.do(f"x {'^=' if p.dtype == 'bool' else p.pick(['+=', '-='])} {other}")
        else:
            key = fancy_key(p) if form == 2 else ", ".join([*random_key(p), "..."])
            shape = np.shape(eval(f"{p.latest}[{key}]", p.scope))
            require(len(shape) <= MAX_RANK)
            p.do(f"x[{key}] = {f'ts.flip(x[{key}])' if p.chance(0.3) else p.input(broadcastable(p, shape))}")
        p.latest = p.pick(chain)
    p.latest = p.pick([chain[0], chain[0], p.latest])


def scatter(p):
    axis, how, shape = p.axis(), p.pick(["put", "add", "add", *UFUNCS]), list(p.x.shape)
    form = p.between(0, 2)
    if form == 0:
        extent, shape[axis] = shape[axis], p.extent(2 * shape[axis] + 2)
        name, places, options = "scatter", indices(p, shape, extent), f", {axis}"
    elif form == 1:
        extent, shape[0] = shape[0], p.extent(2 * shape[0] + 2)
        name, places, options = "scatter_rows", indices(p, shape[:1], extent), ""
    else:
        shape = [p.extent(2 * p.x.size)]
        name, places, options = "scatter", indices(p, shape, p.x.size), ""
    base, p.latest = p.latest, p.input(broadcastable(p, shape) if p.chance(0.3) else shape)
    if how == "multiply":
        away_from_zero(p)
    elif p.chance(0.3):
        unary(p)
    p.let(f"ts.{name}({base}, {places}, x{options}, how={how!r})")


def sort(p):
    axis, name = p.axis(), p.pick(["sort", "argsort", "topk"])
    if name == "topk":
        both = p.aside(
            f"ts.topk(x, {p.extent(p.pick([1, 1 / 32]) * p.x.shape[axis])}, {axis}, largest={p.chance(0.5)})"
        )
        p.let(f"{both}[0]")
        if p.chance(0.5):
            p.let(f"{both}[1]")
    else:
        p.let(f"ts.{name}(x, axis={axis}, descending={p.chance(0.3)})")


def search(p):
    require(p.x.size)
    if p.mode in ("compiled", "dynamic") or p.chance(0.4):
        table = p.aside(f"ts.sort({p.input([p.extent(300)])}, axis=0)")
        return p.let(f"ts.searchsorted({table}, x, side={p.pick(['left', 'right'])!r})")
    axis = p.axis()
    choices = [
        f"compress({p.input([p.x.shape[axis]], 'bool')}, x, axis={axis})",
        "flatnonzero(x)",
        "unique(x)",
    ]
    return p.let(f"ts.{p.pick(choices)}")


def branch(p):
    """Goes on from an earlier value, so that values have several users and the program several results."""
    p.latest = p.pick([name for name, value in p.values().items() if value.size >= p.x.size])
