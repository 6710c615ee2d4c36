"""What a conformance run was asked to do."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.bundled import bundled_suites
from harness.conformance.variants import Variant
from harness.results.model import BUILT_IN
from harness.results.secrets import without_credentials

DEFAULT_TIMEOUT = 300.0


@dataclass(frozen=True)
class Plan:
    """The options of `conformance` and `record`.

    Attributes:
        expectations: The user's files, beside the suites' own.
        pytest_arguments: What followed `--`.
        last_failures: The ids of cases and of files to keep to, as long as any is still there.
        commit: The revision whose code runs under today's cases, if not the working tree.
        kept_files: Where the files of failed cases go. With none, the run leaves nothing in the user's folders.
        pytest_output: The file descriptor that shows pytest to the user, if they gave it arguments.
    """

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
    pytest_arguments: tuple[str, ...] = ()
    last_failures: frozenset[str] = frozenset()
    commit: str = ""
    kept_files: Path | None = None
    pytest_output: int = 2

    @property
    def selection(self) -> str:
        """What was picked, if perhaps not everything."""
        words = [self.keyword, *self.cases, *self.pytest_arguments, "--lf" if self.last_failures else ""]
        return without_credentials(" ".join(filter(None, words)).strip())

    def leaves_out(self, variant: Variant) -> bool:
        """Return whether a case is too slow for this run. One that was picked, or that tests a user's port, is not."""
        is_picked = bool(self.keyword.strip() or self.cases or self.last_failures)
        is_asked_for = self.full or self.record or is_picked or variant.implementation not in ("", *BUILT_IN)
        return variant.is_slow and not is_asked_for

    @property
    def is_bundled(self) -> bool:
        """Whether the suites are the ones that come with the harness."""
        return self.suites == bundled_suites()

    @property
    def is_isolated(self) -> bool:
        """Whether the suites are those or a part of them, and so take no settings from the folders around them."""
        return self.suites.is_relative_to(bundled_suites())

    @property
    def shows_pytest(self) -> bool:
        """Whether pytest has the terminal, as `--pdb` and `-s` need."""
        return bool(self.pytest_arguments)

    @property
    def may_have_plugins(self) -> bool:
        """Whether anything may have work to do when pytest's session ends."""
        return self.shows_pytest or not self.is_isolated

    @property
    def label(self) -> str:
        """How the path of a file in the suites begins, in a failure."""
        folder = os.path.relpath(self.suites, bundled_suites().parent if self.is_isolated else None)
        return f"{folder}/".removeprefix("./")

    def flags_for(self, variant: Variant) -> list[str]:
        """Return what runs one case again as this plan ran it."""
        words = ["--case", variant.id]
        if variant.implementation not in ("", *BUILT_IN):
            words += ["--impl", variant.implementation]
        if not self.is_bundled:
            words += ["--suites", os.path.relpath(self.suites)]
        for file in self.expectations:
            words += ["--expectations", str(file)]
        if self.timeout != DEFAULT_TIMEOUT:
            words += ["--timeout", f"{self.timeout:g}"]
        if self.pytest_arguments:
            words += ["--", *map(without_credentials, self.pytest_arguments)]
        return words

    def select(self, variants: Sequence[Variant]) -> list[Variant]:
        """Return the variants that `--case` names and that fall in this shard."""
        if self.record:
            variants = [variant for variant in variants if variant.uses_recordings]
        if self.cases:
            variants = [variant for variant in variants if variant.names.intersection(self.cases)]
        if self.last_failures:
            failing = [each for each in variants if self.last_failures.intersection((each.id, each.subject.file))]
            variants = failing or variants
        return list(variants[self.shard - 1 :: self.shards])
