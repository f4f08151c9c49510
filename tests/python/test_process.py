"""Life inside another program: Ctrl-C, threads, fork, exit and long runs."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import tensel as ts
from support import ON_GLES, assert_same

PRELUDE = """
import os, signal, sys, threading, time
import numpy as np
import tensel as ts

# A job that a shell put in the background starts with the signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)

def product(side):
    a = ts.asarray(np.ones((side, side), np.float32))
    return a @ a

def after_some_work(action):
    def watch():
        used = time.process_time()
        while time.process_time() < used + 0.5:
            time.sleep(0.01)
        action()
    threading.Thread(target=watch, daemon=True).start()
"""

on_software = pytest.mark.skipif(
    not ts.default_device().is_software,
    reason="it needs work that is slow, and shows in the processor's time",
)


def run(code, **variables):
    """Returns what a new process prints. It must exit with no error and no complaint."""
    environment = os.environ | {"TENSEL_VALIDATE": "0"} | variables
    command = [sys.executable, "-W", "ignore", "-c", PRELUDE + textwrap.dedent(code)]
    # The limit only turns a hang into a failure.
    finished = subprocess.run(
        command, env=environment, cwd=Path(__file__).parent, capture_output=True, text=True, timeout=600
    )
    assert finished.returncode == 0, finished.stderr
    assert "tensel" not in finished.stderr.lower()
    return finished.stdout.split()


@pytest.mark.skipif(
    ts.default_device().is_software, reason="tests/device cuts smaller work on a software driver"
)
def test_a_product_too_long_for_one_submission_is_right():
    side, depth = 4096, 1 << (13 if ON_GLES else 18)
    u, v = np.random.default_rng(0).integers(0, 4, (2, side)).astype(np.float32)
    left = ts.broadcast_to(ts.asarray(u[:, None]), (side, depth))
    right = ts.broadcast_to(ts.asarray(v), (depth, side))
    assert_same(left @ right, depth * np.outer(u, v))


@on_software
def test_ctrl_c_abandons_one_long_product():
    # Eight billion terms: far more than is done before the signal.
    code = """
        y = product(2000)
        after_some_work(lambda: os.kill(os.getpid(), signal.SIGINT))
        try:
            np.asarray(y)
        except KeyboardInterrupt:
            print("interrupted", len(ts.explain(y).kernels) > 0, flush=True)
        # Spares the processor the few parts that are queued.
        os._exit(0)
    """
    assert run(code) == ["interrupted", "True"]


def test_ctrl_c_ends_a_wait_for_another_threads_turn():
    code = """
        x, holding, leave = ts.asarray([1, 2]), threading.Event(), threading.Event()
        calls = iter(range(10**9))
        def hold():
            # From its second call, a benchmark has the device.
            if next(calls) == 1:
                holding.set()
                leave.wait()
            return x + 1
        other = threading.Thread(target=lambda: ts.benchmark(hold, warm_up_ms=0, batches=1))
        other.start()
        holding.wait()
        try:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            # A trace takes the device for what it captures, in a call that otherwise keeps the GIL.
            ts.compile(lambda: x + x)()
        except KeyboardInterrupt:
            print("interrupted")
        leave.set()
        other.join()
        print(x.sum().item())
    """
    assert run(code) == ["interrupted", "3"]


@on_software
def test_a_programs_own_handler_runs_after_the_call_and_may_use_the_device():
    code = """
        y, handled = product(300), []
        signal.signal(signal.SIGINT, lambda *_: handled.append(np.asarray(y).min()))
        threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()
        print(np.asarray(y).max())
        while not handled:
            time.sleep(0.01)
        print(handled[0])
    """
    assert run(code) == ["300.0", "300.0"]


def test_a_forked_child_gets_an_error_and_exits_cleanly():
    code = """
        x = ts.asarray([1, 2]) + 1
        ts.eval(x)
        if os.fork() == 0:
            for use in (x.tolist, lambda: ts.asarray([1]), ts.synchronize):
                try:
                    use()
                except ts.DeviceError as error:
                    print("spawn" in str(error))
            sys.exit(0)
        print(os.wait()[1], x.sum().item())
    """
    assert run(code) == ["True", "True", "True", "0", "5"]


def test_a_child_may_use_a_device_if_its_parent_only_imported():
    code = """
        if os.fork() == 0:
            print((ts.asarray([1, 2]) + 1).sum().item())
            sys.exit(0)
        print(os.wait()[1])
    """
    assert run(code) == ["5", "0"]


def test_exit_is_clean_while_daemon_threads_work():
    code = """
        started = threading.Barrier(5)
        def work(size):
            x = ts.asarray(np.ones(size, np.float32))
            x.tolist()
            started.wait()
            while True:
                ts.eval(x * 2)
                ts.synchronize()
        def trace(x):
            started.wait()
            while True:
                time.sleep(0.001)
        threading.Thread(target=ts.compile(trace), args=([1],), daemon=True).start()
        for size in (1000, 2000, 3000):
            threading.Thread(target=work, args=(size,), daemon=True).start()
        started.wait()
        print(product(3).sum().item())
    """
    assert run(code) == ["27.0"]


@pytest.mark.once
def test_no_driver_says_what_to_install():
    code = """
        try:
            ts.zeros(3)
        except ts.DeviceError as error:
            print(len(ts.devices()), "mesa-vulkan-drivers" in str(error))
    """
    hidden = dict.fromkeys(
        ["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "__EGL_VENDOR_LIBRARY_FILENAMES"], "none.json"
    )
    assert run(code, **hidden) == ["0", "True"]


def test_a_finalizer_may_wait_for_the_device_during_exit():
    code = """
        class Saver:
            def __init__(self):
                self.x, self.write = ts.asarray([1, 2]) + 1, os.write
            def __del__(self):
                self.write(1, b"%d" % self.x[1].item())
        saver = Saver()
    """
    assert run(code) == ["3"]


def test_a_short_soak_holds_memory_and_kernels_flat():
    assert run("import soak; soak.check(4 * soak.CALLS_PER_ROUND); print('flat')") == ["flat"]
