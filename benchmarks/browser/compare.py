"""Times exported programs against TF.js in one Chromium, on WebGL2 and on WebGPU, and checks every result.

Needs chromium, node and npm. Exits with 1 if a case fails. A missed target is only reported.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np
from cases import Array, Case, cases_of

import tensel as ts

HERE = Path(__file__).resolve().parent
APIS = ("webgl2", "webgpu")
SIDES = (64, 1024)
LONG_SCAN = "cumsum [1048576]"
SOFTWARE_FLAGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--enable-unsafe-webgpu"]
HARDWARE_FLAGS = [
    "--enable-gpu",
    "--ignore-gpu-blocklist",
    "--enable-features=Vulkan",
    "--enable-unsafe-webgpu",
]

Record = dict[str, Any]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass


def publish(case: Case, site: Path, name: str) -> Record:
    """Writes the case's module and data into the site, and says where they are."""

    def save(label: str, data: Array) -> Record:
        data.tofile(site / f"{name}-{label}.bin")
        return {"file": f"/{name}-{label}.bin", "dtype": data.dtype.name}

    tensors = {f"x{i}": ts.asarray(array, layout=case.layout) for i, array in enumerate(case.inputs)}
    ts.export_web(case.function, site, example_inputs=tensors, name=name)
    inputs = [
        {
            "name": label,
            "shape": array.shape,
            "tfjs": save(label, array),
            "tensel": save(f"{label}-stored", np.frombuffer(tensor.storage_bytes(), array.dtype)),
        }
        for array, (label, tensor) in zip(case.inputs, tensors.items(), strict=True)
    ]
    expected = save("expected", np.asarray(case.reference(*case.inputs), np.float32))
    job = {"title": case.title, "program": case.program, "tolerance": case.tolerance}
    return job | {"module": f"/{name}.js", "inputs": inputs, "expected": expected}


def measure(jobs: list[Record], site: Path, flags: list[str]) -> Iterator[Record]:
    for name in ("page.js", "tfjs.js", "node_modules"):
        (site / name).symlink_to(HERE / name)
    (site / "index.html").write_text("<!doctype html><title>Benchmark</title>")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{server.server_port}/"
        command = ["node", str(HERE / "drive.js"), str(shutil.which("chromium")), origin]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as driver:
            assert driver.stdin
            assert driver.stdout
            with driver.stdin:
                json.dump({"jobs": jobs, "flags": flags}, driver.stdin)
            for job, line in zip(jobs, driver.stdout, strict=True):
                yield {"api": job["api"], "case": job["title"]} | json.loads(line)
        server.shutdown()


def speedup(row: Record, key: str = "ms") -> float:
    return float(row["tfjs"][key] / row["tensel"][key])


def line_of(row: Record) -> str:
    if "error" in row:
        return f"| {row['api']} | {row['case']} | FAILED: {row['error']} |"
    cells = [row["api"], row["case"]]
    for key, form in (("ms", ".3g"), ("first_ms", ".0f")):
        cells += [format(row[who][key], form) for who in ("tensel", "tfjs")] + [f"{speedup(row, key):.2f}"]
    return f"| {' | '.join(cells)} | {row['tensel']['launches']} |"


def verdicts(api: str, rows: list[Record]) -> Iterator[str]:
    def judge(name: str, measured: float, required: float, at_most: bool = False) -> str:
        met = measured <= required if at_most else measured >= required
        bound = f"at {'most' if at_most else 'least'} {required:g}"
        return f"| {api}: {name} | {measured:.3g} | {bound} | {'yes' if met else 'NO'} |"

    yield judge("speed over TF.js, geometric mean", statistics.geometric_mean(map(speedup, rows)), 3)
    yield judge("speed over TF.js, worst case", min(map(speedup, rows)), 1)
    first = statistics.geometric_mean(1 / speedup(row, "first_ms") for row in rows)
    yield judge("time to the first result over TF.js's, geometric mean", first, 0.5, at_most=True)
    for row in rows:
        if row["case"] == LONG_SCAN:
            yield judge("speed over TF.js, cumsum of 2^20 values", speedup(row), 5)
            yield judge("launches for that", row["tensel"]["launches"], 8, at_most=True)


def install(parser: argparse.ArgumentParser) -> None:
    for program in ("chromium", "node", "npm"):
        if not shutil.which(program):
            parser.error(f"{program} is not on PATH")
    if not (HERE / "node_modules/.package-lock.json").exists():
        options = ["--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts"]
        subprocess.run(["npm", "install", *options], cwd=HERE, check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", action="append", metavar="FILTER", help="run the cases whose 'api/case' contains this"
    )
    parser.add_argument("--gpu", action="store_true", help="use the machine's GPU, not software rendering")
    parser.add_argument("--output", type=Path, metavar="FILE", help="write the rows here as JSON")
    arguments = parser.parse_args()
    install(parser)

    started = time.perf_counter()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        jobs = []
        for number, case in enumerate(case for side in SIDES for case in cases_of(side)):
            wanted = [
                api for api in APIS if any(part in f"{api}/{case.title}" for part in arguments.only or [""])
            ]
            job = publish(case, Path(folder), f"case{number}") if wanted else {}
            jobs += [job | {"api": api} for api in wanted]
        if not jobs:
            parser.error(f"no case matches {' or '.join(arguments.only)}")
        jobs.sort(key=lambda job: job["api"])
        print(
            "| API | Case | Tensel ms | TF.js ms | Speed-up | First: Tensel | TF.js | Speed-up | Launches |"
        )
        print("| --- " * 9 + "|")
        for row in measure(jobs, Path(folder), HARDWARE_FLAGS if arguments.gpu else SOFTWARE_FLAGS):
            rows.append(row)
            print(line_of(row), flush=True)

    timed = [row for row in rows if "error" not in row]
    print("\n| Target | Measured | Required | Met |\n" + "| --- " * 4 + "|")
    for api in sorted({row["api"] for row in timed}):
        print(*verdicts(api, [row for row in timed if row["api"] == api]), sep="\n")
    print(f"\nRendered by: {'; '.join(sorted({row['tensel']['renderer'] for row in timed}))}.")
    print(f"{len(rows)} cases in {time.perf_counter() - started:.0f} s; {len(rows) - len(timed)} failed.")
    if arguments.output:
        arguments.output.write_text(json.dumps(rows, indent=1) + "\n")
    return int(len(timed) < len(rows))


if __name__ == "__main__":
    sys.exit(main())
