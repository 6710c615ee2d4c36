"""Running plans through each loader on each runtime."""

import functools
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from harness.matrix.jobs import Job, Scheduler
from harness.matrix.layers import with_layers
from harness.matrix.supervisor import supervise
from harness.matrix.targets import Target
from harness.matrix.worker_process import START_SECONDS, Launch, Worker
from harness.models.calls.exercise import Exercise, put_edge_requests
from harness.models.calls.messages import Load, Order, Ready, Reply, Start
from harness.models.calls.plan import SignaturePlan
from harness.models.calls.run import Side, SignatureRun
from harness.models.loaders import DEFAULT_LOADERS, LoaderError, LoaderName
from harness.models.savedmodel.model import SavedModel
from harness.results.faults import Fault, stopped_by
from harness.results.model import Part, Result
from harness.results.status import Status

_WORKER = "harness.models.calls.worker"


@dataclass(frozen=True)
class RunSettings:
    """Where and how models are run. `timeout` is the seconds that a worker may take over one load or one call.

    `imports` are the modules that a worker imports first, for the ops that they register. With `tries_edges`, a
    signature that answers generated requests also gets edge requests.
    """

    targets: Sequence[Target]
    scheduler: Scheduler
    timeout: float
    allow_writes: bool = False
    imports: Sequence[str] = ()
    loaders: Sequence[LoaderName] = DEFAULT_LOADERS
    tries_edges: bool = False


@dataclass(frozen=True)
class Runs:
    """The runs that ended, a result for each runtime that was lost before its last one, and the environments."""

    finished: list[SignatureRun] = field(default_factory=list)
    lost_runtimes: list[Result] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)

    @functools.cached_property
    def by_plan(self) -> defaultdict[SignaturePlan, list[SignatureRun]]:
        """Each plan's runs, in the order of the runtimes and then of the loaders."""
        runs = defaultdict(list)
        for run in self.finished:
            runs[run.plan].append(run)
        return runs


def run_plans(plans: Sequence[SignaturePlan], settings: RunSettings) -> Runs:
    """Put each plan to each loader on each runtime. A fault costs one run, or at worst the rest of one runtime."""
    jobs = {target.name: functools.partial(_run_on, target, plans, settings) for target in settings.targets}
    runs_by_runtime = settings.scheduler.run(jobs).values()
    return Runs(
        [run for runs in runs_by_runtime for run in runs.finished],
        [result for runs in runs_by_runtime for result in runs.lost_runtimes],
        [part for runs in runs_by_runtime for part in runs.parts],
    )


def _run_on(target: Target, plans: Sequence[SignaturePlan], settings: RunSettings, job: Job) -> Runs:
    plans_by_model = defaultdict(list)
    for plan in plans:
        plans_by_model[plan.model].append(plan)
    waiting: deque[_Item] = deque(
        SignatureRun(plan, Side(target.name, loader))
        for plans_of_model in plans_by_model.values()  # In this order, each loader loads each model once.
        for loader in settings.loaders
        for plan in plans_of_model
    )
    runs = Runs()
    try:
        if waiting:
            layers = [loader.value for loader in settings.loaders if loader.converts]
            environment = with_layers(target.prepare(job), layers, job)
            runs.parts.append(Part(target.name, versions=environment.versions, extras=environment.extra_pins))
            launch = Launch(environment, _WORKER, Start(list(settings.imports), environment.unrequested))
            supervise(_SignatureWork(launch, job, settings.timeout, waiting, runs.finished, settings.tries_edges), job)
    except Exception as error:
        runs.lost_runtimes.append(stopped_by(error, target.name))
    return runs


@dataclass
class _Replay:
    """The exercises that one load of a model went through, to be repeated in order on a second load."""

    exercises: deque[Exercise]


@dataclass
class _Edges:
    """The edge requests of a run. They are an item of their own, since an invalid one may crash or hang."""

    run: SignatureRun


