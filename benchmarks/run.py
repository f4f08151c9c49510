"""Times Tensel against a plain copy, the reference shaders, PyTorch and CuPy, and checks every result.

Exits with 1 if a case fails or gives a wrong result. A missed target is only reported.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import report
import tensel as ts
from groups import GROUPS
from harness import Bench, Row, Target
from peers import available_peers

# A GPU that has been idle needs about this long to reach its clocks.
FIRST_WARM_UP_MS = 500


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only",
        action="append",
        metavar="FILTER",
        help=f"run the cases whose 'group/case' contains this; may be repeated. Groups: {', '.join(GROUPS)}",
    )
    parser.add_argument("--small", action="store_true", help="small tensors, for a software driver")
    parser.add_argument("--seed", type=int, default=0, help="for the shapes of the survey")
    parser.add_argument("--no-peers", action="store_true", help="leave out PyTorch and CuPy; NumPy checks")
    parser.add_argument(
        "--reference",
        type=Path,
        metavar="DIR",
        default=os.environ.get("TENSEL_REFERENCE") or None,
        help="the folder of the ncnn and Tint shaders (default: TENSEL_REFERENCE)",
    )
    parser.add_argument(
        "--output", type=Path, metavar="DIR", help="write benchmark.md and benchmark.json here"
    )
    arguments = parser.parse_args()
    if arguments.reference and not arguments.reference.is_dir():
        parser.error(f"the reference folder {arguments.reference} does not exist")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    started = time.perf_counter()
    # First calls are timed with nothing on disk: Tensel's kernels, the driver's, and torch.compile's.
    inductor_cache = tempfile.TemporaryDirectory()
    os.environ.update(
        TENSEL_CACHE_DIR="", __GL_SHADER_DISK_CACHE="0", TORCHINDUCTOR_CACHE_DIR=inductor_cache.name
    )
    if arguments.output:
        arguments.output.mkdir(parents=True, exist_ok=True)
    if not arguments.reference:
        print("Reference shaders: skipped (give --reference)")
    peers = [] if arguments.no_peers else available_peers()
    bench = Bench(peers, arguments.small, arguments.reference, arguments.seed)
    device = ts.default_device()
    machine = {"device": device.name} | {peer.name: str(peer.xp.__version__) for peer in bench.peers}
    lines: list[str] = []

    def show(text: str) -> None:
        lines.append(text)
        print(text, flush=True)

    show("; ".join(f"{key}: {value}" for key, value in machine.items()) + ".")
    show("Times are in ms. A percentage is the share of a plain copy's speed.")
    if device.is_software or arguments.small:
        show("The targets are for full-size tensors on a GPU, so this run does not test them.")

    x = ts.asarray(bench.random([bench.pick(2**26, 2**18)]))
    bench.median_ms(lambda: ts.copy(x), FIRST_WARM_UP_MS)

    rows: list[Row] = []
    targets: list[Target] = []
    for name, group in GROUPS.items():
        cases = [
            case
            for case in group.cases(bench)
            if any(part in f"{name}/{case[0]}" for part in arguments.only or [""])
        ]
        if not cases:
            continue
        show(report.group_header(name))
        for title, fill in cases:
            rows.append(Row(name, title))
            with rows[-1].surviving_failure():
                fill(rows[-1])
            show(report.row_line(rows[-1]))
        targets += group.targets(rows[-len(cases) :])
    if not rows:
        sys.exit(f"no case matches {' or '.join(arguments.only)}")

    show(report.target_table(targets))
    failed = sum(bool(row.errors) for row in rows)
    show(f"\n{len(rows)} cases in {time.perf_counter() - started:.0f} s; {failed} failed.")
    if arguments.output:
        (arguments.output / "benchmark.md").write_text("\n".join(lines) + "\n")
        (arguments.output / "benchmark.json").write_text(report.as_json(machine, rows, targets) + "\n")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
