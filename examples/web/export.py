"""Exports the blur that index.html uses, into the folder given or beside this file.

python examples/web/export.py && python -m http.server --bind 127.0.0.1 --directory examples/web
"""

import sys
from pathlib import Path

import numpy as np

import tensel as ts


def blur(image: ts.Tensor, radius: ts.Tensor) -> ts.Tensor:
    return ts.image.box_blur(image, radius)


files = ts.export_web(
    blur,
    sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent,
    [np.zeros((720, 1280, 4), np.uint8), 8],
    name="blur",
    outputs=["blurred"],
    ranges={("image", 0): (1, 2048), ("image", 1): (1, 2048), "radius": (0, 100)},
)
for file in files:
    print(f"{file}: {file.stat().st_size} bytes")
