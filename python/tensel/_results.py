"""The named tuples that functions with several results return."""

from typing import NamedTuple

from ._core import Tensor


class TopKResult(NamedTuple):
    values: Tensor
    indices: Tensor


class UniqueCountsResult(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverseResult(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


class UniqueAllResult(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor
