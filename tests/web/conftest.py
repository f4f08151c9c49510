"""One Chromium for all of the tests, and exports that it can import."""

import base64
import fcntl
import inspect
import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tensel as ts

HERE = Path(__file__).parent


def require_program(name):
    path = shutil.which(name)
    if path is None and os.environ.get("CI") == "true":
        pytest.fail(f"{name} is not on PATH")
    if path is None:
        pytest.skip(f"the browser tests need {name} on PATH")
    return path


def encode(value):
    """A number, an array, or a tensor's storage with its shape."""
    if isinstance(value, tuple):
        return encode(value[0]) | {"shape": value[1]}
    if isinstance(value, float) and not np.isfinite(value):
        return {"special": json.dumps(value)}
    if not isinstance(value, np.ndarray):
        return {"big": str(value)} if isinstance(value, int) and abs(value) > 2**53 else value
    name = value.dtype.name.replace("bool", "uint8").capitalize()
    return {
        "type": ("Big" if value.itemsize == 8 else "") + name + "Array",
        "base64": base64.b64encode(value.tobytes()).decode(),
        "shape": value.shape,
    }


def decode(tensor):
    return np.frombuffer(base64.b64decode(tensor["base64"]), tensor["dtype"]).reshape(tensor["shape"])


class Browser:
    backends = ("webgpu", "webgl2")

    def __init__(self, process, folder):
        self.process, self.folder, self.numbers = process, folder, itertools.count()

    def ask(self, script, argument, in_page):
        request = {"script": script, "argument": argument, "inPage": in_page}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        if "error" in answer:
            raise RuntimeError(answer["error"])
        return answer.get("value")

    def evaluate(self, script, **argument):
        """Calls a function in the page, with the keywords as one object."""
        return self.ask(script, argument, True)

    def drive(self, script, **argument):
        """Calls a function beside Playwright."""
        return self.ask(script, argument, False)

    def export(self, function, examples, **options):
        """Gives the module's address."""
        folder = self.folder / str(next(self.numbers))
        return f"/{folder.name}/{ts.export_web(function, folder, examples, **options)[0].name}"

    def run(self, module, backend, calls):
        """For each dict of inputs, the list of outputs."""
        calls = [[(name, encode(value)) for name, value in call.items()] for call in calls]
        results = self.evaluate("runAll", module=module, backend=backend, calls=calls)
        return [[decode(tensor) for tensor in outputs] for outputs in results]

    def check(self, function, reference, calls, dynamic=None, tolerance=0, **options):
        """Exports with the first call for an example, and compares every call on both back ends."""
        module = self.export(ts.compile(function, dynamic), calls[0], **options)
        names = inspect.signature(function).parameters
        for backend in options.get("backends", self.backends):
            results = self.run(module, backend, [dict(zip(names, call, strict=True)) for call in calls])
            for call, outputs in zip(calls, results, strict=True):
                expected = reference(*call)
                where = f"{backend} at {[np.shape(value) or value for value in call]}"
                for got, wanted in zip(
                    outputs, expected if isinstance(expected, tuple) else [expected], strict=True
                ):
                    if tolerance:
                        assert got.shape == np.shape(wanted), where
                        np.testing.assert_allclose(got, wanted, tolerance, tolerance, err_msg=where)
                    else:
                        np.testing.assert_array_equal(got, wanted, where, strict=True)
        return module


@pytest.fixture(scope="session")
def node():
    path = require_program("node")
    # Test files may run side by side.
    with (HERE / "package.json").open() as package:
        fcntl.flock(package, fcntl.LOCK_EX)
        if not (HERE / "node_modules/.package-lock.json").exists():
            options = ["--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts"]
            subprocess.run([require_program("npm"), "install", *options], cwd=HERE, check=True)
    return path


@pytest.fixture(scope="session")
def browser(node, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = [node, HERE / "drive.js", require_program("chromium"), folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Browser(process, folder)


@pytest.fixture(params=Browser.backends)
def backend(request):
    return request.param
