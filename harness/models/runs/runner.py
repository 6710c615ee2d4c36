"""Running plans through each loader on each runtime."""

import functools
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from harness.compare.tolerance import Override
from harness.matrix.extras import Extra
from harness.matrix.layers import with_layers
from harness.matrix.targets import Target
from harness.models.loaders import DEFAULT_LOADERS, LoaderError, LoaderName
from harness.models.runs.exercise import Exercise, load_order
from harness.models.runs.plan import SignaturePlan
from harness.models.runs.run import Backend, SignatureRun
from harness.models.savedmodel.model import SavedModel
from harness.models.worker.client import ModelWorker, launch_in
from harness.models.worker.messages import Reply
from harness.results.faults import Fault, stopped_by
from harness.results.model import Part, Result
from harness.results.status import Status
from harness.workers.jobs import Job, Scheduler
from harness.workers.supervisor import supervise
from harness.workers.worker_process import Launch, Worker


@dataclass(frozen=True)
class RunSettings:
    """Where and how models are run and compared.

    Attributes:
        targets: Where they run.
        scheduler: How many workers run at a time.
        timeout: The seconds that a worker may take over one load or one call.
        allow_writes: Whether to run a model that writes files.
        imports: The modules that a worker imports first, for the ops that they register.
        loaders: How the models are opened.
        tries_edges: Whether a signature that answers generated requests also gets edge requests.
        tolerances: The user's own, by output.
        searches: Whether `check` first searches each model for the requests that reach all of it.
        allow_code: Whether to load a Keras file that holds Python code.
        extras: The packages that `targets` were given, for any further runtime that a model needs.
    """

    targets: Sequence[Target]
    scheduler: Scheduler
    timeout: float
    allow_writes: bool = False
    imports: Sequence[str] = ()
    loaders: Sequence[LoaderName] = DEFAULT_LOADERS
    tries_edges: bool = False
    tolerances: Mapping[str, Override] = field(default_factory=dict)
    searches: bool = True
    allow_code: bool = False
    extras: Sequence[Extra] = ()


@dataclass(frozen=True)
class Runs:
    """The runs that ended, a result for each runtime that was lost before its last one, and the environments."""

    finished: list[SignatureRun] = field(default_factory=list)
    lost_runtimes: list[Result] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)

    @classmethod
    def joined(cls, shares: Sequence["Runs"]) -> "Runs":
        """Return the runs of several workers as one, with one part and at most one loss for each runtime."""
        lost = {result.runtime: result for share in shares for result in share.lost_runtimes}
        parts = {part.runtime: part for share in shares for part in share.parts}
        return cls([run for share in shares for run in share.finished], list(lost.values()), list(parts.values()))

    @functools.cached_property
    def by_plan(self) -> defaultdict[SignaturePlan, list[SignatureRun]]:
        """Each plan's runs, in the order of the runtimes and then of the loaders."""
        runs = defaultdict(list)
        for run in self.finished:
            runs[run.plan].append(run)
        return runs


