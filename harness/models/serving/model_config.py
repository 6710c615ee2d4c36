"""A server's `models.config`: the base path of each model, and which of its versions are served.

Read from config/model_server_config.proto, model_servers/server_core.cc and
sources/storage_path/file_system_storage_path_source.cc.
"""

import functools
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

from harness.findings import Finding, FindingKind
from harness.models.serving.versions import is_base_path, versions_in
from harness.portability.protos import Proto
from harness.results.errors import BadInputError

LABEL_NOT_SERVED = FindingKind(
    "label_not_served",
    "{file} gives the label `{label}` to version {version} of `{name}`, which it does not serve.",
    "Add that version to model_version_policy, or move the label.",
    is_warning=True,
)

CONFIG_NAME = "models.config"
_MOST_BYTES = 16 << 20
_TENSORFLOW = 1  # In the deprecated `model_type`.

# The package that has these protos needs TensorFlow. Text names its fields, so their numbers do not matter. Each field
# is its type, which a star makes a list.
_MESSAGES = {
    "ModelServerConfig": {"model_config_list": "ModelConfigList"},
    "ModelConfigList": {"config": "*ModelConfig"},
    "ModelConfig": {
        "name": "string",
        "base_path": "string",
        "model_type": "ModelType",
        "model_platform": "string",
        "model_version_policy": "ServableVersionPolicy",
        "version_labels": "*Label",
        "logging_config": "LoggingConfig",
    },
    "ServableVersionPolicy": {"latest": "Latest", "all": "All", "specific": "Specific"},
    "Latest": {"num_versions": "uint32"},
    "All": {},
    "Specific": {"versions": "*int64"},
    "Label": {"key": "string", "value": "int64"},
    "LoggingConfig": {"log_collector_config": "LogCollectorConfig", "sampling_config": "SamplingConfig"},
    "LogCollectorConfig": {"type": "string", "filename_prefix": "string"},
    "SamplingConfig": {"sampling_rate": "double", "attributes": "int32", "per_task_sampling_configs": "*TaskSampling"},
    "TaskSampling": {"dc": "string", "task_index": "int32", "sampling_rate": "double"},
}


@dataclass(frozen=True)
class ConfiguredModel:
    """One model of a config.

    Attributes:
        name: What clients call it.
        base: Its base path on this machine, if it was found.
        versions: The entries there that the server loads.
        problems: Why the server would refuse it, or what of it could not be found. Each has its remedy.
        warnings: What the server takes, and is likely a mistake.
    """

    name: str
    base: Path | None = None
    versions: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)


def is_config(path: Path) -> bool:
    """Return whether a file that the user named is a server's config, whatever its name."""
    if not path.is_file() or path.stem == "saved_model" or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return path.name == CONFIG_NAME or b"model_config_list" in file.read(1 << 16)


def read_config(path: Path) -> list[ConfiguredModel]:
    """Return the models of a config, or raise BadInputError if it cannot be read or lists none."""
    try:
        with path.open("rb") as file:
            config = text_format.Parse(file.read(_MOST_BYTES).decode(), _config_class()())
        entries = config.model_config_list.config
        models = [_configured(entry, path, is_alone=len(entries) == 1) for entry in entries]
    except OSError as error:
        raise BadInputError(f"Cannot read {error.filename}: {error.strerror}. Check the path.") from None
    except (text_format.ParseError, ValueError) as error:
        raise BadInputError(f"{path} is no config that TF Serving can read. Correct it: {str(error)[:200]}") from None
    if not models:
        raise BadInputError(f"{path} lists no model. Add a `config` to its `model_config_list`.")
    name, count = Counter(model.name for model in models).most_common(1)[0]
    if count > 1:
        raise BadInputError(f"{path} lists `{name}` {count} times, so TF Serving does not start. Keep one.")
    return models


