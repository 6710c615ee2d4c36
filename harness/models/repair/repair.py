"""Repairing a model: choose the repairs, make them in a hidden folder, prove the copy, and rename it into place."""

import dataclasses
import functools
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from harness.findings import Finding, FindingKind
from harness.matrix.targets import Target
from harness.models.inputs.files import RawRequest
from harness.models.inputs.fit import fit_requests
from harness.models.judgement import Judgement
from harness.models.repair.draft import Draft
from harness.models.repair.inert_attributes import drop_inert_attributes
from harness.models.repair.offer import has_repair, needs_saving_again
from harness.models.repair.permissions import restrict
from harness.models.repair.proof import prove, require_running, run_whole
from harness.models.repair.refusal import NotCompiledError, UnrepairableError
from harness.models.repair.rewrites import REWRITES, jit_compile, outside_files
from harness.models.repair.save_again import save_again
from harness.models.runs.plan import SignaturePlan, plan_model
from harness.models.runs.runner import RunSettings
from harness.models.savedmodel.file_rules.missing_asset import UNFETCHED_ASSET
from harness.models.savedmodel.file_rules.outside_file import OUTSIDE_FILE
from harness.models.savedmodel.model import SavedModel
from harness.models.search.plans import searched
from harness.portability import snapshot
from harness.portability.compatibility import release_most_like_writer
from harness.portability.inspection import Outlook
from harness.portability.rules.legacy_optimizer import LEGACY_OPTIMIZER
from harness.portability.rules.refused_setting import NEEDS_ONEDNN
from harness.portability.rules.unknown_op import CUSTOM_OP
from harness.portability.settings import WITH_ONEDNN, WITHOUT_ONEDNN
from harness.results.errors import BadInputError
from harness.results.model import Run, base_of
from harness.results.status import Status
from harness.results.subject import Model

NOTHING_TO_DO = FindingKind("nothing_to_do", "It runs there as it is, so nothing was written.")
WRITTEN = FindingKind("written", "The copy is in {file}.")
NOTHING_WRITTEN = FindingKind("nothing_written", "No copy could be shown to be right, so nothing was written.")

# A run on this machine may pass in spite of these.
_HIDDEN_FROM_A_RUN = (OUTSIDE_FILE.name, UNFETCHED_ASSET.name)
_BRING_IN_A_FILE = (outside_files.ADDED_ASSET.name, outside_files.EMBEDDED_FILE.name)


def repair_model(
    source: SavedModel,
    destination: Path,
    raw_requests: Sequence[RawRequest],
    settings: RunSettings,
    target_named: Callable[[str], Target],
) -> Run:
    """Write a copy that runs on the one target of `settings`, if it needs one and one can be proved.

    Args:
        source: The model, which is only read.
        destination: A folder that is new or empty.
        raw_requests: The requests to prove it with. A signature that has none gets generated ones.
        settings: Where and how the copy must run. It must do so without oneDNN.
        target_named: Returns the target of a release, on which to run the source.

    Raises:
        BadInputError: The destination cannot be used, or a request does not fit.
    """
    (target,) = settings.targets
    _check_destination(source, destination)
    settings = dataclasses.replace(settings, targets=[target.with_variables(WITHOUT_ONEDNN)])
    repair = _Repair(source, base_of(target.name), settings, target_named)
    try:
        judgement = repair.carry_out(destination, raw_requests)
    except UnrepairableError as refusal:
        judgement = Judgement(Status.UNREPAIRABLE, [NOTHING_WRITTEN.at(), *refusal.findings])
    except OSError as error:
        raise BadInputError(
            f"Cannot copy the model to {destination} ({error}). Check both folders, and the free space."
        ) from None
    return Run("repair", [judgement.as_result(Model(source.label, source.path_as_given), target.name)])


def _check_destination(source: SavedModel, destination: Path) -> None:
    if destination.resolve().is_relative_to(source.folder):
        raise BadInputError(f"{destination} is in the model's own folder, which is never changed. Name another.")
    if os.path.lexists(destination) and (
        destination.is_symlink() or not destination.is_dir() or any(destination.iterdir())
    ):
        raise BadInputError(f"{destination} exists already. Name a new folder.")


