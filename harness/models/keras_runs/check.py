"""`check` of Keras files: whether `tf.keras` loads each on each runtime, and gives the answers of its writer."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness.findings import FindingKind
from harness.matrix.targets import Target
from harness.models.agreement import NOTHING_COMPARED
from harness.models.check import Checked, with_acceptance
from harness.models.config import ModelSettings
from harness.models.inputs.raw import RawRequest
from harness.models.judgement import Judgement
from harness.models.keras_files.model import SIGNATURE, KerasFile
from harness.models.keras_runs.baseline import baseline_run
from harness.models.keras_runs.judging import judge_run
from harness.models.keras_runs.tracing import refuse_unless_runnable, trace_file
from harness.models.keras_runs.writer import writer_of
from harness.models.loaders import LoaderError, LoaderName
from harness.models.runs.run import Backend, SignatureRun
from harness.models.runs.runner import RunSettings, run_plans
from harness.models.search.rounding import measure_rounding
from harness.models.search.tasks import carry_out
from harness.models.worker.client import ModelWorker
from harness.results.faults import Fault
from harness.results.status import Status
from harness.results.subject import Model, Signature, UntestedModel

NOT_CONVERTED = FindingKind(
    "not_converted", "A Keras file is opened by Keras alone.", "To try this loader, export it as a SavedModel."
)


@dataclass(frozen=True)
class KerasCandidate:
    """A file, with the user's requests and what a config says of it."""

    file: KerasFile
    raw_requests: Sequence[RawRequest]
    settings: ModelSettings


def check_keras_files(candidates: Mapping[str, KerasCandidate], settings: RunSettings) -> Checked:
    """Load and call each file on each runtime, and judge the answers."""
    checked = Checked([], {label: [] for label in candidates}, {label: {} for label in candidates})
    outcomes, writers = _baselines(candidates, settings)
    baselines = {label: outcome for label, outcome in outcomes.items() if isinstance(outcome, SignatureRun)}
    for label, outcome in outcomes.items():
        if isinstance(outcome, Fault):
            subject = UntestedModel(label, candidates[label].file.path_as_given)
            checked.results_by_model[label].append(Judgement.of_fault(outcome).as_result(subject, ""))

    plans = [baseline.plan for baseline in baselines.values()]
    through_keras = dataclasses.replace(settings, loaders=[LoaderName.KERAS], tries_edges=False)
    runs = run_plans(dict.fromkeys(settings.targets, plans), through_keras)
    pairs = [(baseline, run) for baseline in baselines.values() for run in runs.by_plan[baseline.plan]]
    measure_rounding(pairs, writers, settings)
    checked.problems.extend(runs.lost_runtimes)
    checked.parts.extend(runs.parts)

    for label, baseline in baselines.items():
        candidate = candidates[label]
        tolerances = {**candidate.settings.tolerances, **settings.tolerances}
        judgements = {
            run.backend: Judgement.contained(functools.partial(judge_run, baseline, run, tolerances), SIGNATURE)
            for run in runs.by_plan[baseline.plan]
        }
        for loader in filter(lambda loader: loader.converts, settings.loaders):
            unsupported = Judgement(Status.UNSUPPORTED, [NOT_CONVERTED.at()], dict(NOTHING_COMPARED))
            judgements |= {Backend(target.name, loader): unsupported for target in settings.targets}
        for backend, judgement in judgements.items():
            about = Signature(Model(label, candidate.file.path_as_given), SIGNATURE, backend.loader.value)
            result = judgement.as_result(about, backend.runtime)
            checked.results_by_model[label].append(with_acceptance(result, backend, candidate.settings))
        checked.note_answered(label, baseline.plan, [baseline])
    return checked


def _baselines(
    candidates: Mapping[str, KerasCandidate], settings: RunSettings
) -> tuple[dict[str, SignatureRun | Fault], list[Target]]:
    """Return the answers of each model as it was saved, or why there are none, and the runtimes that gave them."""
    outcomes: dict[str, SignatureRun | Fault] = {}
    writers: dict[str, Target] = {}
    labels_by_writer = defaultdict(list)
    for label, candidate in candidates.items():
        try:
            refuse_unless_runnable(candidate.file, settings)  # Before a runtime is built for it.
        except LoaderError as error:
            outcomes[label] = Fault.of(error)
            continue
        writer = writer_of(candidate.file, settings)
        writers.setdefault(writer.name, writer)
        labels_by_writer[writer.name].append(label)

    def answer(label: str, runtime: str, worker: ModelWorker) -> None:
        trace = trace_file(candidates[label].file, settings, worker)
        outcomes[label] = baseline_run(trace, candidates[label].raw_requests, settings, runtime, worker)

    for runtime, labels in labels_by_writer.items():
        tasks = [functools.partial(answer, label, runtime) for label in labels]
        faults = carry_out(tasks, writers[runtime], settings, "tracing")
        outcomes |= {label: fault for label, fault in zip(labels, faults, strict=True) if fault}
    return outcomes, list(writers.values())
