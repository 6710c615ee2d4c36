"""The repairs that edit a graph, one in each file. To add one, write a file that is a `Rewrite`, and name it here."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from harness.findings import Finding
from harness.models.repair.draft import Draft
from harness.models.repair.rewrites import (
    channels_last,
    device_pins,
    growing_list,
    ignored_indices,
    jit_compile,
    outside_files,
    tensor_defaults,
    top_k_dtypes,
)


class Rewrite(Protocol):
    """A module that removes one cause of a break, and leaves every answer as it is."""

    def fixes(self, finding: Finding) -> bool:
        """Return whether it is the remedy for a finding of `inspect`."""

    def apply(self, draft: Draft, findings: Sequence[Finding]) -> Iterator[Finding]:
        """Edit the draft for the findings that it fixes, and yield what it changed."""


REWRITES: tuple[Rewrite, ...] = (
    device_pins,
    jit_compile,
    channels_last,
    outside_files,
    growing_list,
    top_k_dtypes,
    ignored_indices,
    tensor_defaults,
)
