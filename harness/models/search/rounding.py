"""Learning how far rounding alone can move an answer, by moving the operands of every op by their last bits.

It is done only for the requests on which two runs differ. An op that is ill-conditioned there, such as a division by
nearly zero or a threshold that the value sits on, amplifies the jitter just as it does the rounding.
"""

import contextlib
import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from harness.compat.types import Array
from harness.matrix.targets import Target
from harness.models.answers import differ_on
from harness.models.inputs.fields import SignatureFields
from harness.models.inputs.request import Outputs, from_parts, parts_of, size_of
from harness.models.loaders import LoaderError
from harness.models.runs.plan import RequestId, SignaturePlan
from harness.models.runs.run import SignatureRun
from harness.models.runs.runner import RunSettings
from harness.models.search.tasks import carry_out
from harness.models.worker.arrays import pack, unpack
from harness.models.worker.client import ModelError, ModelWorker
from harness.models.worker.messages import Jitter, LoadTapped, Observe, Reply
from harness.portability import ops
from harness.portability.protos import attribute, dtype_name

_PATTERNS = (1, -1, 2, -2, 3, -3)
_SECONDS_FOR_A_REAL_DIFFERENCE = 2.0
_WIDE_FLOATS = ("float32", "float64")

RunPair: TypeAlias = tuple[SignatureRun, SignatureRun]
"""A baseline and a candidate."""


def measure_rounding(pairs: Iterable[RunPair], targets: Sequence[Target], settings: RunSettings) -> None:
    """Fill the `rounding` of the plans of each baseline and candidate that differ, on the runs' own `targets`."""
    waiting = measurements_for(pairs)
    for target in targets:
        tasks = [measurement.carry_out for measurement in waiting if measurement.run.backend.runtime == target.name]
        waiting = [measurement for measurement in waiting if measurement.run.backend.runtime != target.name]
        carry_out(tasks, target, settings, "measuring rounding")


def measurements_for(pairs: Iterable[RunPair]) -> list["Measurement"]:
    """Return one measurement for each plan whose rounding bears on a verdict.

    A new model is excused only on probes, which no client need ever send.
    """
    by_plan: dict[SignaturePlan, Measurement] = {}
    for baseline, candidate in pairs:
        differing = differ_on(baseline, candidate, baseline.answers)
        in_question = {baseline: differing}
        if candidate.plan.model is not baseline.plan.model:
            in_question[candidate] = set(filter(baseline.plan.is_probe, differing))
        for run, request_ids in in_question.items():
            if request_ids:
                measurement = by_plan.setdefault(run.plan, Measurement(run, run is baseline))
                measurement.pairs.append((baseline, candidate))
                measurement.request_ids |= request_ids
    return list(by_plan.values())


