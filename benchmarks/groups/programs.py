"""Ten programs of several steps, each written as a user of its library would."""

import importlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from contest import FIRST_CALL, TORCH_COMPILE, TORCH_FIRST_CALL, Program, contest
from harness import Array, Bench, Case, Row, Target, geometric_mean, least, speedups

SIGMA = 2.0
RADIUS = int(4 * SIGMA + 0.5)
WINDOW = 32


def scipy_for(xp: Any, module: str) -> Any:
    return importlib.import_module(f"{'scipy' if xp is np else 'cupyx.scipy'}.{module}")


def normalise(xp: Any, images: Any, mean: Any, deviation: Any) -> Any:
    scaled = (images.astype(mean.dtype) / 255 - mean) / deviation
    return xp.ascontiguousarray(scaled.transpose(0, 3, 1, 2))


def normalise_torch(torch: Any, images: Any, mean: Any, deviation: Any) -> Any:
    return ((images.to(mean.dtype) / 255 - mean) / deviation).permute(0, 3, 1, 2).contiguous()


def normalise_tensel(ts: Any, images: Any, mean: Any, deviation: Any) -> Any:
    return ts.permute_dims((images / 255 - mean) / deviation, (0, 3, 1, 2))


def sharpen(xp: Any, image: Any, blurred: Any) -> Any:
    return xp.clip(image + 1.5 * (image - blurred), 0, 1)


def unsharp(xp: Any, image: Any) -> Any:
    blurred = scipy_for(xp, "ndimage").gaussian_filter(image, (SIGMA, SIGMA, 0), mode="nearest")
    return sharpen(xp, image, blurred)


def unsharp_torch(torch: Any, image: Any) -> Any:
    taps = torch.exp(
        -0.5 * (torch.arange(-RADIUS, RADIUS + 1, device="cuda", dtype=image.dtype) / SIGMA) ** 2
    )
    taps = (taps / taps.sum()).expand(3, 1, 1, -1)
    functional = torch.nn.functional
    planes = functional.pad(image.permute(2, 0, 1)[None], (RADIUS,) * 4, "replicate")
    planes = functional.conv2d(functional.conv2d(planes, taps, groups=3), taps.mT, groups=3)
    return sharpen(torch, image, planes[0].permute(1, 2, 0))


def gradient_magnitude(xp: Any, p: Any) -> Any:
    down = p[2:, :-2] + 2 * p[2:, 1:-1] + p[2:, 2:] - p[:-2, :-2] - 2 * p[:-2, 1:-1] - p[:-2, 2:]
    across = p[:-2, 2:] + 2 * p[1:-1, 2:] + p[2:, 2:] - p[:-2, :-2] - 2 * p[1:-1, :-2] - p[2:, :-2]
    return xp.sqrt(down * down + across * across)


def sobel(xp: Any, image: Any) -> Any:
    return gradient_magnitude(xp, xp.pad(image, 1, mode="edge"))


def sobel_torch(torch: Any, image: Any) -> Any:
    return gradient_magnitude(torch, torch.nn.functional.pad(image[None], (1, 1, 1, 1), "replicate")[0])


def heat(xp: Any, u: Any) -> Any:
    inner = u[1:-1, 1:-1]
    after = u * 1
    after[1:-1, 1:-1] = inner + 0.2 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * inner)
    return after


def life(xp: Any, cells: Any) -> Any:
    column = cells + xp.roll(cells, 1, 0) + xp.roll(cells, -1, 0)
    around = column + xp.roll(column, 1, 1) + xp.roll(column, -1, 1) - cells
    return xp.where(around == 2, cells, around == 3)


def black_scholes(xp: Any, price: Any, strike: Any, years: Any) -> Any:
    erf = xp.erf if hasattr(xp, "erf") else scipy_for(xp, "special").erf
    rate, volatility = 0.02, 0.3
    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(price / strike) + (rate + volatility**2 / 2) * years) / spread
    n1, n2 = (0.5 + 0.5 * erf(d * 0.5**0.5) for d in (d1, d1 - spread))
    discounted = strike * xp.exp(-rate * years)
    return price * n1 - discounted * n2, discounted * (1 - n2) - price * (1 - n1)


def k_means(xp: Any, points: Any, centres: Any) -> Any:
    nearest = xp.argmin(xp.sum((points[:, None] - centres) ** 2, axis=2), axis=1)
    members = (nearest[:, None] == xp.arange(len(centres))).astype(points.dtype)
    return (members.T @ points) / xp.sum(members, axis=0)[:, None]


