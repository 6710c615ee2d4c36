"""Finding the requests for one signature: ordinary ones that it answers, and probes that reach the rest of it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from harness.compat.types import Array
from harness.models.inputs.fields import SignatureFields
from harness.models.inputs.generate import FALLBACKS, RequestGenerator, ordinary_requests
from harness.models.inputs.lengths import lengths_of_signals, needed_lengths
from harness.models.inputs.recipe import USUAL_LENGTH, Recipe
from harness.models.inputs.request import Outputs, Request, UnsupportedInputError, Value, parts_of, size_of
from harness.models.inputs.specials import key_of
from harness.models.search import variations
from harness.models.search.budget import Budget
from harness.models.search.climb import Climb
from harness.models.search.observer import Goal, Observation, Observer
from harness.models.values import nan_in_every_example
from harness.models.worker.arrays import pack

_MOST_LENGTHS_TRIED = 30
_MOST_SINGLE_EXAMPLES = 400
_FEWEST_CALLS_FOR_A_REGION, _MOST_CALLS_FOR_A_REGION = 6, 60
_ROWS_THAT_SHOW_A_FIELD = 64


class _Example(NamedTuple):
    """A request of one example, which a search may start from."""

    recipe: Recipe
    request: Request
    observation: Observation


@dataclass
class Prober:
    """Makes requests for `fields`, and keeps those that a model answers. `other` is a second model, if there is one.

    Attributes:
        ordinary: The requests of the first recipe that the model answers, in several batch sizes.
        probes: The further requests.
        idle_fields: The fields on which no answer depended.
    """

    fields: SignatureFields
    other: SignatureFields | None = None
    ordinary: list[Request] = field(default_factory=list)
    probes: list[Request] = field(default_factory=list)
    idle_fields: list[str] = field(default_factory=list)
    _base: Recipe = field(default_factory=Recipe)
    _budget: Budget = field(init=False)
    _specials: dict[str, list[Array]] = field(default_factory=lambda: defaultdict(list))
    _examples: list[_Example] = field(default_factory=list)
    _sent: set[int] = field(default_factory=set)

    def find_ordinary(self, observer: Observer) -> bool:
        """Look for a recipe that the model answers with values, and return whether there is one."""
        needed = [Recipe(lengths=lengths) for lengths in needed_lengths(self.fields)[:_MOST_LENGTHS_TRIED]]
        long = [Recipe(lengths=lengths) for lengths in lengths_of_signals(self.fields)]
        partly_answered = None
        # A needed length goes before the short ones, since a single step is broadcast against a table of any length.
        for recipe in (Recipe(), *needed, *FALLBACKS, *long):
            outputs = self._first_answer(recipe, observer)
            if outputs and all(map(_has_values, outputs.values())) and not nan_in_every_example([outputs]):
                break
            if outputs and any(map(_has_values, outputs.values())):
                partly_answered = partly_answered or recipe
        else:
            if partly_answered is None:
                return False
            recipe = partly_answered
        self._settle_on(recipe, observer)
        return True

    def _first_answer(self, recipe: Recipe, observer: Observer) -> Outputs | None:
        """A model may fail on one example alone, as when it squeezes the batch away."""
        for batch in (1,) if recipe.lengths or recipe.length > USUAL_LENGTH else (1, 3):
            request = self._request(replace(recipe, batch=batch))
            if request is not None and (observation := observer.observe(request, is_watched=False)):
                return observation.outputs
        return None

    def _settle_on(self, recipe: Recipe, observer: Observer) -> None:
        self._budget = Budget(rows=0, batch=2)
        for batch in (1, 3):
            self._base = replace(recipe, batch=batch)
            request = RequestGenerator(self._base).request(self.fields)
            if first := observer.observe(request):
                warm = observer.observe(request, is_watched=False) or first
                self._budget = Budget.of(request, first.outputs, min(first.seconds, warm.seconds))
                self._examples.append(_Example(self._base, request, first))
                break
        self.ordinary = ordinary_requests(self.fields, recipe, self._budget.batch)
        for request in self.ordinary:
            self._sent.add(_identity(request))
            if observation := observer.observe(request):
                observer.count(observation)
            else:
                self._budget = replace(self._budget, batch=self._base.batch)

    def vary(self, observer: Observer) -> None:
        """Try each special value alone, other shapes and scales, and then special values in company."""
        base, budget = self._base, self._budget
        specials = variations.specials(self.fields, self.other)
        alone = min(budget.rows // 2, _MOST_SINGLE_EXAMPLES)
        refused = set()
        for label, row in specials[:alone]:
            if not self._try(replace(base, fixed={label: row}), observer):
                refused.add((label, key_of(row)))
        for label, row in specials:
            if (label, key_of(row)) not in refused:
                self._specials[label].append(row)

        models = [self.fields, *filter(None, [self.other])]
        shapes = list(variations.of_shape_and_scale(base, budget.batch, models))
        missing = list(variations.with_missing_features(base, self.fields))
        for recipe in (*shapes[: budget.rows // 2], *missing[:alone]):
            self._try(recipe, observer)
        for recipe in variations.mixtures(base, budget.batch, self._specials):
            if not self._try(recipe, observer):  # One bad example spoils a batch, so send a few alone.
                for seed in range(min(budget.batch, _ROWS_THAT_SHOW_A_FIELD)):
                    self._try(replace(recipe, batch=base.batch, seed=seed), observer)

    def replay(self, observer: Observer) -> None:
        """Put the requests so far to a second model, for what they reach there."""
        recipes = {_identity(example.request): example.recipe for example in self._examples}
        self._examples = []
        for request in (*self.ordinary, *self.probes):
            if observer.missed and (observation := observer.observe(request)):
                observer.count(observation)
                if recipe := recipes.get(_identity(request)):
                    self._examples.append(_Example(recipe, request, observation))

    def climb(self, observer: Observer, first: Sequence[Goal]) -> None:
        """Search for each region that is still missed while the budget lasts, beginning with `first`."""
        calls = self._budget.rows // 2
        found: list[Recipe] = []
        goals = list(dict.fromkeys([*first, *sorted(observer.missed)]))
        for place, goal in enumerate(goals):
            if calls <= 0 or not self._examples:
                break
            labels = sorted(observer.decisions[goal.decision].fields & self.fields.leaves.keys())
            if goal not in observer.missed or not labels:
                continue

            def offset_of(recipe: Recipe, goal: Goal = goal) -> float:
                request = self._request(recipe)
                observation = None if request is None else observer.observe(request)
                if request is None or observation is None:
                    return math.inf
                if observer.newly_reached(observation):
                    self._keep(recipe, request, observation, observer)
                    found.append(recipe)
                return observation.offset_from(goal)

            if goal in first:
                allowed = min(4 * _MOST_CALLS_FOR_A_REGION, calls // (len(first) - place))
            else:
                allowed = min(_MOST_CALLS_FOR_A_REGION, calls // (len(goals) - place))
            allowed = max(allowed, _FEWEST_CALLS_FOR_A_REGION)
            fields = [self.fields.leaves[label] for label in labels]
            random = np.random.default_rng(goal)
            search = Climb(fields, self._specials, found, self._generator, offset_of, random, allowed)
            search.run(min(self._examples, key=lambda example: abs(example.observation.offset_from(goal))).recipe)
            calls -= allowed - search.calls

    def find_idle_fields(self, observer: Observer) -> None:
        """Draw each field anew while all others stay, and note those that never move an answer."""
        if not self._examples:
            return
        batch = min(self._budget.batch, _ROWS_THAT_SHOW_A_FIELD)
        base_answer = pack(self._examples[0].observation.outputs)
        idle = set(self.fields.leaves)
        for recipe, _, observation in self._examples:
            if len(recipe.fixed) == 1 and recipe.seed == self._base.seed and pack(observation.outputs) != base_answer:
                idle -= recipe.fixed.keys()
        idle -= {label for label, leaf in self.fields.leaves.items() if leaf.is_mask}  # It is not drawn.
        if len(idle) * batch > 4 * self._budget.rows:
            return
        for recipe in (replace(self._base, batch=batch), replace(self._base, batch=batch, mixed=self._specials)):
            answer = self._answer(recipe, observer) if idle else None
            if answer:
                idle = {label for label in idle if self._answer(replace(recipe, redrawn=label), observer) == answer}
        self.idle_fields = sorted(idle)

    def _answer(self, recipe: Recipe, observer: Observer) -> object:
        observation = observer.observe(self._request(recipe) or {}, is_watched=False)
        return observation and pack(observation.outputs)

    def _try(self, recipe: Recipe, observer: Observer) -> bool:
        """Keep a recipe's request as a probe if it is new, cheap enough and answered. Return False if it fails."""
        request = self._request(recipe)
        if request is None or _identity(request) in self._sent:
            return True
        if size_of(request) > max(self._budget.batch, self._budget.rows // 2) * size_of(self.ordinary[0]):
            return True
        observation = observer.observe(request)
        if observation is None:
            return False
        self._keep(recipe, request, observation, observer)
        return True

    def _keep(self, recipe: Recipe, request: Request, observation: Observation, observer: Observer) -> None:
        self._sent.add(_identity(request))
        self.probes.append(request)
        observer.count(observation)
        if recipe.batch == self._base.batch and recipe.length == self._base.length:
            self._examples.append(_Example(recipe, request, observation))

    def _generator(self, recipe: Recipe) -> RequestGenerator:
        generator = RequestGenerator(recipe)
        generator.request(self.fields)
        return generator

    def _request(self, recipe: Recipe) -> Request | None:
        try:
            return RequestGenerator(recipe).request(self.fields)
        except UnsupportedInputError:
            return None


def _has_values(value: Value) -> bool:
    return any(part.size for part in parts_of(value))


def _identity(request: Request) -> int:
    return hash(tuple(part for parts in pack(request).values() for part in parts))
