"""Runs random programs on a device against NumPy, and prints each failure as a short test.

Needs only NumPy and Tensel. The exit status is 1 if a program failed or none ran.
"""

import argparse
import collections
import os
import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from fuzzing.worker import LostWorkerError, Worker

# Bounds what a driver keeps of the shaders that it has compiled.
PROGRAMS_FOR_EACH_PROCESS = 500
# How `verdict` starts for a case that NumPy cannot judge.
NO_ANSWER = "no answer in NumPy"


# These run in workers, and import Tensel there, once the environment has chosen the device.
def generate(seed, mode):
    from programs import random_case

    return random_case(seed, mode)


def verdict(case):
    """None, or what went wrong."""
    from fuzzing.oracle import UndefinedError

    try:
        case.run()
    except UndefinedError as error:
        return f"{NO_ANSWER}: {error.__cause__!r}"
    except AssertionError as error:
        return f"wrong: {str(error).strip()}"
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def kind_of(failure):
    return failure and ("wrong" if failure.startswith("wrong") else re.sub(r"[-\d, ]+", " ", failure)[:60])


class Run:
    def __init__(self, options):
        self.options, self.seeds = options, iter(range(*options.seeds))
        self.started, self.lock = time.monotonic(), threading.Lock()
        self.ran, self.failed, self.stopped = collections.Counter(), [], False

    def seconds_left(self):
        return 0 if self.stopped else self.started + self.options.seconds - time.monotonic()

    def judge(self, worker, case):
        """Nothing is held against a case that the end of the run cuts short: that raises TimeoutError."""
        seconds = min(self.options.hang, self.seconds_left())
        try:
            return worker.call(max(seconds, 0), verdict, case)
        except LostWorkerError as error:
            if self.seconds_left() <= 0:
                raise TimeoutError from None
            return str(error)

    def report(self, worker, seed, case, failure):
        from fuzzing.shrink import shrink

        def still_fails(candidate):
            nonlocal case, failure
            other = self.judge(worker, candidate)
            if kind_of(other) != kind_of(failure):
                return False
            case, failure = candidate, other
            return True

        try:
            if not failure.startswith(NO_ANSWER):
                shrink(case, still_fails, min(self.options.shrink, self.seconds_left()))
        finally:
            notes = "".join(f"# {line[:200]}\n" for line in failure.splitlines()[:12] if line)
            print(f"\n{notes}{case.as_test(f'seed_{seed}')}\n", flush=True)

    def try_seed(self, worker, seed):
        try:
            case = worker.call(self.options.hang, generate, seed, self.options.mode)
        except LostWorkerError as error:
            print(f"# Seed {seed} gave no program ({error})", flush=True)
            self.failed.append(seed)
            return
        failure = self.judge(worker, case)
        with self.lock:
            self.ran[case.mode] += 1
            if failure:
                self.failed.append(seed)
            if self.ran.total() % PROGRAMS_FOR_EACH_PROCESS == 0:
                print(f"# {self}", flush=True)
        if failure:
            self.report(worker, seed, case, failure)

    def work(self):
        worker = Worker()
        try:
            for number, seed in enumerate(self.seeds, 1):
                if self.seconds_left() <= 0:
                    break
                self.try_seed(worker, seed)
                if number % PROGRAMS_FOR_EACH_PROCESS == 0:
                    worker.stop()
        except TimeoutError:
            pass
        finally:
            worker.stop()

    def __str__(self):
        modes = ", ".join(f"{count} {mode}" for mode, count in self.ran.most_common())
        seconds = time.monotonic() - self.started
        failures = f"{len(self.failed)} failed {self.failed or ''}".strip()
        return f"{self.ran.total()} programs ({modes}) in {seconds:.0f} s; {failures}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument(
        "--seeds", type=int, nargs=2, default=(0, 100_000), metavar=("FIRST", "END"), help="a range"
    )
    parser.add_argument("--device", help="such as vulkan or gles:1, in place of the default device")
    parser.add_argument(
        "--mode", choices=["plain", "compiled", "stepwise", "dynamic"], help="else one for each seed"
    )
    parser.add_argument("--processes", type=int, default=os.cpu_count(), help="that run programs")
    parser.add_argument("--seconds", type=float, default=60, help="for the whole run")
    parser.add_argument("--hang", type=float, default=120, help="seconds after which one program has failed")
    parser.add_argument("--shrink", type=float, default=60, help="seconds for shrinking one failure")
    options = parser.parse_args()
    if options.device:
        os.environ["TENSEL_DEVICE"] = options.device
    # No shader is used twice, and the processes fill the cores by themselves.
    defaults = {"TENSEL_CACHE_DIR": "", "MESA_SHADER_CACHE_DISABLE": "true", "OPENBLAS_NUM_THREADS": "1"}
    os.environ.update(defaults | dict(os.environ))
    import tensel as ts

    print(f"# {ts.default_device().id}: {ts.default_device().name}", flush=True)
    run = Run(options)
    with ThreadPoolExecutor(options.processes) as threads:
        try:
            for thread in [threads.submit(run.work) for _ in range(options.processes)]:
                thread.result()
        finally:
            run.stopped = True
            print(f"# {run}", flush=True)
    return 1 if run.failed or not run.ran else 0


if __name__ == "__main__":
    sys.exit(main())