def _configured(entry: Proto, config: Path, is_alone: bool) -> ConfiguredModel:
    about = f"{config} gives `{entry.name}`"
    problems = [f"{about} {problem}" for problem in _refusals(entry)]
    base = _find_base_path(entry.base_path, config.parent, is_alone)
    if base is None:
        problems.append(
            f"{about} the base path `{entry.base_path}`, which is not on this machine. "
            "Mount it, or put a copy of that folder beside the config."
        )
        return ConfiguredModel(entry.name, problems=problems)

    served = _served_versions(entry.model_version_policy, base)
    if absent := sorted(set(entry.model_version_policy.specific.versions) - set(served)):
        listed = ", ".join(map(str, absent))
        problems.append(f"{about} the version {listed}, which {base} lacks. Restore it, or pin another.")
    elif not served:
        problems.append(f"{about} no version to serve from {base}. Put the model in a numbered folder, and serve that.")
    warnings = [
        LABEL_NOT_SERVED.at(file=config.name, name=entry.name, label=label.key, version=label.value)
        for label in entry.version_labels
        if label.value not in served
    ]
    return ConfiguredModel(entry.name, base, list(served.values()), problems, warnings)


def _refusals(entry: Proto) -> Iterator[str]:
    """Yield what keeps a server from starting with that entry."""
    if not entry.base_path.startswith("/") and "://" not in entry.base_path:
        yield "a relative base path, so TF Serving does not start. Write an absolute one."
    platforms = [entry.model_platform] if entry.model_platform else []
    if entry.model_type:
        platforms.append("tensorflow" if entry.model_type == _TENSORFLOW else "another")
    if platforms != ["tensorflow"]:
        yield 'no platform that TF Serving starts with. Write model_platform: "tensorflow", and no model_type.'
    if len(entry.model_version_policy.ListFields()) > 1:
        yield "several version policies, so TF Serving does not start. Keep one."


def _find_base_path(written: str, folder: Path, is_alone: bool) -> Path | None:
    """Return a base path as this machine has it. A config has the server's own paths, as in a container or a bucket.

    So one that is not here is looked for by its ending, the longest first, in the config's folder and in its parent.
    """
    if written.startswith("/") and Path(written).is_dir():
        return Path(written)
    parts = PurePosixPath(written.rpartition("://")[2].lstrip("/")).parts
    for start in range(len(parts)):
        for root in (folder, folder / ".."):
            candidate = Path(os.path.normpath(root.joinpath(*parts[start:])))
            if candidate.is_dir():
                return candidate
    if is_alone and is_base_path(folder):  # The config lies among the versions, which are mounted under another name.
        return folder
    return None


def _served_versions(policy: Proto, base: Path) -> dict[int, Path]:
    versions = versions_in(base)
    if policy.HasField("all"):
        return versions
    if policy.HasField("specific"):
        plainly_named = {number: base / str(number) for number in sorted(policy.specific.versions)}
        if all(version.exists() for version in plainly_named.values()):
            return plainly_named
        return {number: versions[number] for number in plainly_named if number in versions}
    return dict(list(versions.items())[-max(policy.latest.num_versions, 1) :])


@functools.cache
def _config_class() -> type[Proto]:
    fields = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="models.config", syntax="proto3")
    model_type = file.enum_type.add(name="ModelType")
    for number, name in enumerate(("MODEL_TYPE_UNSPECIFIED", "TENSORFLOW", "OTHER")):
        model_type.value.add(name=name, number=number)
    for message_name, types in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, (name, written) in enumerate(types.items(), 1):
            label = fields.LABEL_REPEATED if written.startswith("*") else fields.LABEL_OPTIONAL
            added = message.field.add(name=name, number=number, label=label)
            type_name = written.removeprefix("*")
            if type_name.islower():
                added.type = fields.Type.Value(f"TYPE_{type_name.upper()}")
            else:
                added.type_name = f".{type_name}"
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("ModelServerConfig"))
