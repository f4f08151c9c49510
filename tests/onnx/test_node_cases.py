"""The node tests of the onnx package. Each gives the right answer or is refused.

All cases are loaded. A seeded share is run; TENSEL_TEST_SCALE=30 runs them all.
"""

import contextlib
import os
import random
import re
import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests

import tensel as ts
from graphs import load

TYPES = {onnx.helper.np_dtype_to_tensor_dtype(np.dtype(code)) for code in "?bhiqBHIQefd"}
SHARE = float(os.environ.get("TENSEL_TEST_SCALE", "1")) / 30


def is_eligible(case):
    ports = [*case.model.graph.input, *case.model.graph.output]
    return all(port.type.tensor_type.elem_type in TYPES for port in ports)


# Earlier releases expect other results of two Resize cases.
pytest.importorskip("onnx", minversion="1.24")
with warnings.catch_warnings(action="ignore"):
    CASES = {case.name: case for case in load_model_tests(kind="node") if is_eligible(case)}
CHOSEN = random.Random(int(os.environ.get("TENSEL_TEST_SEED", "0"))).sample(
    sorted(CASES), min(round(SHARE * len(CASES)), len(CASES))
)


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def with_constants(model, inputs, first):
    """The model with its inputs from `first` on as initializers, as exporters write shapes and weights."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    for port, array in list(zip(model.graph.input, inputs, strict=True))[first:]:
        copy.graph.initializer.append(onnx.numpy_helper.from_array(array, port.name))
    return copy


def check(case, folder, constants_from=None):
    inputs, outputs = ([as_array(value) for value in values] for values in case.data_sets[0])
    proto = case.model if constants_from is None else with_constants(case.model, inputs, constants_from)
    given = {port.name: array for port, array in zip(case.model.graph.input, inputs, strict=True)}
    try:
        model = load(proto, folder)
        results = model({name: given[name] for name in model.inputs})
    except (ValueError, TypeError) as error:
        if not re.search("not supported|older than|no float64", str(error)):
            raise
        pytest.skip("refused")
    for result, expected in zip(results.values(), outputs, strict=True):
        if expected.dtype.kind == "f":
            # The package allows less than one rounding of float16, whose every step its references round.
            floor = 2 * np.finfo(expected.dtype).eps
            np.testing.assert_allclose(
                result, expected, max(case.rtol, floor), max(case.atol, floor), strict=True
            )
        else:
            np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize("name", sorted(CHOSEN))
def test_case(name, tmp_path):
    check(CASES[name], tmp_path)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("name", sorted(CHOSEN[: len(CHOSEN) // (1 if SHARE >= 1 else 3)]))
def test_case_with_constant_inputs(name, first, tmp_path):
    check(CASES[name], tmp_path, first)


@pytest.mark.skipif(not ts.default_device().supports(ts.float64), reason="the device has no float64")
def test_most_cases_are_accepted(tmp_path):
    accepted = 0
    for case in CASES.values():
        model = onnx.ModelProto()
        model.CopyFrom(case.model)
        # With open shapes, loading builds no kernels.
        for port in model.graph.input:
            port.type.tensor_type.ClearField("shape")
        with contextlib.suppress(ValueError):
            load(model, tmp_path)
            accepted += 1
    assert accepted >= 0.85 * len(CASES)
