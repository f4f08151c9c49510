"""Blurs on a local Dask cluster that has a worker for each device: pip install "dask[array,distributed]".

Each picture goes to one worker. A .npy image, [height, width, channels], may be too large for any device, so
it is blurred in chunks that overlap by the radius.
"""

import argparse
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client, Nanny, Scheduler, SpecCluster
from numpy.typing import NDArray

import tensel as ts


def best_devices() -> list[str]:
    """Each GPU once, though two APIs may list it."""
    best = ts.default_device()
    api = best.id.split(":")[0]
    return [d.id for d in ts.devices() if d.id.startswith(api) and d.is_software == best.is_software]


def start_cluster(devices: list[str]) -> SpecCluster:
    # A cluster runs any code that it is sent, so only this machine may reach it.
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    # A worker's default device is where it makes tensors, and where those that it is sent arrive.
    workers = {
        i: {"cls": Nanny, "options": {**local, "nthreads": 1, "env": {"TENSEL_DEVICE": device}}}
        for i, device in enumerate(devices)
    }
    return SpecCluster(workers, {"cls": Scheduler, "options": {**local, "port": 0, "dashboard": False}})


def blur_picture(path: Path, folder: Path, radius: int) -> tuple[str, ts.Tensor]:
    blurred = ts.image.box_blur(ts.image.read(path), radius)
    ts.image.write(folder / path.name, blurred, ts.image.read_profile(path))
    return blurred.device.id, ts.mean(blurred, axis=(0, 1))


def read_chunk(path: Path, block_info: Any) -> NDArray[Any]:
    where = tuple(slice(*bounds) for bounds in block_info[None]["array-location"])
    return np.array(np.load(path, mmap_mode="r")[where])


def blur_chunk(chunk: NDArray[Any], radius: int) -> NDArray[Any]:
    return np.asarray(ts.image.box_blur(ts.asarray(chunk), radius))


def blur_in_chunks(path: Path, radius: int, side: int) -> da.Array:
    whole = np.load(path, mmap_mode="r")
    meta = np.empty((0, 0, 0), whole.dtype)
    chunks = da.core.normalize_chunks((side, side, -1), whole.shape)
    image = da.map_blocks(read_chunk, path, chunks=chunks, meta=meta)
    depth = {axis: min(radius, whole.shape[axis]) for axis in (0, 1)}
    # At the image's own edges a chunk gets no overlap, and the blur clamps as it would for the whole.
    blurred: da.Array = image.map_overlap(blur_chunk, depth, boundary="none", meta=meta, radius=radius)
    return blurred


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", type=Path, help="PNG, JPEG or .npy files")
    parser.add_argument("-o", "--output", required=True, type=Path, help="a new folder for the results")
    parser.add_argument("--radius", type=int, default=7)
    parser.add_argument("--chunk", type=int, default=4096, help="the side of a chunk, in pixels")
    parser.add_argument("--devices", nargs="+", help="one for each worker; by default every GPU")
    given = parser.parse_args()
    if len({path.name for path in given.inputs}) < len(given.inputs):
        parser.error("two inputs have one name, so one result would replace the other")
    given.output.mkdir(parents=True)

    arrays = [path for path in given.inputs if path.suffix == ".npy"]
    pictures = [path for path in given.inputs if path not in arrays]
    with start_cluster(given.devices or best_devices()) as cluster, Client(cluster) as client:
        futures = client.map(blur_picture, pictures, folder=given.output, radius=given.radius)
        for path, (device, mean) in zip(pictures, client.gather(futures), strict=True):
            print(f"{path.name} on {device}: mean colour {mean.tolist()}")
        for path in arrays:
            blurred = blur_in_chunks(path, given.radius, given.chunk)
            np.save(given.output / path.name, blurred.compute())
            print(f"{path.name} in {blurred.npartitions} chunks")


if __name__ == "__main__":
    main()
