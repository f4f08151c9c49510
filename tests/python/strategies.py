"""Hypothesis's Array API strategies over NumPy's arrays, and settings that keep tests seeded and quick."""

import hypothesis
import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.array_api import make_strategies_namespace

from support import DTYPES, seeds

xps = make_strategies_namespace(np, api_version="2024.12")


def examples(count):
    """Runs a test on the same examples each time. TENSEL_TEST_SCALE and TENSEL_TEST_SEED vary them."""
    settings = hypothesis.settings(
        max_examples=len(seeds(count)),
        deadline=None,
        database=None,
        derandomize=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    return lambda test: hypothesis.seed(seeds(1)[0])(settings(test))


def dtypes(kinds="biuf"):
    return st.sampled_from([dtype for dtype in DTYPES if dtype.kind in kinds])


def shapes(min_dims=0, max_dims=4, min_side=0):
    """Mostly with something in them: empty shapes and scalars check little."""
    filled = xps.array_shapes(
        min_dims=max(min_dims, min(max_dims, 1)), max_dims=max_dims, min_side=2, max_side=5
    )
    return (
        filled
        | filled
        | xps.array_shapes(min_dims=min_dims, max_dims=max_dims, min_side=min_side, max_side=3)
    )


@st.composite
def arrays(draw, shape=None, kinds="biuf", dtype=None):
    """Elements that mostly differ, so that a misplaced one shows, and whose sums are exact in any order."""
    dtype = np.dtype(dtype or draw(dtypes(kinds)))
    shape = shape if isinstance(shape, tuple) else draw(shapes() if shape is None else shape)
    values = np.random.default_rng(draw(st.integers(0, 999))).integers(
        -9 if dtype.kind in "if" else 0, 10, shape
    )
    return np.asarray(values % 2 if dtype.kind == "b" else values, dtype)


def axis_of(a):
    return st.integers(-a.ndim, a.ndim - 1)
