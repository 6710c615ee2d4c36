"""Finding and parsing a SavedModel, with a cause for each way that a path can fail to be one."""

from collections.abc import Sequence
from pathlib import Path

from google.protobuf import text_format
from google.protobuf.message import DecodeError

from harness.models.savedmodel.file_rules.missing_asset import LFS_POINTER
from harness.models.savedmodel.folder import is_model, leads_nowhere
from harness.models.savedmodel.model import SavedModel
from harness.models.serving.model_config import CONFIG_NAME, ConfiguredModel, is_config, read_config
from harness.models.serving.versions import newest_version
from harness.portability import ops
from harness.portability.graph import Graph
from harness.portability.protos import Proto, message
from harness.results.errors import BadInputError

_MOST_BYTES = {".pb": 2**31 - 1, ".pbtxt": 256 << 20}
_DEEPEST = 100
_FILE_NAMES = ("saved_model.pb", "saved_model.pbtxt")
_INDEX_ENDING = bytes.fromhex("57fb808b247547db")


def read_model(given: str) -> SavedModel:
    """Return the model at a path.

    Args:
        given: A model's folder, its saved_model.pb or .pbtxt, or else a base path or a server's config, from which
            the version that TF Serving would serve is taken.

    Raises:
        BadInputError: It is no SavedModel, or a damaged one.
    """
    try:
        file = _locate(Path(given))
        proto = _parse(file)
        by_tags = {tuple(graph.meta_info_def.tags): graph for graph in reversed(proto.meta_graphs)}
        # The graph for inference of a TF 1 Hub module has no tags.
        graph = Graph(by_tags.get(("serve",)) or by_tags.get(()) or proto.meta_graphs[0])
        _check_variables(file.parent, graph)
    except OSError as error:
        raise BadInputError(f"Cannot read {error.filename or given}: {error.strerror}. Check the path.") from None
    return SavedModel(given, file.parent.resolve(), proto, graph)


def _locate(path: Path) -> Path:
    _refuse_link_to_nowhere(path)
    if is_config(path):
        return _locate_version(_only_version(path, read_config(path)))
    if not path.exists():
        raise BadInputError(f"{path} does not exist. Give a SavedModel's folder.")
    if path.suffix in (".h5", ".hdf5", ".keras") and path.is_file():
        raise BadInputError(f"{path} is a Keras file, and this command takes a SavedModel. Export it as one.")
    if path.is_file():
        if path.name not in _FILE_NAMES:
            raise BadInputError(f"{path} is not a saved_model.pb or .pbtxt. Give a SavedModel's folder.")
        return path
    if not is_model(path) and is_config(path / CONFIG_NAME):
        own = [model for model in read_config(path / CONFIG_NAME) if model.base and model.base.samefile(path)]
        if own:
            return _locate_version(_only_version(path / CONFIG_NAME, own))
    if file := _graph_file(path):
        return file
    if (path / "checkpoint").exists() or any(path.glob("*.index")):
        raise BadInputError(f"{path} holds a checkpoint, which has weights and no graph. Export a SavedModel from it.")
    if newest := newest_version(path):
        return _locate_version(newest)
    raise BadInputError(f"{path} has no saved_model.pb. Give the folder that does.")


def _only_version(config: Path, models: Sequence[ConfiguredModel]) -> Path:
    if problems := [problem for model in models for problem in model.problems]:
        raise BadInputError(" ".join(problems))
    served = [version for model in models for version in model.versions]
    if len(served) > 1:
        raise BadInputError(f"{config} serves {len(served)} versions of models. Name one, such as {served[-1]}.")
    return served[0]


def _locate_version(version: Path) -> Path:
    _refuse_link_to_nowhere(version)
    if file := _graph_file(version):
        return file
    raise BadInputError(
        f"{version} has no saved_model.pb. TF Serving would choose it by its name, and fail to load it. "
        "Complete it, or move it away."
    )


def _graph_file(folder: Path) -> Path | None:
    for name in _FILE_NAMES:
        _refuse_link_to_nowhere(folder / name)
        if (folder / name).is_file():
            return folder / name
    return None


def _refuse_link_to_nowhere(path: Path) -> None:
    if leads_nowhere(path):
        raise BadInputError(
            f"{path} is a link to {path.readlink()}, which leads nowhere. Mount or restore that, or delete the link."
        )


def _parse(file: Path) -> Proto:
    if file.stat().st_size > _MOST_BYTES[file.suffix]:
        raise BadInputError(
            f"{file} is over the limit of {_MOST_BYTES[file.suffix] >> 20} MiB. Keep large tensors in variables."
        )
    refuse_empty_or_pointer(file)
    proto = message("SavedModel")()
    try:
        if file.suffix == ".pb":
            proto.ParseFromString(file.read_bytes())
        else:
            text_format.Parse(_shallow(file.read_text(encoding="utf-8-sig")), proto, allow_unknown_field=True)
    except (DecodeError, text_format.ParseError, ValueError, RecursionError):
        proto.Clear()
    are_whole = [graph.graph_def.node and graph.HasField("meta_info_def") for graph in proto.meta_graphs]
    if not are_whole or not all(are_whole):
        raise BadInputError(f"{file} is truncated, damaged, or nested over {_DEEPEST} deep. Copy or export it again.")
    return proto


def _shallow(text: str) -> str:
    """Return `text`, or raise RecursionError if it nests too deep. The text parser has no limit of its own."""
    depth = 0
    for line in text.splitlines():
        depth += line.rstrip().endswith("{") - (line.strip() == "}")
        if depth > _DEEPEST:
            raise RecursionError
    return text


def refuse_empty_or_pointer(file: Path) -> None:
    """Raise BadInputError for a file whose content was never copied."""
    with file.open("rb") as stream:
        start = stream.read(len(LFS_POINTER))
    if not start:
        raise BadInputError(f"{file} is empty. Copy or export the model again.")
    if start == LFS_POINTER:
        raise BadInputError(f"{file} is a Git LFS pointer. Run `git lfs pull`.")


def _check_variables(folder: Path, graph: Graph) -> None:
    """Raise BadInputError if a file of weights is missing or damaged. Only the ends of the files are looked at."""
    if not any(use.node.op in ops.VARIABLES for use in graph.at_load):
        return
    index, shards = folder / "variables/variables.index", sorted(folder.glob("variables/variables.data-*-of-*"))
    shard_count = shards[0].name.rpartition("-")[2] if shards else "1"
    if not index.is_file() or not shard_count.isdecimal() or len(shards) < int(shard_count):
        raise BadInputError(f"{folder} has variables, and lacks their files in variables/. Copy the whole folder.")
    for file in (index, *(shard for shard in shards if shard.stat().st_size or len(shards) == 1)):
        refuse_empty_or_pointer(file)
    with index.open("rb") as stream:
        stream.seek(max(0, index.stat().st_size - len(_INDEX_ENDING)))
        if stream.read() != _INDEX_ENDING:
            raise BadInputError(f"{index} is truncated or damaged. Copy or export the model again.")
