"""The groups of cases, in the order that they run. Each is a module with the two functions of `Group`."""

from collections.abc import Iterable
from typing import Protocol

from harness import Bench, Case, Row, Target

from . import (
    blur,
    contract,
    cumsum,
    files,
    fused,
    gles,
    images,
    kernels,
    latency,
    models,
    permute,
    programs,
    reduce,
    sort,
    survey,
    transfer,
    wgsl,
)


class Group(Protocol):
    def cases(self, bench: Bench) -> Iterable[Case]:
        """Does no work itself, since the filter may drop every case."""

    def targets(self, rows: list[Row]) -> Iterable[Target]: ...


GROUPS: dict[str, Group] = {
    "permute": permute,
    "cumsum": cumsum,
    "sort": sort,
    "fused": fused,
    "reduce": reduce,
    "programs": programs,
    "blur": blur,
    "images": images,
    "contract": contract,
    "kernels": kernels,
    "survey": survey,
    "latency": latency,
    "transfer": transfer,
    "files": files,
    "gles": gles,
    "wgsl": wgsl,
    "models": models,
}
