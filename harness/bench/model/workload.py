"""What the benchmarks of a model are given. It travels to the worker."""

from dataclasses import dataclass

import pytest

from harness.models.loaders import LoaderName
from harness.models.worker.arrays import PackedValues


@dataclass(frozen=True)
class Batch:
    """One request. `is_resized` says that it was made from another's rows, so the model may refuse it."""

    rows: int
    request: PackedValues
    is_resized: bool = False


@dataclass(frozen=True)
class Workload:
    """A model, and for each loader and signature the batches to time. The first is known to have an answer."""

    label: str
    folder: str
    tags: list[str]
    imports: list[str]
    batches: dict[tuple[LoaderName, str], list[Batch]]

    def hand_to(self, config: pytest.Config) -> None:
        """Put it where the benchmarks look for it."""
        config.stash[WORKLOAD] = self


WORKLOAD = pytest.StashKey[Workload]()
