"""The entries of the upgrade page: one for each cause, with all that it touches."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum

from harness.results.model import runtime_order

WITH_KERAS_3 = "With Keras 3: "
"""What a cause begins with if Keras 2 does not show it on the same runtime."""

_MOST_NAMED = 3


class Effect(Enum):
    """What the move does to something. Each value is its heading, and the page has them in this order."""

    CHANGES = "What changes in silence"
    BREAKS = "What breaks"
    SLOWER = "What got slower"


@dataclass(frozen=True)
class Consequence:
    """One cause, and all that it touches.

    Attributes:
        effect: What it does.
        cause: What happens, in a sentence or a few.
        remedy: What the user can do.
        since: The first runtime on the way that shows it, of those that were run.
        model: The label of the user's model that it is about, if any.
        subjects: The layers and ops that show it; or else the cases, benchmarks or signatures.
        cases: The cases behind those layers and ops.
        old, new: One value before and after the move, or the error that takes its place.
        example: A few lines of code that show it.
        proof: The case that shows the remedy to work.
        distance: How many runtimes lie on the way before `since`.
        earliest: An earlier runtime that may be the first, if those before `since` did not run it.
        ratio: How many times as long a benchmark takes.
    """

    effect: Effect
    cause: str
    remedy: str
    since: str
    model: str = ""
    subjects: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    old: str = ""
    new: str = ""
    example: str = ""
    proof: str = ""
    distance: int = field(default=0, compare=False)
    earliest: str = ""
    ratio: float = 1.0

    def order(self) -> tuple[object, ...]:
        """Return its place under its heading: the user's models first, then by size, and then by release."""
        return not self.model, -self.ratio, runtime_order(self.since)

    @property
    def first_on(self) -> str:
        """The first runtime that shows it, or the range in which that lies."""
        return f"one of {self.earliest} to {self.since}" if self.earliest else self.since

    @property
    def has_unnamed_subjects(self) -> bool:
        """Whether `subject` leaves some out."""
        return not self.model and len(self.subjects) > _MOST_NAMED

    @property
    def subject(self) -> str:
        """The model, or the first few of its subjects."""
        if self.model:
            return self.model
        named = _listed(self.subjects[:_MOST_NAMED])
        if len(self.subjects) > _MOST_NAMED:
            return f"{named} and {len(self.subjects) - _MOST_NAMED:,} more"
        return named


@dataclass(frozen=True)
class Upgrade:
    """The consequences of one move, the user's models first, and what they rest on.

    `compared` counts results, `timed` benchmarks, and `swept` the layers, ops and other names of the sweeps.
    """

    start: str
    end: str
    consequences: list[Consequence]
    compared: int
    timed: int
    swept: int = 0

    @property
    def evidence(self) -> str:
        """How much was compared, as a phrase."""
        phrase = f"{self.compared:,} results and {self.timed:,} benchmarks on both releases"
        if self.swept:
            return f"{phrase}, which cover {self.swept:,} layers, ops and other names"
        return phrase

    def of(self, effect: Effect) -> list[Consequence]:
        """Return the consequences that have an effect."""
        return [consequence for consequence in self.consequences if consequence.effect is effect]

    def why_none(self, effect: Effect) -> str:
        """Return what to say where nothing has that effect, which is good news only if something was compared."""
        if effect is Effect.SLOWER and not self.timed:
            command = f"tfharness bench --baseline tf:{self.start} --candidate tf:{self.end}"
            return f"Nothing was timed on both. Run `{command}`."
        if effect is not Effect.SLOWER and not self.compared:
            return "Nothing was run on both."
        if effect is Effect.SLOWER:
            return f"None of the {self.timed:,} timed benchmarks is slower."
        return f"None of the {self.compared:,} compared results {effect.name.lower()}."


def grouped(consequences: Iterable[Consequence]) -> list[Consequence]:
    """Return one consequence for each cause, and one for each model and effect, in the order of the page."""
    groups: dict[tuple[Effect, str, str], list[Consequence]] = defaultdict(list)
    for each in consequences:
        groups[each.effect, each.model, "" if each.model else each.cause.removeprefix(WITH_KERAS_3)].append(each)
    return sorted(map(_merged, groups.values()), key=Consequence.order)


def _merged(group: Sequence[Consequence]) -> Consequence:
    """The largest, or else the first to appear, stands for the group."""
    return dataclasses.replace(
        min(group, key=lambda each: (-each.ratio, each.distance, bool(each.earliest))),
        subjects=tuple(dict.fromkeys(name for each in group for name in each.subjects)),
        cases=tuple(dict.fromkeys(name for each in group for name in each.cases)),
    )


def _listed(subjects: Sequence[str]) -> str:
    """Return the subjects in a line that names each case once: `a[x]` and `a[y]` are `a[x, y]`."""
    parameters: dict[str, list[str]] = {}
    for subject in subjects:
        name, bracket, rest = subject.partition("[")
        of_this_case = parameters.setdefault(name, [])
        if bracket:
            of_this_case.append(rest.removesuffix("]"))
    return ", ".join(f"{name}[{', '.join(each)}]" if each else name for name, each in parameters.items())