@dataclasses.dataclass(frozen=True)
class _Repair:
    source: SavedModel
    release: str
    settings: RunSettings
    target_named: Callable[[str], Target]

    def carry_out(self, destination: Path, raw_requests: Sequence[RawRequest]) -> Judgement:
        self._refuse(self.source, unless=has_repair)
        plans = self._plans(raw_requests)
        uncompilable: set[str] = set()
        while True:
            try:
                return self._attempt(destination, plans, uncompilable)
            except NotCompiledError as error:
                untried = (error.functions & self.source.graph.functions.keys()) - uncompilable
                if not untried:
                    raise
                uncompilable |= untried

    def _attempt(self, destination: Path, plans: Sequence[SignaturePlan], uncompilable: set[str]) -> Judgement:
        if not uncompilable and not any(map(has_repair, self._findings(self.source))):
            plans = searched(plans, self.settings.targets, self.settings)
            require_running(plans, run_whole({self.settings.targets[0]: plans}, self.settings), self.settings)
            return Judgement(Status.OK, [NOTHING_TO_DO.at()])

        # The draft is on the destination's file system, under a name that no server takes for a version.
        place = destination.resolve()
        existing = next(parent for parent in place.parents if parent.exists())
        with tempfile.TemporaryDirectory(prefix=".tfharness-", dir=existing) as scratch:
            copy, changes = self._repaired(Path(scratch), uncompilable)
            proof = prove(copy, plans, self._references(), self.settings)
            brought_in = [Path(change.file) for change in changes if change.kind in _BRING_IN_A_FILE]
            restrict(copy.folder, self.source.folder, brought_in, place)
            place.parent.mkdir(parents=True, exist_ok=True)
            copy.folder.rename(place)
        return dataclasses.replace(proof, findings=[*changes, *proof.findings, WRITTEN.at(file=str(destination))])

    def _plans(self, raw_requests: Sequence[RawRequest]) -> list[SignaturePlan]:
        plans = []
        given = fit_requests(self.source, raw_requests)
        for plan in plan_model(self.source, given, self.settings.allow_writes).values():
            if isinstance(plan, Judgement):
                raise UnrepairableError(*plan.findings)
            plans.append(plan)
        return plans

    def _repaired(self, scratch: Path, uncompilable: set[str]) -> tuple[SavedModel, list[Finding]]:
        """One repair may show the need for another, as when a function is no longer compiled."""
        draft = Draft.copy_of(self.source, scratch / "draft", snapshot.load(self.release))
        changes = list(jit_compile.turn_off(draft, uncompilable))
        draft = draft.saved()
        while new_changes := self._rewrite_once(draft):
            changes += new_changes
            draft = draft.saved()
        changes += drop_inert_attributes(draft)
        draft = draft.saved()
        self._refuse(draft.model, unless=needs_saving_again)
        if any(map(needs_saving_again, self._findings(draft.model))):
            job = functools.partial(save_again, draft, scratch / "saved", self.settings)
            ((draft, change),) = self.settings.scheduler.run({f"{self.release} saving": job}).values()
            changes.append(change)
            self._refuse(draft.model, unless=lambda _: False)
        return draft.model, changes

    def _rewrite_once(self, draft: Draft) -> list[Finding]:
        """Return the changes of the first rewrite that makes any."""
        for rewrite in REWRITES:
            findings = list(filter(rewrite.fixes, self._findings(draft.model)))
            if findings and (changes := list(rewrite.apply(draft, findings))):
                return changes
        return []

    def _findings(self, model: SavedModel) -> list[Finding]:
        return model.portability[self.release].findings

    def _refuse(self, model: SavedModel, unless: Callable[[Finding], bool]) -> None:
        """Raise UnrepairableError for the breaks that `inspect` finds, since a request may be wanting to show them."""
        verdict = model.portability[self.release]
        faults = [finding for finding in verdict.findings if finding.kind in _HIDDEN_FROM_A_RUN]
        if verdict.status is Outlook.BREAKS:
            faults += verdict.causes
        if self.settings.imports:
            faults = [fault for fault in faults if fault.kind != CUSTOM_OP.name]
        # The user may have named tf-keras, and any load shows whether it is lacking.
        faults = [fault for fault in faults if fault.kind != LEGACY_OPTIMIZER.name]
        if lasting := [dataclasses.replace(fault, is_warning=False) for fault in faults if not unless(fault)]:
            raise UnrepairableError(*lasting)

    def _references(self) -> list[Target]:
        """Return where to run the source: the runtime with the fewest causes of a break, and then its writer."""
        verdicts = self.source.portability
        writer = release_most_like_writer(self.source.graph.meta_graph, list(verdicts))

        def causes_of_breaks(release: str) -> int:
            return len(verdicts[release].causes) if verdicts[release].status is Outlook.BREAKS else 0

        best = min([self.release, writer, *reversed(verdicts)], key=causes_of_breaks)
        needs_onednn = any(finding.kind == NEEDS_ONEDNN.name for finding in verdicts[best].findings)
        variables = WITH_ONEDNN if needs_onednn else WITHOUT_ONEDNN
        targets = {release: self.target_named(release).with_variables(variables) for release in (best, writer)}
        if self.release in targets and not needs_onednn:
            targets[self.release] = self.settings.targets[0]  # One worker can then run the source and the copy.
        return list(targets.values())
