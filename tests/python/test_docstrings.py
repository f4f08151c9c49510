"""The examples in the docstrings run, and give what they show."""

import doctest

import numpy as np
import pytest

import tensel as ts

pytestmark = pytest.mark.once

DOCUMENTED = {
    f"{module.__name__}.{name}": value
    for module in (ts, ts.image, ts.random, ts.nn)
    for name, value in vars(module).items()
    if not name.startswith("_") and callable(value)
}
EXAMPLES = {name: value.__doc__ for name, value in DOCUMENTED.items() if ">>>" in (value.__doc__ or "")}


def test_every_function_has_an_example():
    functions = {name for name, value in DOCUMENTED.items() if not isinstance(value, type)}
    assert functions - EXAMPLES.keys() == set()


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_gives_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(EXAMPLES[name], {"np": np, "ts": ts}, name, None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0
