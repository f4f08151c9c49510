"""Runs calls in a process whose memory and processor time are capped, to show that a refusal is cheap."""

import json
import os
import subprocess
import sys

# The caps count from after the imports. Time is the processor's, so a busy machine does not use it up.
CHILD = """
import json, resource, sys
import tensel as ts

calls = json.load(sys.stdin)
with open("/proc/self/statm") as file:
    mapped = int(file.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + (int(sys.argv[1]) << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
for call in calls:
    try:
        print(json.dumps(repr(eval(call))), flush=True)
    except Exception as error:
        print(json.dumps(f"{type(error).__name__}: {error}"), flush=True)
"""


def outcomes(calls, folder, mebibytes=256):
    """Each expression's value or error, as text. They should use the device "none", which needs no driver."""
    command = [sys.executable, "-c", CHILD, str(mebibytes)]
    # Each thread would otherwise reserve 64 MiB of addresses for its own heap.
    environment = os.environ | {"MALLOC_ARENA_MAX": "1"}
    child = subprocess.run(
        command, input=json.dumps(calls), capture_output=True, text=True, cwd=folder, env=environment
    )
    lines = child.stdout.splitlines()
    assert child.returncode == 0, f"{calls[len(lines) :][:1]} ended with {child.returncode}: {child.stderr}"
    return [json.loads(line) for line in lines]
