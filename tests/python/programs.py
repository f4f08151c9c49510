"""Seeded random programs. A recipe gives the first input, and then the moves to make."""

import numpy as np

import tensel as ts
from fuzzing import layer_moves as layers
from fuzzing import moves
from fuzzing.case import NAMES
from fuzzing.compare import in_numpy, on_device
from fuzzing.draft import Draft

DTYPES = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES += [
    dtype for dtype in (ts.bool, ts.float16, ts.float32, ts.float64) if ts.default_device().supports(dtype)
]

LIGHT = [moves.view] * 3 + [moves.elementwise] * 3 + [moves.relayout]
ADDRESSING = [moves.pad, moves.rearrange, moves.concat, moves.assign, moves.take, moves.windows, moves.count]
FUSIBLE = LIGHT * 2 + ADDRESSING + [moves.function, moves.branch, moves.branch]
ROWS = [moves.scan, moves.reduce, moves.reduce, moves.normalise]
ORDERING = [moves.sort, moves.sort, moves.scatter, moves.scatter, moves.search]
PRODUCTS = [layers.matmul, layers.matmul, layers.attention]
ANCHORS = ROWS + ORDERING + PRODUCTS + [layers.conv, layers.pool, layers.image, layers.user_kernel]


def some(p, most, choices=LIGHT):
    return [p.pick(choices) for _ in range(p.between(0, most))]


def around(p, anchors, most=3):
    return [*some(p, most, FUSIBLE), p.pick(anchors), *some(p, most, FUSIBLE)]


def movement(p):
    return [moves.start_array, moves.permute, *some(p, 2, [moves.view, moves.view, moves.relayout])]


def fused_scan(p):
    return [moves.start_array, *some(p, 3), moves.scan, *some(p, 3)]


def anything(p):
    return [moves.start_array, *some(p, 9, [*LIGHT, moves.scan])]


def addressing(p):
    return [moves.start_array, *around(p, ADDRESSING, 4)]


def fused_rows(p):
    return [moves.start_array, *around(p, ROWS)]


def ordering(p):
    return [moves.start_array, *around(p, ORDERING, 2)]


def products(p):
    return [p.pick([moves.start_array, layers.start_network]), *around(p, PRODUCTS, 2)]


def network(p):
    between = [layers.conv, layers.pool, moves.elementwise, moves.elementwise, moves.concat, moves.normalise]
    return [layers.start_network, *around(p, [layers.conv], 1), *some(p, 3, between + FUSIBLE[::3])]


def picture(p):
    return [layers.start_image, *around(p, [layers.image], 2)]


def user_kernel(p):
    return [moves.start_array, *around(p, [layers.user_kernel])]


def every_primitive(p):
    return [moves.start_array, *around(p, ANCHORS, 2), *some(p, 2, FUSIBLE), *around(p, ANCHORS, 1)]


RECIPES = [addressing, fused_rows, ordering, products, network, picture, user_kernel, every_primitive]


def drafted(seed, elements, recipe, mode, keeps_nan):
    p = Draft(np.random.default_rng([seed, *recipe.__name__.encode()]), DTYPES, elements, mode, keeps_nan)
    start, *rest = recipe(p)
    start(p)
    for move in rest:
        p.play(move)
    if p.chance(0.5):
        p.play(moves.relayout)
    return p


def random_case(seed, mode=None):
    """The seed also chooses the recipe, the size and, by default, the mode."""
    rng = np.random.default_rng(seed)
    # Up to 4,096 elements take simpler kernels, and the largest size spans many tiles.
    elements = int(rng.choice([30, 300, 2_000, 6_000, 9_000, 20_000, 50_000, 200_000]))
    chosen = str(rng.choice(["plain", "compiled", "stepwise", "dynamic"], p=[0.42, 0.42, 0.06, 0.1]))
    # OpenGL ES promises nothing of NaN and infinities, though Mesa's software driver keeps them.
    keeps_nan = ts.default_device().id.startswith("vulkan") or ts.default_device().is_software
    return drafted(seed, elements, RECIPES[seed % len(RECIPES)], mode or chosen, keeps_nan).case()


class Program:
    """A program of one result as a function of tensors, for back ends that `check` cannot reach."""

    def __init__(self, seed, elements, recipe):
        p = drafted(seed, elements, recipe, "compiled", keeps_nan=False)
        p.let(f"ts.to_layout(x, {p.packing(p.x.shape)})")
        self.case, scope, self.answers = p.case(), dict(NAMES), []
        exec("\n".join(self.case.definition()), scope)
        self.function = scope["program"]
        self.inputs = [eval(call, NAMES) for call in self.case.inputs.values()]
        self.value = self.function(in_numpy(self.answers), *(array for array, _ in self.inputs))

    def __call__(self, *tensors):
        return self.function(on_device(self.answers), *tensors)

    def __str__(self):
        return self.case.as_test("program")

    def upload(self):
        return [packing.upload(array) for array, packing in self.inputs]
