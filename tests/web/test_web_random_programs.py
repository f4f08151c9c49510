"""The compiler's random programs, over every kernel family, exported and run on both back ends."""

import numpy as np
import pytest

import tensel as ts
from fuzzing.case import NAMES
from fuzzing.compare import as_tuple, in_numpy, on_device
from programs import random_case
from support import seeds

pytestmark = pytest.mark.once


@pytest.mark.parametrize("seed", seeds(8))
def test_program_agrees_with_numpy(browser, seed):
    case = random_case(seed, "compiled")
    print(case.as_test(f"seed_{seed}"))
    # A dynamic axis anywhere changes how the whole program is planned.
    ranges = {("spare", 0): (2, 4)} if seed % 2 else {}

    def check(program, _mode, *inputs):
        answers = []
        with np.errstate(all="ignore"):
            wanted = as_tuple(program(in_numpy(answers), *(array for array, _ in inputs)))

        def function(spare, *tensors):
            results = (spare + 1, *as_tuple(program(on_device(answers), *tensors)))
            return tuple(ts.to_layout(result, ts.Layout.row_major()) for result in results)

        examples = {"spare": ts.ones(3)}
        examples |= {f"x{i}": packing.upload(array) for i, (array, packing) in enumerate(inputs)}
        try:
            module = browser.export(function, examples, ranges=ranges)
        except TypeError as error:
            if "float64" not in str(error):
                raise
            pytest.skip("browsers have no float64")
        call = {
            name: (np.frombuffer(x.storage_bytes(), x.dtype), x.shape) if x.ndim else x.item()
            for name, x in examples.items()
        }
        for backend in browser.backends:
            [[_, *results]] = browser.run(module, backend, [call])
            for result, expected in zip(results, wanted, strict=True):
                np.testing.assert_array_equal(result, np.asarray(expected), backend, strict=True)

    exec("\n".join(case.statements()), NAMES | {"check": check})
