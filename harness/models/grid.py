"""`grid`: models written on each runtime and read on each, and how well `inspect` predicts what happens."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.findings import Finding, FindingKind, Json
from harness.models.agreement import NOTHING_COMPARED
from harness.models.answers import LEFT_OUT_KINDS
from harness.models.check import check_candidates
from harness.models.grid_writer import GridModels, write_models
from harness.models.judgement import Judgement
from harness.models.repair.offer import REPAIRABLE
from harness.models.runs.runner import RunSettings
from harness.models.savedmodel.model import SavedModel
from harness.portability.inspection import Outlook
from harness.portability.rules.legacy_optimizer import LEGACY_OPTIMIZER
from harness.portability.rules.refused_setting import NEEDS_ONEDNN
from harness.portability.settings import WITHOUT_ONEDNN
from harness.results.errors import BadInputError
from harness.results.evidence import require_evidence
from harness.results.faults import Fault
from harness.results.model import Result, Run, base_of, runtime_order
from harness.results.status import MODEL_DOES_NOT_RUN, MODEL_RUNS, ExitCode, Status
from harness.results.subject import GridCell, GridModel, Score, Signature

SCORE = FindingKind("score", "{wrong} of {total} cells.")
KIND_SCORE = FindingKind("kind_score", "{wrong} of {total} kinds.")
MISJUDGED_CELL = FindingKind("misjudged_cell", "{model}, read on {reader}")


_MOST_MISSED_SHARE = 0.05
_MOST_FALSE_ALARM_SHARE = 0.0099


def run_grid(models: GridModels, settings: RunSettings) -> Run:
    """Return a cell for each model, writer and reader, and the scores of `inspect`.

    oneDNN is off, so that a cell is the same on any processor.

    Raises:
        BadInputError: The folder for a runtime's models exists already.
    """
    for target in settings.targets:
        if (models.folder / target.name).exists():
            raise BadInputError(f"{models.folder / target.name} exists already. Name a new folder with --keep.")
    targets = [target.with_variables(WITHOUT_ONEDNN) for target in settings.targets]
    settings = dataclasses.replace(settings, targets=targets)
    jobs = {
        f"{target.name} writing": functools.partial(write_models, models, target, settings.timeout)
        for target in settings.targets
    }
    written = list(settings.scheduler.run(jobs).values())
    problems = [problem for each in written for problem in each.problems]
    if settings.scheduler.was_interrupted:
        return Run("grid", problems)

    candidates = {model: candidate for each in written for model, candidate in each.candidates.items()}
    checked = check_candidates(
        {model.id: candidate for model, candidate in candidates.items()}, dataclasses.replace(settings, searches=False)
    )
    cells: list[Result] = []
    for model, candidate in candidates.items():
        try:
            cells += list(_cells(model, candidate.model, checked.results_by_model[model.id]))
        except Exception as error:
            problems.append(Judgement.of_fault(Fault.of(error)).as_result(model, model.writer))
    return require_evidence(Run("grid", [*problems, *checked.problems, *cells, *_scores(cells)], checked.parts))


def _cells(written: GridModel, model: SavedModel, results: Sequence[Result]) -> Iterator[Result]:
    """Yield the worst of a model's results on each reader. It fails the run only where TensorFlow promises better."""
    writer = written.writer
    results_by_reader = defaultdict(list)
    for result in results:
        results_by_reader[result.runtime].append(result)
    worst_by_reader = {reader: max(results, key=_gravity) for reader, results in results_by_reader.items()}
    works_at_home = writer in worst_by_reader and worst_by_reader[writer].status not in MODEL_DOES_NOT_RUN
    for reader, worst in worst_by_reader.items():
        outlook, kind = _prediction(model, reader)
        needs_keras_2 = kind == LEGACY_OPTIMIZER.name  # TensorFlow's promise is of its own ops and objects.
        is_promised = works_at_home and runtime_order(reader) >= runtime_order(base_of(writer)) and not needs_keras_2
        is_excused = not is_promised or worst.status is Status.DIFFERS  # Exact values are never promised.
        measures: dict[str, Json] = {
            "writer": writer,
            "promised": is_promised,
            "predicted": outlook.value,
            "predicted_kind": kind,
            "loaders": _status_by_loader(results_by_reader[reader]),
        }
        for count in NOTHING_COMPARED:
            measures[count] = sum(result.measures.get(count, 0) for result in results_by_reader[reader])
        is_advisory = worst.exit_code is ExitCode.FAILURE and is_excused
        findings = [finding for finding in worst.findings if not finding.is_warning or finding.kind in LEFT_OUT_KINDS]
        findings = [finding for finding in findings if finding.kind != REPAIRABLE.name]  # Its folder may not last.
        cell = Result(GridCell(written.name, writer), reader, worst.status, measures=measures, advisory=is_advisory)
        yield cell.with_findings(_without_folder(finding, model) for finding in findings)


