"""Parsing a Keras file, with a cause for each way that a file can fail to be one."""

import json
import os
import re
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from harness.models.keras_files import interface
from harness.models.keras_files.layers import Config, parse_model
from harness.models.keras_files.model import FileFormat, KerasFile
from harness.models.other_files import NoModelError
from harness.models.savedmodel.read import refuse_empty_or_pointer
from harness.results.errors import BadInputError

SUFFIXES = (".h5", ".hdf5", ".keras")
MOST_BYTES = 4 << 30
MOST_BYTES_OF_CONFIG = 64 << 20
DEEPEST = 100

_HDF5_SIGNATURE = b"\x89HDF"
_ZIP_SIGNATURE = b"PK"
_WEIGHTS = "model.weights.h5"
_PICKLED_WEIGHTS = "model.weights.npz"
_OPTIMIZER_GROUPS = ("optimizer/", "optimizer_weights/", "metrics/")
_DAMAGE = (OSError, EOFError, RuntimeError, ValueError, LookupError, TypeError, zipfile.BadZipFile, zlib.error)


@dataclass
class _Content:
    """What either format holds. The configs are JSON text."""

    format: FileFormat
    version: str
    config: str | bytes
    training_config: str | bytes = "null"
    weight_sizes: list[int] = field(default_factory=list)
    has_pickled_weights: bool = False


def is_keras_file(path: Path) -> bool:
    """Return whether a path is a file that is named as those of Keras are."""
    return path.suffix.lower() in SUFFIXES and path.is_file()


def read_keras_file(given: str) -> KerasFile:
    """Return the model in a file. Nothing that the file holds is run.

    Raises:
        NoModelError: It holds only weights, or other data.
        BadInputError: It is damaged, or past a limit.
    """
    path = Path(os.path.abspath(given))  # noqa: PTH100 - Keras goes by the name of a link, and not by its target's.
    try:
        refuse_empty_or_pointer(Path(given))
        _check_size(given, path.stat().st_size)
        with path.open("rb") as stream:
            start = stream.read(len(_HDF5_SIGNATURE))
    except OSError as error:
        raise BadInputError(f"Cannot read {given}: {error.strerror}. Check the path.") from None
    if not start.startswith((_HDF5_SIGNATURE, _ZIP_SIGNATURE)):
        raise BadInputError(
            f"{given} is neither an HDF5 file nor a zip archive, so Keras did not write it. Copy it again."
        )
    try:
        content = _read_h5(given) if start == _HDF5_SIGNATURE else _read_zip(given)
        return _parse(given, path, content)
    except _DAMAGE as error:
        raise BadInputError(
            f"{given} is truncated or damaged ({type(error).__name__}: {str(error)[:150]}). Copy or save it again."
        ) from None


def _read_h5(given: str) -> _Content:
    import h5py  # It imports NumPy, which the inspection of a SavedModel must not wait for.

    with h5py.File(given, "r", locking=False) as file:
        if "model_config" not in file.attrs:
            is_weights = "layer_names" in file.attrs or not {"layers", "vars", "model_weights"}.isdisjoint(file)
            if is_weights:
                raise NoModelError(
                    f"{given} holds only weights. Build the model from its source, load them, and call `model.save`."
                )
            raise NoModelError(f"{given} is an HDF5 file with no Keras model in it.")
        if "model_weights" not in file:
            raise BadInputError(f"{given} has a model and lacks its weights. Save it again.")
        version = file.attrs.get("keras_version", file["model_weights"].attrs.get("keras_version", ""))
        content = _Content(FileFormat.H5, str(version), file.attrs["model_config"])
        content.training_config = file.attrs.get("training_config", "null")
    content.weight_sizes = _weight_sizes(given, given)
    return content


def _read_zip(given: str) -> _Content:
    with zipfile.ZipFile(given) as archive:
        _check_size(given, sum(member.file_size for member in archive.infolist()))
        names = set(archive.namelist())
        if not {"config.json", "metadata.json"} <= names:
            raise NoModelError(f"{given} is a zip archive with no Keras model in it.")
        if names.isdisjoint([_WEIGHTS, _PICKLED_WEIGHTS]):
            raise BadInputError(f"{given} has a model and lacks its weights. Save it again.")
        _check_config_size(given, archive.getinfo("config.json").file_size + archive.getinfo("metadata.json").file_size)
        version = json.loads(archive.read("metadata.json"))["keras_version"]
        content = _Content(FileFormat.KERAS, str(version), archive.read("config.json"))
        content.has_pickled_weights = _WEIGHTS not in names
        if _WEIGHTS in names:
            with archive.open(_WEIGHTS) as weights:
                content.weight_sizes = _weight_sizes(given, weights)
    return content


def _weight_sizes(given: str, source: str | IO[bytes]) -> list[int]:
    """Return the size of each array of the model's. Refuse one that would be filled from some other file."""
    import h5py

    sizes, byte_count = [], 0
    with h5py.File(source, "r", locking=False) as file:
        links: dict[str, object] = {}
        file.visititems_links(links.__setitem__)
        for name, link in links.items():
            item = file[name] if isinstance(link, h5py.HardLink) else None
            is_array = isinstance(item, h5py.Dataset)
            if isinstance(link, h5py.ExternalLink) or (item and is_array and (item.external or item.is_virtual)):
                raise BadInputError(f"{given} takes `{name}` from another file, as Keras never does. Save it again.")
            if item is not None and is_array:
                byte_count += item.nbytes
                if not name.startswith(_OPTIMIZER_GROUPS):
                    sizes.append(int(item.size or 0))
    _check_size(given, byte_count)
    return sizes


def _parse(given: str, path: Path, content: _Content) -> KerasFile:
    numbers = re.search(r"(\d+)\.(\d{1,3})(?:\.(\d{1,3}))?", content.version)
    if not numbers or numbers[1] not in ("2", "3"):
        raise BadInputError(
            f"{given} is from Keras {numbers[0] if numbers else 'of an unknown version'}, and only the files of "
            "Keras 2 and 3 are read. Load it in Keras 2.2, and save it again."
        )
    stored = _load_json(given, content.config)
    model = parse_model(stored)
    return KerasFile(
        given,
        path,
        content.format,
        (int(numbers[1]), int(numbers[2])),
        int(numbers[3] or 0),
        stored,
        stored.get("compile_config") or _load_json(given, content.training_config),
        model,
        interface.input_specs(model, (stored.get("build_config") or {}).get("input_shape")),
        interface.output_names(model),
        content.weight_sizes,
        content.has_pickled_weights,
    )


def _load_json(given: str, text: str | bytes) -> Config:
    _check_config_size(given, len(text))
    too_deep = BadInputError(f"The config in {given} nests over {DEEPEST} levels deep. Nest fewer models.")
    try:
        config = {**(json.loads(text) or {})}
    except RecursionError:
        raise too_deep from None
    level: list[object] = [config]
    for _ in range(DEEPEST):
        containers = (
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)
        )
        level = [item for container in containers for item in container]
    if level:
        raise too_deep
    return config


def _check_size(given: str, byte_count: int) -> None:
    if byte_count > MOST_BYTES:
        raise BadInputError(
            f"{given} holds over {MOST_BYTES >> 30} GiB, which is the limit. Export it as a SavedModel."
        )


def _check_config_size(given: str, byte_count: int) -> None:
    if byte_count > MOST_BYTES_OF_CONFIG:
        raise BadInputError(
            f"The config in {given} is over the limit of {MOST_BYTES_OF_CONFIG >> 20} MiB. Keep arrays in weights."
        )
