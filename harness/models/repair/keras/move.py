"""`repair` of a Keras 2 file: write its Keras 3 copy in a hidden folder, prove that, and link it into place."""

import dataclasses
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness.findings import FindingKind
from harness.matrix.targets import Target
from harness.models.agreement import Outcome
from harness.models.answers import LEFT_OUT_KINDS
from harness.models.inputs.raw import RawRequest
from harness.models.judgement import Judgement
from harness.models.keras_files.model import KerasFile
from harness.models.keras_files.read import read_keras_file
from harness.models.keras_files.stored_code import stored_code
from harness.models.keras_runs.baseline import agree_in_dtype_too, baseline_run, smallest_differing_request
from harness.models.keras_runs.layers import first_differing_layer
from harness.models.keras_runs.trace import Trace
from harness.models.keras_runs.tracing import refuse_unless_runnable, trace_file
from harness.models.keras_runs.workers import with_workers
from harness.models.keras_runs.writer import writer_of
from harness.models.loaders import LoaderError, LoaderName
from harness.models.repair.keras.blueprint import COMPILE_LOST
from harness.models.repair.permissions import restrict_file
from harness.models.repair.proof import COMPARED
from harness.models.repair.refusal import UnrepairableError
from harness.models.repair.repair import NOTHING_WRITTEN, WRITTEN
from harness.models.runs.exercise import run_alone
from harness.models.runs.run import Backend, SignatureRun
from harness.models.runs.runner import RunSettings
from harness.models.search.rounding import measurements_for
from harness.models.worker.client import ModelError, ModelWorker
from harness.models.worker.keras_messages import DescribeKeras, KerasDescribed, KerasWritten, LoadKeras, WriteKeras
from harness.results.errors import BadInputError
from harness.results.faults import Fault
from harness.results.model import Run
from harness.results.status import Evidence, Status
from harness.results.subject import Model

COPY_FAILS = FindingKind("copy_fails", "Keras 3 cannot save, load or call the copy: {error}")
OTHER_NAMES = FindingKind("other_names", "The copy would have the inputs and outputs {new}, in place of {old}.")


def move_to_keras_3(
    source: KerasFile, destination: Path, raw_requests: Sequence[RawRequest], settings: RunSettings
) -> Run:
    """Write a `.keras` file that gives the source's answers on the one target of `settings`, if that can be proved.

    Raises:
        BadInputError: The source is not from Keras 2, or the destination cannot be used.
    """
    (target,) = settings.targets
    _check_files(source, destination)
    place = destination.resolve()
    existing = next(parent for parent in place.parents if parent.exists())
    try:
        refuse_unless_runnable(source, settings)
        with tempfile.TemporaryDirectory(prefix=".tfharness-", dir=existing) as scratch:
            move = _Move(source, Path(scratch, place.name), raw_requests, settings, writer_of(source, settings), target)
            outcome, _ = with_workers([move.writer, target], move.carry_out, settings)
            if isinstance(outcome, Judgement):
                restrict_file(move.draft, source.path, place)
                place.parent.mkdir(parents=True, exist_ok=True)
                _check_files(source, destination)
                move.draft.rename(place)
    except LoaderError as error:
        outcome = Fault.of(error)
    except OSError as error:
        raise BadInputError(f"Cannot write {destination} ({error}). Check its folder, and the free space.") from None
    if isinstance(outcome, Judgement):
        judgement = dataclasses.replace(outcome, findings=[*outcome.findings, WRITTEN.at(file=str(destination))])
    else:
        status = Status.UNREPAIRABLE if outcome.status.evidence is Evidence.WRONG else outcome.status
        judgement = Judgement(status, [NOTHING_WRITTEN.at(), *Judgement.of_fault(outcome).findings])
    return Run("repair", [judgement.as_result(Model(source.label, source.path_as_given), target.name)])