def _status_by_loader(results: Sequence[Result]) -> dict[str, Json]:
    """Return the worst status that each loader gave, over a model's signatures."""
    by_loader = defaultdict(list)
    for result in results:
        if isinstance(result.subject, Signature):
            by_loader[result.subject.loader].append(result)
    return {loader: max(own, key=_gravity).status.value for loader, own in by_loader.items()}


def _gravity(result: Result) -> tuple[bool, ...]:
    """Return a key that puts a fault of our own above a break, and that above any other failure or doubt."""
    is_ours = result.status is Status.ENVIRONMENT_FAILED
    is_partial = any(finding.kind in LEFT_OUT_KINDS for finding in result.findings)
    return (
        is_ours,
        result.status in MODEL_DOES_NOT_RUN,
        bool(result.exit_code),
        result.status is Status.INCONCLUSIVE,
        is_partial,
    )


def _prediction(model: SavedModel, reader: str) -> tuple[Outlook, str]:
    """Return what `inspect` predicts for a server without oneDNN, and the kind of the first cause of a break."""
    verdict = model.portability_on(reader)
    if verdict is None:
        return Outlook.UNSURE, ""
    if verdict.status is Outlook.BREAKS:
        return Outlook.BREAKS, verdict.causes[0].kind
    if any(cause.kind == NEEDS_ONEDNN.name for cause in verdict.causes):
        return Outlook.BREAKS, NEEDS_ONEDNN.name
    return verdict.status, ""


def _without_folder(finding: Finding, model: SavedModel) -> Finding:
    """Return a finding with `MODEL` for the model's folder, which is a temporary one."""
    folder = str(model.folder)
    facts: dict[str, Json] = dict(finding.facts)
    facts |= {name: fact.replace(folder, "MODEL") for name, fact in finding.facts.items() if isinstance(fact, str)}
    return dataclasses.replace(finding, message=finding.message.replace(folder, "MODEL"), facts=facts)


def _scores(cells: Sequence[Result]) -> Iterator[Result]:
    if broken := [cell for cell in cells if cell.status in MODEL_DOES_NOT_RUN]:
        missed = [cell for cell in broken if cell.measures["predicted"] != Outlook.BREAKS]
        yield _score("breaks that inspect missed", missed, len(broken), _MOST_MISSED_SHARE)
        yield _score_by_kind(broken)
    if working := [cell for cell in cells if cell.status in MODEL_RUNS]:
        alarms = [cell for cell in working if cell.measures["predicted"] == Outlook.BREAKS]
        yield _score("false alarms of inspect", alarms, len(working), _MOST_FALSE_ALARM_SHARE)


def _score_by_kind(broken: Sequence[Result]) -> Result:
    """Count each kind of break once, however many cells have it. A model with a missed break is a kind of its own."""
    found = {cell.measures["predicted_kind"] for cell in broken} - {""}
    unpredicted = [cell.subject for cell in broken if not cell.measures["predicted_kind"]]
    missed = {subject.name for subject in unpredicted if isinstance(subject, GridCell)}
    total = len(found) + len(missed)
    status = Status.PASSED if len(missed) <= _MOST_MISSED_SHARE * total else Status.FAILED
    score = KIND_SCORE.at(wrong=len(missed), total=total, found=[*sorted(found)], missed=[*sorted(missed)])
    return Result(Score("kinds of break that inspect missed"), "", status).with_findings([score])


def _score(name: str, wrong: Sequence[Result], total: int, allowed_share: float) -> Result:
    status = Status.PASSED if len(wrong) <= allowed_share * total else Status.FAILED
    misjudged = [MISJUDGED_CELL.at(model=cell.id, reader=cell.runtime) for cell in wrong]
    return Result(Score(name), "", status).with_findings([SCORE.at(wrong=len(wrong), total=total), *misjudged])