_Item: TypeAlias = SignatureRun | _Replay | _Edges


@dataclass
class _SignatureWork:
    """The supervisor's work on one runtime. It moves runs from `waiting` to `finished`."""

    launch: Launch
    job: Job
    timeout: float
    waiting: deque[_Item]
    finished: list[SignatureRun]
    tries_edges: bool
    _in_hand: tuple[SavedModel, LoaderName] | None = None
    _load_reply: Reply = field(default_factory=Reply)
    _since_load: list[Exercise] = field(default_factory=list)
    _models_met: set[SavedModel] = field(default_factory=set)

    def launches(self) -> Sequence[Launch]:
        return [self.launch]

    def greet(self, workers: Sequence[Worker]) -> None:
        workers[0].receive(Ready, START_SECONDS)
        self._in_hand = None
        self._models_met.clear()

    def handle(self, item: _Item, workers: Sequence[Worker]) -> None:
        ask_worker = functools.partial(self._ask, workers[0])
        if isinstance(item, _Replay):
            self._replay(item.exercises, ask_worker)
            return
        if isinstance(item, _Edges):
            put_edge_requests(item.run, ask_worker)
            self._replay_if_last()
            return
        self.job.announce(f"{len(self.finished)}/{len(self.finished) + 1 + len(self.waiting)}")
        try:
            self._exercise(item, ask_worker)
        except LoaderError as error:  # The worker is sound, and goes on.
            item.fault = Fault.of(error)
        self.finished.append(item)
        if self.tries_edges and item.answers and not item.plan.is_from_user and not item.unsteady_outputs:
            self.waiting.appendleft(_Edges(item))
        else:
            self._replay_if_last()

    def blame(self, item: _Item, fault: Fault) -> None:
        if isinstance(item, _Replay):
            for exercise in item.exercises:  # What is left of them cannot be told from chance any more.
                exercise.run.fault = fault
                exercise.run.answers.clear()
        elif isinstance(item, _Edges):
            item.run.edge_fault = fault
            self._plan_replay()
        elif fault.status is Status.CRASHED and self._models_met - {item.plan.model}:
            # An earlier model may have left the worker's memory damaged.
            self.waiting.appendleft(SignatureRun(item.plan, item.side, is_retry=True))
            self._plan_replay()
        else:
            self.finished.append(SignatureRun(item.plan, item.side, fault=fault))
            self._plan_replay()

    def _exercise(self, run: SignatureRun, ask_worker: Callable[[Order], Reply]) -> None:
        if self._in_hand != _load_of(run):
            self._load(run, ask_worker)
        run.load_error = self._load_reply.error
        if not run.load_error:
            run.timings["load_seconds"] = round(self._load_reply.seconds, 6)
            exercise = Exercise(run, ask_worker)
            exercise.put_requests()
            self._since_load.append(exercise)

    def _load(self, run: SignatureRun, ask_worker: Callable[[Order], Reply]) -> None:
        model, loader = _load_of(run)
        self._in_hand = None
        self._models_met.add(model)
        self._load_reply = ask_worker(Load(loader, str(model.folder), model.tags))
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

    def _replay(self, exercises: deque[Exercise], ask_worker: Callable[[Order], Reply]) -> None:
        self._load(exercises[0].run, ask_worker)
        self._in_hand = None
        while exercises:
            run = exercises[0].run
            run.load_error = self._load_reply.error
            if run.load_error:
                run.answers.clear()
            else:
                exercises[0].replay(ask_worker)
            exercises.popleft()

    def _ask(self, worker: Worker, order: Order) -> Reply:
        worker.order(order)
        reply = worker.receive(Reply, self.timeout)
        if reply.fault:
            raise LoaderError(reply.fault.status, *reply.fault.findings)
        return reply


def _load_of(run: SignatureRun) -> tuple[SavedModel, LoaderName]:
    return run.plan.model, run.side.loader
