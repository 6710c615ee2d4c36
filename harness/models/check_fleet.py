"""`check` of a fleet: each model with what a config says of it, in groups that need the same packages."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from harness.findings import FindingKind
from harness.matrix.extras import Extra
from harness.matrix.targets import Target
from harness.models.check import Candidate, Checked, check_candidates
from harness.models.config import Config
from harness.models.fleet import Fleet, lost_model
from harness.models.inputs.files import RawRequest, read_requests
from harness.models.inputs.fit import fit_requests, fit_warmup
from harness.models.judgement import Judgement
from harness.models.keras_files.model import KerasFile
from harness.models.keras_runs.check import KerasCandidate, check_keras_files
from harness.models.runs.runner import RunSettings
from harness.models.serving.in_runs import put_warmups, with_serving
from harness.results.model import Part, Result
from harness.results.status import Status
from harness.results.subject import UntestedModel, WholeRun

UNUSED_CONFIG = FindingKind(
    "unused_config", "The config was not applied in full: {reason}", "Correct that name, or leave it out of the config."
)


@dataclass
class _Group:
    """The models that need the same packages and imports, by label."""

    models: dict[str, Candidate] = field(default_factory=dict)
    keras_files: dict[str, KerasCandidate] = field(default_factory=dict)


def check_fleet(
    fleet: Fleet,
    raw_requests: Sequence[RawRequest],
    settings: RunSettings,
    config: Config | None = None,
    targets_with: Callable[[Sequence[Extra]], Sequence[Target]] | None = None,
) -> Checked:
    """Check each model. Those that need the same packages and imports share workers, and no others do.

    Args:
        fleet: The models.
        raw_requests: The requests for each model that `config` gives none.
        settings: Where and how they run.
        config: What each model needs besides.
        targets_with: Returns the targets of `settings` with more packages. A `config` that names any needs it.
    """
    checked = Checked(list(fleet.unreadable), {}, {}, first_runtime=settings.targets[0].name)
    for sentence in (config or Config()).unused(fleet):
        unused = Judgement(Status.INCONCLUSIVE, [UNUSED_CONFIG.at(reason=sentence)])
        checked.problems.append(unused.as_result(WholeRun(), ""))
    read_once = functools.cache(read_requests)
    groups: dict[tuple[tuple[Extra, ...], tuple[str, ...]], _Group] = defaultdict(_Group)
    for label, model in fleet.all_models.items():
        own = (config or Config()).settings_of(fleet.locations[label])
        try:
            requests = read_once(own.inputs) if own.inputs else raw_requests
            if isinstance(model, KerasFile):
                groups[own.packages, own.imports].keras_files[label] = KerasCandidate(model, requests, own)
            else:
                fit_warmup(model)  # A server refuses a model for a bad warmup file, whatever other requests there are.
                groups[own.packages, own.imports].models[label] = Candidate(model, fit_requests(model, requests), own)
        except Exception as error:
            checked.problems.append(lost_model(model.path_as_given, error, label))
        else:
            checked.results_by_model[label] = []

    shares: list[Checked] = []
    for (packages, imports), group in groups.items():
        own_settings = dataclasses.replace(
            settings, imports=[*settings.imports, *imports], extras=[*settings.extras, *packages]
        )
        if packages and targets_with:
            own_settings = dataclasses.replace(own_settings, targets=targets_with(packages))
        if group.models:
            shares.append(_check_saved_models(group.models, own_settings, fleet))
        if group.keras_files:
            shares.append(check_keras_files(group.keras_files, own_settings))
    for share in shares:
        checked.results_by_model.update(share.results_by_model)
        checked.answered.update(share.answered)
        checked.problems.extend(_for_each_model(share, fleet) if len(shares) > 1 else share.problems)
    parts = [part for share in shares for part in share.parts]
    checked.parts.extend(_part_of(target.name, parts, fleet.shard) for target in settings.targets)
    return checked


def _check_saved_models(candidates: Mapping[str, Candidate], settings: RunSettings, fleet: Fleet) -> Checked:
    checked = check_candidates(candidates, settings)
    warmups = put_warmups([candidate.model for candidate in candidates.values()], settings)
    for label, results in checked.results_by_model.items():
        results[:] = with_serving(results, fleet, label, warmups)
    return checked


def _for_each_model(share: Checked, fleet: Fleet) -> list[Result]:
    """Return the loss of a runtime as a result of each model that it cost, since other models did run there."""
    return [
        dataclasses.replace(lost, subject=UntestedModel(label, fleet.locations[label].path))
        for label in share.results_by_model
        for lost in share.problems
    ]


def _part_of(runtime: str, parts_of_groups: Sequence[Part], shard: tuple[int, int]) -> Part:
    """Return one part for a runtime, with the packages that any model was given there."""
    parts = [part for part in parts_of_groups if part.runtime == runtime]
    versions = {name: version for part in parts for name, version in part.versions.items()}
    return Part(runtime, *shard, versions=versions, extras=sorted({pin for part in parts for pin in part.extras}))
