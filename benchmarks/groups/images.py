"""Gaussian blurs beside CuPy, and resizing beside PyTorch."""

import importlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import tensel as ts
from harness import MODES, Array, Bench, Case, Row, Target, geometric_mean, least, speedups
from peers import CuPy, PyTorch

FRAME, HALF, THUMBNAIL = (2160, 3840), (1080, 1920), (224, 224)
Size = tuple[int, int]

# Sigma, type, channels, and whether alpha weights the colours.
BLURS = [
    *((sigma, "uint8", 4, False) for sigma in (1, 3, 6, 10, 30)),
    (3, "uint8", 4, True),
    *((sigma, "float32", 3, False) for sigma in (1, 30)),
]
# Images, their size, the result's size, type, method, and whether it is antialiased. All are RGB.
RESIZES = [
    (1, FRAME, HALF, "uint8", "bilinear", True),
    (1, FRAME, HALF, "uint8", "lanczos", True),
    (1, FRAME, HALF, "float32", "bicubic", True),
    (1, FRAME, THUMBNAIL, "float32", "bilinear", True),
    (64, (375, 500), THUMBNAIL, "uint8", "bilinear", True),
    (1, HALF, FRAME, "float32", "nearest", False),
    (1, HALF, FRAME, "float32", "bilinear", False),
    (1, HALF, FRAME, "uint8", "bicubic", True),
]


def gaussian_matrix(extent: int, sigma: float) -> Array:
    matrix, rows = np.zeros((extent, extent), np.float32), np.arange(extent)
    offsets = np.arange(-round(4 * sigma), round(4 * sigma) + 1)
    weights = np.exp(-0.5 * (offsets / sigma) ** 2)
    for offset, weight in zip(offsets, weights / weights.sum(), strict=True):
        matrix[rows, (rows + offset).clip(0, extent - 1)] += weight
    return matrix


def resize_matrix(extent: int, size: int, method: str, antialias: bool) -> Array:
    matrix, rows = np.zeros((size, extent), np.float32), np.arange(size)[:, None]
    centres = (rows + 0.5) * extent / size
    width = max(extent / size, 1) if antialias else 1
    columns = centres.astype(int) + np.arange(-int(3 * width) - 1, int(3 * width) + 2)
    x = abs(columns + 0.5 - centres) / width
    weights = {
        "nearest": columns == centres.astype(int),
        "bilinear": (1 - x).clip(0),
        "bicubic": np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, -0.5 * (x - 1) * (x - 2) ** 2 * (x < 2)),
        "lanczos": np.sinc(x) * np.sinc(x / 3) * (x < 3),
    }[method] * ((columns >= 0) & (columns < extent))
    np.add.at(matrix, (rows, columns.clip(0, extent - 1)), weights / weights.sum(1, keepdims=True))
    return matrix


def apply_matrices(bench: Bench, images: Any, down: Array, across: Array) -> Any:
    library = bench.oracle
    planes = library.copy(library.permute(images, (0, 3, 1, 2)))
    return library.copy(
        library.permute(library.asarray(down) @ planes @ library.asarray(across).T, (0, 2, 3, 1))
    )


def scaled(bench: Bench, size: Size) -> Size:
    return bench.pick(size, (size[0] // 16, size[1] // 16))


def blur(bench: Bench, sigma: float, dtype: str, channels: int, alpha: bool, row: Row) -> None:
    frame = bench.random((*scaled(bench, FRAME), channels), dtype)
    down, across = (gaussian_matrix(extent, sigma) for extent in frame.shape[:2])
    values = bench.oracle.astype(bench.oracle.asarray(frame), "float32")[None]
    expected = apply_matrices(bench, values, down, across)
    if alpha:
        expected[..., :3] = (
            apply_matrices(bench, values[..., :3] * values[..., 3:], down, across) / expected[..., 3:]
        )
    tolerance = 0.52 if dtype == "uint8" else 1e-4
    bench.time_tensel(
        row, lambda x: ts.image.gaussian_blur(x, sigma, alpha), [ts.asarray(frame)], expected, tolerance
    )
    for peer in bench.peers:
        if isinstance(peer, CuPy) and not alpha:
            gaussian = importlib.import_module("cupyx.scipy.ndimage").gaussian_filter
            call = partial(gaussian, peer.asarray(frame), (sigma, sigma, 0), mode="nearest")
            # It truncates integers after each pass.
            bench.time_peer(row, peer, call, expected, 2.01 if dtype == "uint8" else tolerance)


def torch_resize(torch: Any, planes: Any, size: Size, method: str, antialias: bool) -> Any:
    """As torchvision does it, since PyTorch interpolates no integers on a GPU."""
    mode = "nearest-exact" if method == "nearest" else method
    result = torch.nn.functional.interpolate(planes.float(), size, mode=mode, antialias=antialias)
    if planes.dtype == torch.uint8:
        result = (result.clamp_(0, 255) if method == "bicubic" else result).round_().to(torch.uint8)
    return result.permute(0, 2, 3, 1)


def resize(
    bench: Bench, count: int, source: Size, size: Size, dtype: str, method: str, antialias: bool, row: Row
) -> None:
    source, size = scaled(bench, source), scaled(bench, size)
    images = bench.random((count, *source, 3), dtype)
    down, across = (resize_matrix(*pair, method, antialias) for pair in zip(source, size, strict=True))
    expected = apply_matrices(
        bench, bench.oracle.astype(bench.oracle.asarray(images), "float32"), down, across
    )
    expected, tolerance = (expected.clip(0, 255), 0.501) if dtype == "uint8" else (expected, 1e-5)
    call = partial(ts.image.resize, size=size, method=method, antialias=antialias)
    bench.time_tensel(row, lambda x: call(x), [ts.asarray(images)], expected, tolerance)
    # A copy is the ceiling only where the result is as large as the input.
    del row.ms["copy"]
    for peer in bench.peers:
        if isinstance(peer, PyTorch) and method != "lanczos":
            # It gets the better of its two layouts. Its positions are float32, which costs it some accuracy.
            interleaved = peer.asarray(images).permute(0, 3, 1, 2)
            times = []
            for planes in (interleaved, peer.copy(interleaved)):
                theirs = partial(torch_resize, peer.xp, planes, size, method, antialias)
                bench.time_peer(row, peer, theirs, expected, 0.7 if dtype == "uint8" else 1e-3)
                times.append(row.ms[peer.name])
            row.ms[peer.name] = min(times)


def cases(bench: Bench) -> Iterator[Case]:
    for sigma, dtype, channels, alpha in BLURS:
        pixels = f"{dtype} {'RGBA'[:channels]}" + (", alpha-weighted" if alpha else "")
        yield f"Gaussian, sigma {sigma}, {pixels}", partial(blur, bench, sigma, dtype, channels, alpha)
    for case in RESIZES:
        count, source, size, dtype, method, antialias = case
        shapes = f"{count}x{source[0]}x{source[1]} to {size[0]}x{size[1]}"
        yield (
            f"resize {shapes}, {dtype}, {method}" + (", antialiased" if antialias else ""),
            partial(resize, bench, *case),
        )


def targets(rows: list[Row]) -> Iterator[Target]:
    for mode in MODES:
        yield Target(
            f"Gaussian blur, {mode}: speed over CuPy, worst case", least(speedups(rows, mode, "CuPy")), 5
        )
        over_pytorch = geometric_mean(speedups(rows, mode, "PyTorch"))
        yield Target(f"Resize, {mode}: speed over PyTorch, geometric mean", over_pytorch, 2)