def run_plans(plans_by_target: Mapping[Target, Sequence[SignaturePlan]], settings: RunSettings) -> Runs:
    """Put each target's plans to each loader there. A fault costs one run, or at worst the rest of one worker's.

    Where `settings` allows more workers than there are targets, each target's models are dealt out among several.
    """
    workers_each = max(1, settings.scheduler.at_a_time // len(plans_by_target))
    jobs: dict[str, Callable[[Job], Runs]] = {}
    for target, plans in plans_by_target.items():
        plans_by_model = defaultdict(list)
        for plan in plans:
            plans_by_model[plan.model].append(plan)
        models = list(plans_by_model.values())
        for first in range(min(workers_each, len(models))):
            name = f"{target.name} ({len(jobs) + 1})" if target.name in jobs else target.name
            jobs[name] = functools.partial(_run_on, target, models[first::workers_each], settings)
    return Runs.joined(list(settings.scheduler.run(jobs).values()))


def _run_on(target: Target, models: Sequence[Sequence[SignaturePlan]], settings: RunSettings, job: Job) -> Runs:
    waiting: deque[_Item] = deque(
        SignatureRun(plan, Backend(target.name, loader), on_gpu=bool(target.card))
        for plans in models  # In this order, each loader loads each model once.
        for loader in settings.loaders
        for plan in plans
    )
    runs = Runs()
    finished: list[Exercise] = []
    try:
        layers = [loader.value for loader in settings.loaders if loader.converts]
        environment = with_layers(target.prepare(job), layers, job)
        runs.parts.append(Part(target.name, versions=environment.versions, extras=environment.extra_pins))
        supervise(_SignatureWork(launch_in(environment, settings.imports), settings, job, waiting, finished), job)
    except Exception as error:
        runs.lost_runtimes.append(stopped_by(error, target.name))
    runs.finished.extend(exercise.run for exercise in finished)
    return runs


@dataclass
class _Replay:
    """The exercises that one load of a model went through, to be repeated in order on a second load."""

    exercises: deque[Exercise]


@dataclass
class _Edges:
    """The edge requests of a run. They are an item of their own, since an invalid one may crash or hang."""

    exercise: Exercise


_Item: TypeAlias = SignatureRun | _Replay | _Edges


@dataclass
class _SignatureWork:
    """The supervisor's work on one runtime. Each empty run in `waiting` becomes an exercise in `finished`."""

    launch: Launch
    settings: RunSettings
    job: Job
    waiting: deque[_Item]
    finished: list[Exercise]
    _worker: ModelWorker = field(init=False)
    _in_hand: tuple[SavedModel, LoaderName] | None = None
    _load_reply: Reply = field(default_factory=Reply)
    _since_load: list[Exercise] = field(default_factory=list)
    _models_met: set[SavedModel] = field(default_factory=set)

    def launches(self) -> Sequence[Launch]:
        return [self.launch]

    def greet(self, workers: Sequence[Worker]) -> None:
        self._worker = ModelWorker.when_ready(workers[0], self.settings.timeout)
        self._in_hand = None
        self._models_met.clear()

    def handle(self, item: _Item, workers: Sequence[Worker]) -> None:
        if isinstance(item, _Replay):
            self._replay(item.exercises)
            return
        if isinstance(item, _Edges):
            item.exercise.put_edge_requests(self._worker)
            self._replay_if_last()
            return
        self.job.announce(f"{len(self.finished)}/{len(self.finished) + 1 + len(self.waiting)}")
        exercise = Exercise(item)
        try:
            self._put_requests(exercise)
        except LoaderError as error:  # The worker is sound, and goes on.
            exercise.update(fault=Fault.of(error))
        self.finished.append(exercise)
        run = exercise.run
        if self.settings.tries_edges and run.answers and not run.plan.is_from_user and not run.changed_on_repeat:
            self.waiting.appendleft(_Edges(exercise))
        else:
            self._replay_if_last()

    def blame(self, item: _Item, fault: Fault) -> None:
        if isinstance(item, _Replay):
            for exercise in item.exercises:  # What is left of them cannot be told from chance any more.
                exercise.update(fault=fault, answers={})
            return
        if isinstance(item, _Edges):
            item.exercise.update(edge_fault=fault)
        elif fault.status is Status.CRASHED and self._models_met - {item.plan.model}:
            # An earlier model may have left the worker's memory damaged.
            self.waiting.appendleft(SignatureRun(item.plan, item.backend, on_gpu=item.on_gpu, is_retry=True))
        else:
            self.finished.append(Exercise(SignatureRun(item.plan, item.backend, fault=fault)))
        self._plan_replay()

    def _put_requests(self, exercise: Exercise) -> None:
        if self._in_hand != _load_of(exercise.run):
            self._load(exercise.run)
        if self._load_reply.error:
            exercise.update(load_error=self._load_reply.error)
            return
        exercise.update(timings={"load_seconds": round(self._load_reply.seconds, 6)})
        exercise.put_requests(self._worker)
        self._since_load.append(exercise)

    def _load(self, run: SignatureRun) -> None:
        model, loader = _load_of(run)
        self._in_hand = None
        self._models_met.add(model)
        self._load_reply = self._worker.ask(load_order(model, loader))
        self._in_hand = model, loader

    def _replay_if_last(self) -> None:
        upcoming = next(iter(self.waiting), None)
        if not isinstance(upcoming, SignatureRun) or _load_of(upcoming) != self._in_hand:
            self._plan_replay()

    def _plan_replay(self) -> None:
        """One signature may move the state that another reads, so a replay is of all or of none."""
        exercises, self._since_load = self._since_load, []
        if any(exercise.needs_replay for exercise in exercises):
            self.waiting.appendleft(_Replay(deque(exercises)))

    def _replay(self, exercises: deque[Exercise]) -> None:
        self._load(exercises[0].run)
        self._in_hand = None
        while exercises:
            if self._load_reply.error:
                exercises[0].update(load_error=self._load_reply.error, answers={})
            else:
                exercises[0].replay(self._worker)
            exercises.popleft()


def _load_of(run: SignatureRun) -> tuple[SavedModel, LoaderName]:
    return run.plan.model, run.backend.loader