def k_means_torch(torch: Any, points: Any, centres: Any) -> Any:
    nearest = ((points[:, None] - centres) ** 2).sum(2).argmin(1)
    members = (nearest[:, None] == torch.arange(len(centres), device="cuda")).to(points.dtype)
    return (members.T @ points) / members.sum(0)[:, None]


def n_body(xp: Any, positions: Any, masses: Any) -> Any:
    gaps = positions[None] - positions[:, None]
    squares = (gaps * gaps).sum(2) + 0.01
    return (gaps * (masses / (squares * xp.sqrt(squares)))[..., None]).sum(1)


def rolling(xp: Any, series: Any) -> Any:
    windows = xp.lib.stride_tricks.sliding_window_view(series, WINDOW)
    return windows.mean(1), windows.var(1)


def rolling_torch(torch: Any, series: Any) -> Any:
    variance, mean = torch.var_mean(series.unfold(0, WINDOW, 1), 1, correction=0)
    return mean, variance


def rolling_tensel(ts: Any, series: Any) -> Any:
    windows = ts.sliding_window_view(series, WINDOW)
    return windows.mean(1), windows.var(1)


def definitions(bench: Bench) -> Iterator[tuple[str, Program, Callable[[], list[Array]]]]:
    def random(*shape: int, dtype: str = "float32") -> Array:
        return bench.random([bench.pick(extent, min(extent, 96)) for extent in shape], dtype)

    yield (
        "uint8 HWC to normalised CHW [256, 224, 224, 3]",
        Program(normalise, normalise_torch, normalise_tensel),
        lambda: [random(256, 224, 224, 3, dtype="uint8"), random(3), random(3) + 0.2],
    )
    yield (
        "unsharp mask [2160, 3840, 3]",
        Program(unsharp, unsharp_torch, lambda ts, x: sharpen(ts, x, ts.image.gaussian_blur(x, SIGMA)), 2e-3),
        lambda: [random(2160, 3840, 3)],
    )
    yield "Sobel magnitude [4320, 7680]", Program(sobel, sobel_torch), lambda: [random(4320, 7680)]
    yield "heat-equation step [6000, 6000]", Program(heat), lambda: [random(6000, 6000)]
    yield "Game of Life [10000, 10000]", Program(life), lambda: [random(10000, 10000, dtype="uint8") & 1]
    yield (
        "Black-Scholes, 2^24 calls and puts",
        Program(black_scholes),
        lambda: [random(2**24) * 25 + 5, random(2**24)[::-1] * 99 + 1, np.roll(random(2**24), 7) * 9 + 0.25],
    )
    yield (
        "k-means step, 2^19 points in 16-d, 32 centres",
        Program(k_means, k_means_torch, tolerance=1e-3),
        lambda: [random(2**19, 16), random(32, 16)],
    )
    yield (
        "N-body forces, 8192 bodies",
        Program(n_body, tolerance=1e-4),
        lambda: [random(8192, 3), random(8192)],
    )
    yield (
        "stream compaction, half of 2^26",
        Program(lambda xp, x: x[x > 0.5], compiles=False),
        lambda: [random(2**26)],
    )
    yield (
        f"rolling mean and variance, 2^23 windows of {WINDOW}",
        Program(rolling, rolling_torch, rolling_tensel),
        lambda: [random(2**23)],
    )


def run(bench: Bench, program: Program, arrays: Callable[[], list[Array]], row: Row) -> None:
    row.ms.update(contest(bench, row, program, arrays()))


def cases(bench: Bench) -> Iterator[Case]:
    for title, program, arrays in definitions(bench):
        yield title, partial(run, bench, program, arrays)


def targets(rows: list[Row]) -> Iterator[Target]:
    def over(peer: str) -> list[float]:
        """Compiled, where the program can be."""
        return [
            ratio
            for row in rows
            for ratio in speedups([row], "compiled" if "compiled" in row.ms else "plain", peer)
        ]

    yield Target("Programs over eager PyTorch, geometric mean", geometric_mean(over("PyTorch")), 3)
    yield Target("Programs over torch.compile, geometric mean", geometric_mean(over(TORCH_COMPILE)), 1)
    yield Target("Programs over torch.compile, worst case", least(over(TORCH_COMPILE)), 1)
    sooner = least(speedups(rows, FIRST_CALL, TORCH_FIRST_CALL))
    yield Target("Programs: first call sooner than torch.compile's, worst case", sooner, 10)
