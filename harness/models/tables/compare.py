"""`diff`'s results about tables and assets."""

import filecmp
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from harness.findings import FindingKind
from harness.models.judgement import Judgement
from harness.models.runs.runner import RunSettings
from harness.models.savedmodel.model import SavedModel
from harness.models.tables import find
from harness.models.tables.contents import Table, pair_tables
from harness.models.worker.client import ModelWorker, launch_in, run_task
from harness.models.worker.messages import LoadSession, ReadTables, TableSource, TablesRead
from harness.results.status import Status
from harness.workers.jobs import Job

TABLE_UNREAD = FindingKind("table_unread", "The table `{node}` of {model} could not be read: {error}")
TABLE_UNPAIRED = FindingKind(
    "table_unpaired", "NEW has no table like `{node}`, so its entries were compared with nothing."
)
ASSET_DIFFERS = FindingKind(
    "asset_differs",
    "{file} differs from NEW's {new}.",
    "Export it with the same file, if clients cannot tolerate the new one.",
)
ASSET_GONE = FindingKind("asset_gone", "NEW has no file like {file}, so it was compared with nothing.")
ASSET_REWRITTEN = FindingKind("asset_rewritten", "{file} is not the same file in NEW, but its table is the same.")


@dataclass
class HeldTables:
    """The tables of one model, and the error for each that could not be read, by its label."""

    tables: list[Table] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, sources: Sequence[TableSource], read: TablesRead) -> "HeldTables":
        """Return what a worker read from those sources."""
        held = cls()
        for source in sources:
            if source.node in read.errors:
                held.errors[source.label] = read.errors[source.node]
            else:
                held.tables.append(Table.of(source.label, [part.unpack() for part in read.contents[source.node]]))
        return held


def compare_tables(
    old: SavedModel, new: SavedModel, signatures: Sequence[str], settings: RunSettings, job: Job
) -> dict[str, Judgement]:
    """Return a judgement for each table that those signatures read, by its name. This loads both models."""
    sources = {
        model: [*find.lookup_tables(model.graph, signatures), *find.embeddings(model.graph, signatures)]
        for model in (old, new)
    }
    held = {old: HeldTables(), new: HeldTables()}
    if any(sources.values()):
        launch = launch_in(settings.targets[0].prepare(job), settings.imports)
        held = run_task(launch, functools.partial(_read_each, sources), settings.timeout, job)
    for model in (old, new):
        held[model].tables += [Table.of(name, [rows]) for name, rows in find.inline_rows(model.graph, signatures)]

    judgements: dict[str, Judgement] = {}
    for label, judgement in _compare_held(held[old], held[new]):
        if label in judgements:
            label += f" ({len(judgements) + 1})"
        judgements[label] = judgement
    return judgements


def compare_assets(old: SavedModel, new: SavedModel, are_tables_same: bool) -> dict[str, Judgement]:
    """Return a judgement for each file in either model's assets, by its name. A new name is no change."""
    old_files, new_files = _asset_files(old), _asset_files(new)

    def are_equal(old_file: str, new_file: str) -> bool:
        return filecmp.cmp(old.folder / old_file, new.folder / new_file, shallow=False)

    matches = {one: [other for other in new_files if are_equal(one, other)] for one in old_files}
    lost = [file for file in old_files if not matches[file]]
    gained = [file for file in new_files if not any(file in equals for equals in matches.values())]
    successors = {file: file for file in lost if file in new_files}
    if len(lost) == len(gained) == 1:
        successors.setdefault(lost[0], gained[0])

    judgements = {file: Judgement(Status.SAME) for file in old_files}
    vocabularies = find.vocabulary_files(old.graph)
    for file in lost:
        if are_tables_same and file in vocabularies:
            judgements[file] = Judgement(Status.SAME, [ASSET_REWRITTEN.at(file=file)])
        elif file in successors:
            judgements[file] = Judgement(Status.CHANGED, [ASSET_DIFFERS.at(file=file, new=successors[file])])
        else:
            judgements[file] = Judgement(Status.INCONCLUSIVE, [ASSET_GONE.at(file=file)])
    for file in gained:
        if file not in successors.values():
            judgements.setdefault(file, Judgement(Status.ADDED))
    return {file.removeprefix("assets/"): judgement for file, judgement in judgements.items()}


def _read_each(sources: Mapping[SavedModel, list[TableSource]], worker: ModelWorker) -> dict[SavedModel, HeldTables]:
    return {model: _read(worker, model, sources[model]) for model in sources}


def _read(worker: ModelWorker, model: SavedModel, sources: list[TableSource]) -> HeldTables:
    if not sources:
        return HeldTables()
    if error := worker.ask(LoadSession(str(model.folder), model.tags)).error:
        return HeldTables(errors={source.label: error for source in sources})
    return HeldTables.of(sources, worker.demand(ReadTables(sources), TablesRead))


def _compare_held(old: HeldTables, new: HeldTables) -> Iterator[tuple[str, Judgement]]:
    changes = {change.old: change for change in pair_tables(old.tables, new.tables)}
    unread_in_new = [TABLE_UNREAD.at(node=label, model="NEW", error=error) for label, error in new.errors.items()]
    for table in old.tables:
        change = changes.get(table)
        if change is None:
            yield table.label, Judgement(Status.INCONCLUSIVE, unread_in_new or [TABLE_UNPAIRED.at(node=table.label)])
        elif not change.size:
            yield table.label, Judgement(Status.SAME, measures={"entries_compared": len(table.keys)})
        elif table.is_embedding and change.size == len(change.added):  # An id past the old rows was an error.
            yield table.label, Judgement(Status.ADDED, [change.finding()])
        else:
            yield table.label, Judgement(Status.CHANGED, [change.finding()])
    for label, error in old.errors.items():
        yield label, Judgement(Status.INCONCLUSIVE, [TABLE_UNREAD.at(node=label, model="OLD", error=error)])


def _asset_files(model: SavedModel) -> list[str]:
    paths = model.folder.glob("assets/**/*")
    return sorted(path.relative_to(model.folder).as_posix() for path in paths if path.is_file())
