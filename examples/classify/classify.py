"""Names what a photo shows, with an ImageNet model. Resizing and normalising are part of the same program.

python classify.py resnet18.onnx --photo cat.jpg --labels labels.txt
python classify.py resnet18.onnx --web site --labels labels.txt
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np

import tensel as ts

SIDE = 224
# The page draws the middle of each photo on a canvas of this size.
PAGE_SIDE = 512

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("model", type=Path, help=f"an ONNX model that takes float32 [1, 3, {SIDE}, {SIDE}]")
parser.add_argument("--labels", type=Path, help="a name on each line, for each class")
job = parser.add_mutually_exclusive_group(required=True)
job.add_argument("--photo", type=Path, help="a PNG or JPEG to classify")
job.add_argument("--web", type=Path, metavar="DIR", help="write a page that classifies photos")
arguments = parser.parse_args()

labels = arguments.labels.read_text(encoding="utf-8-sig").splitlines() if arguments.labels else []
model = ts.load(arguments.model)
mean = ts.asarray([0.485, 0.456, 0.406])
deviation = ts.asarray([0.229, 0.224, 0.225])


@ts.compile
def classify(photo: ts.Tensor) -> ts.Tensor:
    """From [height, width, channels] to the probability of each class."""
    height, width, channels = photo.shape
    side = min(height, width)
    square = photo[(height - side) // 2 :, (width - side) // 2 :][:side, :side, : 3 if channels > 2 else 1]
    pixels = ts.image.resize(square, (SIDE, SIDE), dtype=ts.float32) / np.iinfo(photo.dtype).max
    batch = ts.permute_dims((pixels - mean) / deviation, (2, 0, 1))[None]
    scores, *_ = model(dict.fromkeys(model.inputs, batch)).values()
    return ts.softmax(ts.reshape(scores, (-1,)))


if arguments.photo:
    probabilities = np.asarray(classify(ts.image.read(arguments.photo)))
    for best in np.argsort(-probabilities)[:5]:
        print(f"{probabilities[best]:6.1%}  {labels[best] if best < len(labels) else f'class {best}'}")
else:
    example = np.zeros((PAGE_SIDE, PAGE_SIDE, 4), np.uint8)
    ts.export_web(classify, arguments.web, {"photo": example}, name="classify", outputs=["probabilities"])
    (arguments.web / "labels.json").write_text(json.dumps(labels))
    shutil.copy(Path(__file__).with_name("page.html"), arguments.web / "index.html")
    print(f"python -m http.server --bind 127.0.0.1 --directory {arguments.web}")
