"""What a conformance run was asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.conformance.layout import bundled_suites
from harness.conformance.variants import Variant
from harness.results.model import BUILT_IN

DEFAULT_TIMEOUT = 300.0


@dataclass(frozen=True)
class Plan:
    """The options of `conformance` and `record`. `expectations` are the user's files, beside the suites' own."""

    suites: Path
    implementations: tuple[str, ...] = BUILT_IN
    keyword: str = ""
    cases: tuple[str, ...] = ()
    shard: int = 1
    shards: int = 1
    timeout: float = DEFAULT_TIMEOUT
    expectations: tuple[Path, ...] = ()
    record: bool = False
    full: bool = False

    @property
    def selection(self) -> str:
        """What was picked, if not everything."""
        return " ".join([self.keyword, *self.cases]).strip()

    def leaves_out(self, variant: Variant) -> bool:
        """Return whether a case is too slow for this run. One that was picked, or that tests a user's port, is not."""
        is_asked_for = self.full or self.record or bool(self.selection) or variant.implementation not in ("", *BUILT_IN)
        return variant.is_slow and not is_asked_for

    @property
    def is_bundled(self) -> bool:
        """Whether the suites are the ones that come with the harness."""
        return self.suites == bundled_suites()

    def select(self, variants: Sequence[Variant]) -> list[Variant]:
        """Return the variants that `--case` names and that fall in this shard."""
        if self.record:
            variants = [variant for variant in variants if variant.uses_recordings]
        if self.cases:
            variants = [variant for variant in variants if variant.names.intersection(self.cases)]
        return list(variants[self.shard - 1 :: self.shards])
