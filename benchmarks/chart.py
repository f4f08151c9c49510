"""Draws the README's chart of the models, from the JSON that run.py writes. Needs Matplotlib.

python benchmarks/chart.py results/benchmark.json docs/figures/models.svg
"""

import argparse
import importlib
import json
from pathlib import Path

RUNTIMES = {"compiled": "Tensel", "ncnn": "ncnn", "onnxruntime WebGPU": "onnxruntime WebGPU"}
COLORS = ("#1f6fd0", "#e8a13a", "#9aa3ad")
PRECISIONS = ("float16", "float32")


def draw(results: Path, picture: Path) -> None:
    run = json.loads(results.read_text())
    pyplot = importlib.import_module("matplotlib.pyplot")
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tensel"})
    figure, panels = pyplot.subplots(1, len(PRECISIONS), figsize=(9, 4), sharey=True, layout="constrained")
    for panel, precision in zip(panels, PRECISIONS, strict=True):
        rows = [row for row in run["rows"] if row["case"].endswith(f"{precision}, host to host")]
        for place, ((who, name), color) in enumerate(zip(RUNTIMES.items(), COLORS, strict=True)):
            times = {i + 0.28 * (place - 1): row["ms"][who] for i, row in enumerate(rows) if who in row["ms"]}
            bars = panel.barh(list(times), list(times.values()), 0.28, color=color, label=name)
            panel.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)
        panel.set_yticks(range(len(rows)), [row["case"].split()[0] for row in rows])
        panel.set_xlabel(f"{precision}: ms from host to host, batch 1")
        panel.margins(x=0.12)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    panels[0].legend(frameon=False)
    figure.suptitle(f"{run['machine']['device']}; shorter is better")
    figure.savefig(picture, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    draw(arguments.results, arguments.picture)
