"""einsum's notation, and the order in which it contracts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tensel as ts
from strategies import arrays, examples
from support import assert_same, random_array

CASES = [
    ("ij,jk", [(2, 3), (3, 4)]),
    ("bA", [(2, 3)]),
    ("ii", [(3, 3)]),
    ("iji->ji", [(3, 2, 3)]),
    ("i, i ->", [(5,), (5,)]),
    (",i,j->ji", [(), (2,), (3,)]),
    ("...ij,...jk->...ki", [(2, 1, 2, 3), (4, 3, 2)]),
    ("i...,i...", [(3, 2), (3,)]),
    ("ij,jk->ik", [(2, 1), (3, 4)]),
    ("ij,jk->ik", [(2, 0), (0, 4)]),
    ("ab,cd,bc,ax->d", [(2, 3), (4, 5), (3, 4), (2, 2)]),
]


@pytest.mark.parametrize(("subscripts", "shapes"), CASES, ids=[subscripts for subscripts, _ in CASES])
def test_notation_agrees_with_numpy(subscripts, shapes):
    rng = np.random.default_rng(0)
    operands = [random_array(rng, shape, ts.float32) for shape in shapes]
    assert_same(ts.einsum(subscripts, *operands), np.einsum(subscripts, *operands))


@examples(6)
@given(st.lists(st.text("abcd", max_size=3), min_size=2, max_size=4), st.data())
def test_any_contraction_agrees_with_numpy(terms, data):
    dtype = data.draw(st.sampled_from([ts.int32, ts.bool, ts.uint8]))
    operands = [data.draw(arrays(tuple(map("_dbca".index, term)), dtype=dtype)) for term in terms]
    letters = data.draw(st.permutations(sorted(set("".join(terms)))))
    subscripts = ",".join(terms) + "->" + "".join(letters[data.draw(st.integers(0, 4)) :])
    assert_same(ts.einsum(subscripts, *operands), np.einsum(subscripts, *operands))


def test_a_chain_is_contracted_from_its_vector():
    # From the left, the first product would have 2^40 elements.
    tall = ts.ones((2**20, 2))
    assert ts.einsum("ia,ja,j->i", tall, tall, tall[:, 0])[5].item() == 2**21


def test_half_precision_products_do_not_overflow():
    assert ts.vecdot(np.float16([300, 300]), np.float16([300, -299])).item() == 300


@pytest.mark.parametrize(
    ("subscripts", "message"),
    [
        ("ij", "for 1 operands, but 2"),
        ("ij,jk", "extents 3 and 2 do not match for 'j'"),
        ("ii,jk", "extents 2 and 3 do not match for 'i'"),
        ("i,jk", r"'i' does not suit shape \[2, 3\]"),
        ("i1,jk", "only letters"),
        ("ij,ij->z", "'z' in the result"),
        ("ij,ij->ii", "'i' in the result"),
        ("...j,ij->j", "needs an ellipsis"),
    ],
)
def test_bad_notation_names_the_cause(subscripts, message):
    with pytest.raises(ValueError, match=message):
        ts.einsum(subscripts, ts.zeros((2, 3)), ts.zeros((2, 3)))