@dataclass
class Measurement:
    """The requests of one run's plan on which some pairs of runs differ."""

    run: SignatureRun
    is_baseline: bool
    pairs: list[RunPair] = field(default_factory=list)
    request_ids: set[RequestId] = field(default_factory=set)
    _seconds: float = 0.0

    def carry_out(self, worker: ModelWorker) -> None:
        """Fill the plan's `rounding`. A request that cannot be measured has no excuse."""
        ordinary = [differ_on(baseline, candidate, baseline.ordinary_answers) for baseline, candidate in self.pairs]
        if not self.is_baseline and all(ordinary):  # Nothing that is learnt of the probes could change the verdict.
            return
        model = self.run.plan.model
        load = LoadTapped(str(model.folder), model.tags, jitters=_jitters(self.run.plan, self.is_baseline))
        with contextlib.suppress(ModelError, LoaderError):
            if self.run.changed_on_repeat and not self.run.has_random_op:
                self._measure_in_order(load, worker)
            else:
                self._measure_one_by_one(load, worker)

    def _measure_one_by_one(self, load: LoadTapped, worker: ModelWorker) -> None:
        """The smallest request goes first. Once one differs beyond rounding, the rest get little time."""
        plan = self.run.plan
        worker.demand(load, Reply)
        is_real = False
        for request_id in sorted(self.request_ids, key=lambda key: (size_of(plan.request(key)), key)):
            is_real |= not self._is_rounding(functools.partial(self._answers, [request_id], worker))
            if is_real and self._seconds > _SECONDS_FOR_A_REAL_DIFFERENCE:
                return

    def _measure_in_order(self, load: LoadTapped, worker: ModelWorker) -> None:
        """State carries rounding from call to call, so each pattern gets a new load and all the calls of the run."""
        ordinary = list(self.run.ordinary_answers)

        def answers(pattern: int) -> dict[RequestId, Outputs]:
            worker.demand(load, Reply)
            return self._answers([*ordinary, *ordinary, *self.run.plan.probe_ids], worker, pattern)

        self._is_rounding(answers)

    def _is_rounding(self, answers_with: Callable[[int], dict[RequestId, Outputs]]) -> bool:
        """Try one pattern of jitter after another, until one moves the answers as far as the runs lie apart."""
        still = answers_with(0)
        moved = []
        for pattern in _PATTERNS:
            moved.append(answers_with(pattern))
            for request_id in still.keys() & moved[-1].keys():
                answers = [each[request_id] for each in moved if request_id in each]
                self.run.plan.rounding[request_id] = _largest_moves(still[request_id], answers)
            if not any(differ_on(*pair, still) for pair in self.pairs):
                return True
        return False

    def _answers(self, request_ids: Sequence[RequestId], worker: ModelWorker, pattern: int) -> dict[RequestId, Outputs]:
        """Return the first answer to each request in question, without random outputs: chance is no rounding."""
        plan = self.run.plan
        answers: dict[RequestId, Outputs] = {}
        for request_id in request_ids:
            reply = worker.ask(Observe(plan.signature, pack(plan.request(request_id)), pattern))
            self._seconds += reply.seconds
            if reply.outputs is not None and request_id in self.request_ids:
                steady = {name: parts for name, parts in reply.outputs.items() if name not in self.run.random_outputs}
                answers.setdefault(request_id, unpack(steady))
        return answers


def _jitters(plan: SignaturePlan, is_baseline: bool) -> list[Jitter]:
    """A candidate that computes in 16 bits earns nothing by that, so only its wider floats are moved."""
    jitters: dict[Jitter, None] = {}
    for dependent in SignatureFields(plan.model, plan.signature).dependents:
        node = dependent.site.node
        dtype = dtype_name(attribute(node, "T").type) if "T" in node.attr else ""
        is_moved = dtype in _WIDE_FLOATS or (is_baseline and "float" in dtype)
        if node.op in ops.ROUND_FLOATS and is_moved:
            slots = [0] if node.op in ops.REDUCTIONS else dependent.slots
            if node.op in ("Add", "AddV2", "Sub"):  # A large constant costs the other term its last bits.
                slots = [0, 1]
            elif node.op == "Conv2DBackpropInput":
                slots = [2]
            jitters |= dict.fromkeys(Jitter(dependent.site.function_name, node.name, slot) for slot in slots)
    return list(jitters)


def _largest_moves(still: Outputs, moved: Sequence[Outputs]) -> Outputs:
    moves = {}
    for name, value in still.items():
        parts = zip(parts_of(value), *(parts_of(answer[name]) for answer in moved), strict=True)
        moves[name] = from_parts([_largest_move(*of_one_part) for of_one_part in parts])
    return moves


def _largest_move(still: Array, *moved: Array) -> Array:
    """Return how far each element moved. Any move of an integer or a string, or to or from NaN, is infinite."""
    largest = np.zeros(still.shape, np.float32)
    with np.errstate(all="ignore"):
        for other in moved:
            if other.shape == still.shape:
                gaps = np.abs(other - still) if still.dtype.kind in "fc" else np.full(still.shape, np.inf)
                is_same = (other == still) | ((other != other) & (still != still))
                largest = np.maximum(largest, np.where(is_same, 0, np.nan_to_num(gaps, nan=np.inf, posinf=np.inf)))
    return np.asarray(largest)