def _check_files(source: KerasFile, destination: Path) -> None:
    if source.major != 2:
        raise BadInputError(
            f"{source.path_as_given} is from {source.writer}, and only Keras 2's files are repaired. Use `check`."
        )
    if destination.suffix != ".keras":
        raise BadInputError(f"Keras 3 goes by a file's name, so {destination} will not do. End it in .keras.")
    if os.path.lexists(destination):
        raise BadInputError(f"{destination} exists already. Name a new file.")


@dataclasses.dataclass(frozen=True)
class _Move:
    source: KerasFile
    draft: Path
    raw_requests: Sequence[RawRequest]
    settings: RunSettings
    writer: Target
    target: Target

    def carry_out(self, keras_2: ModelWorker, keras_3: ModelWorker) -> Judgement:
        """Write the draft, and return what shows that it is right. Raise if nothing does."""
        trace = trace_file(self.source, self.settings, keras_2)
        try:
            blueprint = keras_2.demand(DescribeKeras(), KerasDescribed).blueprint
            assert blueprint is not None
            changes = keras_3.demand(WriteKeras(blueprint, str(self.draft)), KerasWritten).changes
        except ModelError as error:
            raise UnrepairableError(COPY_FAILS.at(error=str(error))) from None
        changes += [COMPILE_LOST.at(reason=warning.facts["error"]) for warning in trace.warnings]
        copy = self._read_the_draft()
        baseline = baseline_run(trace, self.raw_requests, self.settings, self.writer.name, keras_2)
        proof = self._prove(trace, baseline, LoadKeras.of(copy, False, self.source), keras_2, keras_3)
        return dataclasses.replace(proof, findings=[*changes, *proof.findings])

    def _read_the_draft(self) -> KerasFile:
        """Return the draft, unless it holds code, or has other names for its inputs or its outputs."""
        copy = read_keras_file(str(self.draft))
        if code := list(stored_code(copy)):
            raise UnrepairableError(*(dataclasses.replace(finding, remedy="") for finding in code))
        old, new = ([name.replace("/", "_") for name in (*file.inputs, *file.outputs)] for file in (self.source, copy))
        if not self.source.model.is_functional:  # A Sequential takes one tensor, which its file need not name.
            old, new = old[1:], new[1:]
        if old != new[: len(old)]:
            raise UnrepairableError(OTHER_NAMES.at(old=", ".join(old), new=", ".join(new)))
        return copy

    def _prove(
        self, trace: Trace, baseline: SignatureRun, load: LoadKeras, keras_2: ModelWorker, keras_3: ModelWorker
    ) -> Judgement:
        """Load the draft with Keras 3's defaults, and compare all its answers. None may be left out."""
        copy = run_alone(baseline.plan, Backend(self.target.name, LoaderName.KERAS), load, keras_3)
        if copy.load_error:
            raise UnrepairableError(COPY_FAILS.at(error=copy.load_error))
        for measurement in measurements_for([(baseline, copy)]):
            measurement.carry_out(keras_2)
        agreement = agree_in_dtype_too(baseline, copy, f"the source on {self.writer.name}", self.settings.tolerances)
        left_out = [warning for warning in agreement.warnings if warning.kind in LEFT_OUT_KINDS]
        if agreement.outcome is Outcome.SAME and not left_out:
            compared = COMPARED.at(runtimes=self.writer.name, elements=agreement.elements)
            return Judgement(Status.REPAIRED, [compared, *agreement.findings], agreement.measures)
        causes = [dataclasses.replace(cause, remedy="", is_warning=False) for cause in (*agreement.causes, *left_out)]
        if agreement.outcome in (Outcome.FAILS, Outcome.DIFFERS):
            request = smallest_differing_request(baseline, copy, agreement)
            causes.insert(
                0, first_differing_layer([(trace.load, keras_2), (load, keras_3)], request, blames_masks=False)
            )
        raise UnrepairableError(*causes)
