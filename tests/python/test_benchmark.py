"""The benchmark command runs, reports, and notices a wrong result."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

import tensel as ts

pytestmark = pytest.mark.once

FOLDER = Path(__file__).parents[2] / "benchmarks"


def benchmark(output, *filters, prelude=""):
    script = f"import sys, run, tensel as ts\n{prelude}\nsys.exit(run.main())"
    script = f"import sys; sys.path.insert(0, {str(FOLDER)!r})\n{script}"
    options = ["--small", "--no-peers", "--output", str(output), *(f"--only={part}" for part in filters)]
    environment = os.environ | {"TENSEL_VALIDATE": "0"}
    status = subprocess.run([sys.executable, "-c", script, *options], env=environment, check=False).returncode
    return status, json.loads((output / "benchmark.json").read_text())["rows"]


def test_a_case_of_each_group_is_timed(tmp_path):
    filters = [
        "(2,0,1) pack4",
        "cumsum/[509,521] axis 0",
        "fused/(0,2,1) axis 1",
        "radius 1,",
        "kernels/stencil 256",
        "latency/x * 2",
        "upload",
        "files/read .jpg",
        "gles/transpose",
        "wgsl/cumsum [256,256] axis 1",
    ]
    status, rows = benchmark(tmp_path, *filters)
    assert status == 0
    assert [min(row["ms"].values()) > 0 for row in rows] == [True] * len(filters)
    assert "### Targets" in (tmp_path / "benchmark.md").read_text()


def test_a_wrong_result_fails_its_case_and_the_run_goes_on(tmp_path):
    status, rows = benchmark(tmp_path, "cumsum/[509,521] axis 0", "upload", prelude="ts.cumsum = ts.cummax")
    assert status == 1
    assert "wrong values" in rows[0]["errors"][0]
    assert rows[1]["errors"] == []


def test_every_feature_of_the_survey_can_be_planned(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    from features import FEATURES, Draw
    from harness import Bench

    for name, feature in FEATURES.items():
        arrays = feature.inputs(Draw(Bench([], True, None), random.Random(name), 2**12))
        if all(ts.default_device().supports(array.dtype) for array in arrays):
            assert ts.explain(feature.tensel(*map(ts.asarray, arrays))).kernels, name
