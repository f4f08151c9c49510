"""What `tensel blur` does to a folder of JPEGs, in Pillow or in libvips, with every core at work."""

import importlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SIGMA = 3
QUALITY = 95


def with_pillow(source: Path, target: Path) -> None:
    images, filters = (importlib.import_module(f"PIL.{name}") for name in ("Image", "ImageFilter"))
    # Tensel and libvips keep every pixel's colour at this quality.
    images.open(source).filter(filters.GaussianBlur(SIGMA)).save(target, quality=QUALITY, subsampling=0)


def with_vips(source: Path, target: Path) -> None:
    picture = importlib.import_module("pyvips").Image.new_from_file(source, access="sequential")
    picture.gaussblur(SIGMA).write_to_file(target, Q=QUALITY)


PEERS = {"PIL": with_pillow, "pyvips": with_vips}

if __name__ == "__main__":
    name, inputs, outputs = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    outputs.mkdir(exist_ok=True)
    # Both release the GIL.
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        list(threads.map(lambda path: PEERS[name](path, outputs / path.name), inputs.iterdir()))
