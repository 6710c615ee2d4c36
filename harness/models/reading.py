"""Finding and parsing a SavedModel, with a cause for each way that a path can fail to be one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.protobuf import text_format
from google.protobuf.message import DecodeError

from harness.portability.graph import Graph
from harness.portability.protos import message
from harness.results.errors import BadInputError

_LARGEST = {".pb": 2**31 - 1, ".pbtxt": 256 << 20}
_DEEPEST = 100
_NAMES = ("saved_model.pb", "saved_model.pbtxt")
_LFS = b"version https://git-lfs"
_INDEX_ENDING = bytes.fromhex("57fb808b247547db")


@dataclass(frozen=True)
class Model:
    """`graph` is the one that is served, or else the first."""

    given: str
    folder: Path
    proto: Any
    graph: Graph

    @property
    def label(self) -> str:
        """Its name, free of the machine's paths."""
        return f"{self.folder.parent.name}/{self.folder.name}" if self.folder.name.isdecimal() else self.folder.name

    @property
    def tags(self) -> list[str]:
        return list(self.graph.meta_graph.meta_info_def.tags)

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())


def read(given: str) -> Model:
    """From a model's folder, its saved_model.pb or .pbtxt, or a parent of numbered versions, whose newest is taken."""
    try:
        file = _locate(Path(given))
        proto = _parse(file)
        served = [each for each in proto.meta_graphs if list(each.meta_info_def.tags) == ["serve"]]
        graph = Graph((served or proto.meta_graphs)[0])
        _check_variables(file.parent, graph)
    except OSError as error:
        raise BadInputError(f"Cannot read {error.filename or given}: {error.strerror}. Check the path.") from None
    return Model(given, file.parent.resolve(), proto, graph)


def _locate(path: Path) -> Path:
    if not path.exists():
        raise BadInputError(f"{path} does not exist. Give a SavedModel's folder.")
    if path.suffix in (".h5", ".hdf5", ".keras") and path.is_file():
        raise BadInputError(f"{path} is a Keras file, not a SavedModel. Load it, and export it with an ExportArchive.")
    if path.is_file():
        if path.name not in _NAMES:
            raise BadInputError(f"{path} is not a saved_model.pb or .pbtxt. Give a SavedModel's folder.")
        return path
    versions = sorted(
        (each for each in path.iterdir() if each.name.isdecimal() and each.is_dir()), key=lambda each: int(each.name)
    )
    for folder in (path, *versions[-1:]):
        if found := [folder / name for name in _NAMES if (folder / name).is_file()]:
            return found[0]
    if (path / "checkpoint").exists() or any(path.glob("*.index")):
        raise BadInputError(f"{path} holds a checkpoint, which has weights and no graph. Export a SavedModel from it.")
    raise BadInputError(f"{(versions or [path])[-1]} has no saved_model.pb. Give the folder that does.")


def _parse(file: Path) -> Any:
    if file.stat().st_size > _LARGEST[file.suffix]:
        raise BadInputError(
            f"{file} is over the limit of {_LARGEST[file.suffix] >> 20} MiB. Keep large tensors in variables."
        )
    _check_content(file)
    proto = message("SavedModel")()
    try:
        if file.suffix == ".pb":
            proto.ParseFromString(file.read_bytes())
        else:
            text_format.Parse(_shallow(file.read_text(encoding="utf-8-sig")), proto, allow_unknown_field=True)
    except (DecodeError, text_format.ParseError, ValueError, RecursionError):
        proto.Clear()
    if not proto.meta_graphs or not all(each.graph_def.node and each.meta_info_def.tags for each in proto.meta_graphs):
        raise BadInputError(f"{file} is truncated, damaged, or nested over {_DEEPEST} deep. Copy or export it again.")
    return proto


def _shallow(text: str) -> str:
    """The text parser recurses, and has no limit of its own."""
    depth = 0
    for line in text.splitlines():
        depth += line.rstrip().endswith("{") - (line.strip() == "}")
        if depth > _DEEPEST:
            raise RecursionError
    return text


def _check_content(file: Path) -> None:
    with file.open("rb") as stream:
        start = stream.read(len(_LFS))
    if not start:
        raise BadInputError(f"{file} is empty. Copy or export the model again.")
    if start == _LFS:
        raise BadInputError(f"{file} is a Git LFS pointer. Run `git lfs pull`.")


def _check_variables(folder: Path, graph: Graph) -> None:
    """Only the ends of the files are looked at."""
    if not any(use.node.op in ("VarHandleOp", "VariableV2", "Variable") for use in graph.at_load):
        return
    index, shards = folder / "variables/variables.index", sorted(folder.glob("variables/variables.data-*-of-*"))
    expected = shards[0].name.rpartition("-")[2] if shards else "1"
    if not index.is_file() or not expected.isdecimal() or len(shards) < int(expected):
        raise BadInputError(f"{folder} has variables, and lacks their files in variables/. Copy the whole folder.")
    for file in (index, *(shard for shard in shards if shard.stat().st_size or len(shards) == 1)):
        _check_content(file)
    with index.open("rb") as stream:
        stream.seek(max(0, index.stat().st_size - len(_INDEX_ENDING)))
        if stream.read() != _INDEX_ENDING:
            raise BadInputError(f"{index} is truncated or damaged. Copy or export the model again.")
