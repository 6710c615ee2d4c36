"""Every move between a report's runtimes, laid out so that the page only has to hide the rows of the others."""

from collections import defaultdict
from dataclasses import dataclass

from harness.matrix.runtimes import LAST_WITH_EVERY_UPSTREAM
from harness.report.consequences import Consequence, Effect
from harness.report.upgrade import Upgrades
from harness.results.model import is_variant


@dataclass(frozen=True)
class UpgradeView:
    """A move is written as `2.15 2.22`.

    Attributes:
        runtimes: Those to choose from.
        start, end: The move that is shown first.
        sections: For each effect its heading, the moves that have each row, and the moves that have each note instead.
        evidence: How much was compared, for each move.
    """

    runtimes: list[str]
    start: str
    end: str
    sections: list[tuple[str, dict[Consequence, list[str]], dict[str, list[str]]]]
    evidence: dict[str, str]

    @property
    def staying(self) -> list[str]:
        """The moves that go nowhere."""
        return [f"{runtime} {runtime}" for runtime in self.runtimes]


def upgrade_view(upgrades: Upgrades, start: str = "", end: str = "") -> UpgradeView | None:
    """Return the view, or None for fewer than two runtimes.

    It opens on 2.15, or else the oldest, and on the newest release, or else a variant.
    """
    runtimes = upgrades.runtimes
    if len(runtimes) < 2:
        return None
    if not start:
        start = LAST_WITH_EVERY_UPSTREAM if LAST_WITH_EVERY_UPSTREAM in runtimes[:-1] else runtimes[0]
    if not end:
        later = runtimes[runtimes.index(start) + 1 :] or runtimes
        end = next((runtime for runtime in reversed(later) if not is_variant(runtime)), later[-1])
    moves = {f"{upgrade.start} {upgrade.end}": upgrade for upgrade in upgrades.all()}
    sections = []
    for effect in Effect:
        rows: dict[Consequence, list[str]] = defaultdict(list)
        notes: dict[str, list[str]] = defaultdict(list)
        for move, upgrade in moves.items():
            for consequence in upgrade.of(effect):
                rows[consequence].append(move)
            if not upgrade.of(effect):
                notes[upgrade.why_none(effect)].append(move)
        in_order = sorted(rows, key=Consequence.order)
        sections.append((effect.value, {row: rows[row] for row in in_order}, dict(notes)))
    return UpgradeView(runtimes, start, end, sections, {move: upgrade.evidence for move, upgrade in moves.items()})
