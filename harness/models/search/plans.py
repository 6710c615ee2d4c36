"""Giving plans the requests that a search finds, and the measure of what their requests reach."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from harness.matrix.targets import Target
from harness.models import interface
from harness.models.inputs.fields import SignatureFields
from harness.models.inputs.reach import Reach
from harness.models.loaders import LoaderError
from harness.models.runs.plan import PlanPair, SignaturePlan
from harness.models.runs.runner import RunSettings
from harness.models.savedmodel.model import SavedModel
from harness.models.search.decisions import decisions_of
from harness.models.search.observer import Goal, Observer
from harness.models.search.prober import Prober
from harness.models.search.small_edits import small_edits
from harness.models.search.tasks import carry_out
from harness.models.search.unmatched import Behaviours, with_gaps
from harness.models.worker.client import ModelError, ModelWorker
from harness.results.faults import Fault


def searched(plans: Sequence[SignaturePlan], targets: Sequence[Target], settings: RunSettings) -> list[SignaturePlan]:
    """Return each plan after a search on the first of `targets` that runs its model."""
    searches = [Search(plan) for plan in plans]
    _run(searches, targets, settings)
    return [search.plan() for search in searches]


def searched_pairs(pairs: Sequence[PlanPair], target: Target, settings: RunSettings) -> list[PlanPair]:
    """Return each pair of plans after a search through both of its models."""
    searches = [Search(pair.old, pair.new.model) for pair in pairs]
    _run(searches, [target], settings)
    return [search.pair() for search in searches]


def _run(searches: Sequence["Search"], targets: Sequence[Target], settings: RunSettings) -> None:
    for target in targets:
        waiting = [search for search in searches if not search.has_answers]
        faults = carry_out([search.run for search in waiting], target, settings, "searching")
        for search, fault in zip(waiting, faults, strict=True):
            if fault:
                search.error = fault.detail


class Search:
    """The search for one signature of one model, or of `plan`'s model and `new`. What it has found outlives a crash."""

    def __init__(self, plan: SignaturePlan, new: SavedModel | None = None) -> None:
        self._plan = plan
        self._new = None if new is plan.model else new
        self._names = interface.new_input_names(plan.model, new, plan.signature) if new else {}
        self._observers: list[Observer] = []
        self._prober: Prober | None = None
        self.has_answers = False
        self.error = ""

    def run(self, worker: ModelWorker) -> None:
        """Carry it out. An error of the model's ends it, and is left for the real runs to report."""
        self.error = ""
        self._observers = self._make_observers()
        for new in self._observers[1:]:  # What NEW has in common with OLD is measured there.
            new.goals = self._unproven(new)
            new.missed = set(new.goals)
        try:
            if self._plan.is_from_user:
                self._observe_real_requests(worker)
            else:
                self._probe(worker)
        except (ModelError, LoaderError) as error:
            self.error = Fault.of(error).detail if isinstance(error, LoaderError) else str(error)

    def _make_observers(self) -> list[Observer]:
        plan = self._plan
        old = SignatureFields(plan.model, plan.signature)
        if self._new is None:
            return [Observer(old, decisions_of(old))]
        new = SignatureFields(self._new, plan.signature, {new_name: name for name, new_name in self._names.items()})
        of_old, of_new = decisions_of(old), decisions_of(new)
        return [Observer(old, with_gaps(of_old, of_new)), Observer(new, of_new, self._names)]

    def _observe_real_requests(self, worker: ModelWorker) -> None:
        for observer in self._observers:
            if observer.missed:
                observer.load(worker)
            for request in self._plan.groups[0]:
                if observer.missed and (observation := observer.observe(request)):
                    observer.count(observation)
        self.has_answers = True

    def _probe(self, worker: ModelWorker) -> None:
        old, *others = self._observers
        self._prober = prober = Prober(old.fields, others[0].fields if others else None)
        old.load(worker)
        self.has_answers = prober.find_ordinary(old)
        if not self.has_answers:
            raise ModelError(old.last_error or "Every answer is empty.")
        prober.vary(old)
        prober.find_idle_fields(old)
        prober.climb(old, first=self._unproven(old))
        for new in others:
            if new.missed:
                new.load(worker)
                prober.replay(new)
                prober.climb(new, first=self._unproven(new))

    def _unproven(self, observer: Observer) -> list[Goal]:
        """Return the missed regions of one model in which the other does something else."""
        if self._new is None:
            return []
        own, other = self._behaviours if observer is self._observers[0] else self._behaviours[::-1]
        regions = zip(sorted(observer.missed), observer.missed_regions(), strict=True)
        return [goal for goal, (decision, region) in regions if not other.includes(decision, own.of(decision, region))]

    @functools.cached_property
    def _behaviours(self) -> list[Behaviours]:
        return [Behaviours(observer.decisions, observer.fields.stored) for observer in self._observers]

    def plan(self) -> SignaturePlan:
        """Return the plan, with all that was found."""
        plan = replace(self._plan, reach=self._reach())
        if self._prober is None or not self._prober.ordinary:
            return plan
        # A model that the search ran on one runtime may take only a later group on another.
        return replace(plan, groups=[self._prober.ordinary, *plan.groups[1:]], probes=self._prober.probes)

    def pair(self) -> PlanPair:
        """Return the same requests for both models."""
        old = self.plan()
        return PlanPair(old, old.for_model(self._new or old.model, self._names))

    def _reach(self) -> Reach:
        if not self.has_answers:
            return Reach(error=self.error or "It was stopped.")
        old, *others = self._observers
        missed = [decision.describe(region) for decision, region in old.missed_regions()]
        reach = Reach(len(old.goals) - len(missed), len(old.goals), missed, error=self.error)
        if self._prober:
            reach = replace(reach, idle_fields=self._prober.idle_fields)
        for new in others:
            partly_reached = {decision.site.node.op for each in (old, new) for decision, _ in each.missed_regions()}
            only_in_new = self._described(new, "NEW")
            reach = replace(
                reach,
                reached=reach.reached + len(new.goals) - len(new.missed),
                reachable=reach.reachable + len(new.goals),
                missed=[*missed, *only_in_new],
                unproven=[*self._described(old, "OLD"), *only_in_new],
                small_edits=small_edits(old.fields, new.fields, partly_reached),
            )
        return reach

    def _described(self, observer: Observer, side: str) -> list[str]:
        decisions = observer.decisions
        return [
            f"{decisions[goal.decision].describe(decisions[goal.decision].regions[goal.region])} in {side}"
            for goal in self._unproven(observer)
        ]
