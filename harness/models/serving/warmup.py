"""A model's warmup file, whose requests the server puts as it loads the model. If one fails, so does the load.

Read from servables/tensorflow/saved_model_warmup.cc, saved_model_warmup_util.cc, predict_util.cc and
multi_inference.cc. This file knows what can be told without a run, and `in_runs` puts the requests.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from harness.findings import Finding, FindingKind
from harness.models.inputs.prediction_logs import Log, NoRequestError, NotALogError, read_log
from harness.models.inputs.raw import Form, RawRequest
from harness.models.inputs.records import read_records, starts_with_record
from harness.models.savedmodel.folder import leads_nowhere
from harness.models.savedmodel.model import SavedModel
from harness.models.serving.classify_regress import signature_misfit
from harness.portability.protos import dtype_name, shape_of
from harness.results.errors import BadInputError

WARMUP_FILE = "assets.extra/tf_serving_warmup_requests"

WARMUP_LINK = FindingKind(
    "warmup_link",
    "{file} is a link that leads nowhere, so TF Serving does not warm the model up.",
    "Restore what it leads to, or delete it.",
    is_warning=True,
)
WARMUP_WITHOUT_REQUEST = FindingKind(
    "warmup_without_request",
    "Record {record} of {file} holds no request, so TF Serving warms nothing up with it.",
    "Write each record as a PredictionLog.",
    is_warning=True,
)
WARMUP_SHAPE = FindingKind(
    "warmup_shape",
    "{file} gives `{input}` the shape {shape}, and signature {signature} declares {declared}. "
    "TF Serving loads the model only if its ops take that shape.",
    "Write the file again, or try it with `check`.",
    is_warning=True,
)

_MOST_RECORDS = 1000
_MOST_BYTES = 1 << 30
_HEADER_BYTES, _FOOTER_BYTES = 12, 4
_COMPRESSED = (b"\x1f\x8b", b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
_WRITE_AGAIN = "Write it again, as a plain TFRecord file of PredictionLogs that fit the model."


class _RefusedError(Exception):
    """The server would not load the model. The message says why."""


@dataclass(frozen=True)
class Warmup:
    """The requests of a warmup file, and what is amiss in it that does not fail the load."""

    requests: list[RawRequest] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)


def read_warmup(model: SavedModel) -> Warmup:
    """Return a model's warmup, which is empty if it has no such file.

    Raises:
        BadInputError: TF Serving would refuse the model for it.
    """
    path = model.folder / WARMUP_FILE
    if not path.exists():
        links = [link for link in (path.parent, path) if leads_nowhere(link)]
        return Warmup(warnings=[WARMUP_LINK.at(file=link.relative_to(model.folder).as_posix()) for link in links])
    try:
        return _warmup(model, _records(path))
    except _RefusedError as error:
        raise BadInputError(
            f"TF Serving will refuse this model for {Path(model.label, WARMUP_FILE)}: {error}. {_WRITE_AGAIN}"
        ) from None


def shape_warnings(model: SavedModel, warmup: Warmup) -> Iterator[Finding]:
    """Yield one for each input whose shape is not the declared one. The server does not compare them, and ops may."""
    found = {}
    for raw in warmup.requests:
        if raw.form is not Form.TENSORS or raw.signature is None:
            continue
        for name, tensor in raw.content.items():
            spec, shape = model.input_specs(raw.signature)[name], shape_of(tensor.tensor_shape)
            if not spec.takes(shape):
                found[raw.signature, name] = WARMUP_SHAPE.at(
                    signature=raw.signature, input=name, file=WARMUP_FILE, shape=list(shape or ()), declared=str(spec)
                )
    yield from found.values()


def _records(path: Path) -> list[bytes]:
    try:
        if not path.is_file():
            raise _RefusedError("it is not a file")
        if path.stat().st_size > _MOST_BYTES:
            raise BadInputError(f"{path} is over the limit of {_MOST_BYTES >> 20} MiB. Keep fewer or smaller requests.")
        content = path.read_bytes()
    except OSError as error:
        raise BadInputError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None
    if not starts_with_record(content) and content.startswith(_COMPRESSED):
        raise _RefusedError("it is compressed")

    records: list[bytes] = []
    unread = len(content)
    try:
        for record in read_records(content):
            records.append(record)
            unread -= _HEADER_BYTES + len(record) + _FOOTER_BYTES
            if len(records) > _MOST_RECORDS:
                raise _RefusedError(f"it has over {_MOST_RECORDS:,} records")
    except ValueError as error:
        if unread >= _HEADER_BYTES:  # TensorFlow's reader takes less than a header for the end of the file.
            raise _RefusedError(str(error)) from None
    return records


def _warmup(model: SavedModel, records: list[bytes]) -> Warmup:
    requests, warnings = [], []
    for number, record in enumerate(records, 1):
        try:
            log = read_log(record)
            _check_log(model, log)
        except NoRequestError:
            warnings.append(WARMUP_WITHOUT_REQUEST.at(file=WARMUP_FILE, record=number))
        except NotALogError:
            raise _RefusedError(f"record {number} is no PredictionLog with a request") from None
        except ValueError as error:
            raise _RefusedError(f"in record {number}, {error}") from None
        else:
            requests += log.requests
    return Warmup(requests, warnings[:1])


def _check_log(model: SavedModel, log: Log) -> None:
    """Raise ValueError if the server would fail that call before it ran the model."""
    signatures = list(model.graph.signatures)
    for raw in log.requests:
        if raw.signature is None or raw.signature not in signatures:
            raise ValueError(f"the request names {raw.signature!r}, and the signatures are {signatures}")
        if raw.form is Form.TENSORS:
            _check_predict(model, raw.signature, raw, log.output_filter)
        elif raw.api is None:
            raise ValueError("a task of the MultiInference has neither Classify's method name nor Regress's")
        elif reason := signature_misfit(raw.api, model, raw.signature):
            raise ValueError(f"{raw.api.value} fails on signature {raw.signature}: {reason}")
    if log.models_of_tasks and (len(set(log.models_of_tasks)) > 1 or "" in log.models_of_tasks):
        raise ValueError("the tasks of the MultiInference do not all name one model")
    if len({raw.signature for raw in log.requests}) < len(log.requests):
        raise ValueError("the MultiInference has two tasks for one signature")


def _check_predict(model: SavedModel, signature: str, raw: RawRequest, output_filter: list[str]) -> None:
    specs = model.input_specs(signature)
    if {*raw.content, *model.graph.signatures[signature].defaults} != set(specs):
        raise ValueError(f"signature {signature} takes {list(specs)}, and got {list(raw.content)}")
    for name, tensor in raw.content.items():
        if dtype_name(tensor.dtype) != specs[name].dtype or not specs[name].is_dense:
            raise ValueError(f"`{name}` is {specs[name]}, and got {dtype_name(tensor.dtype)}")
    outputs = list(model.output_specs(signature))
    if not set(output_filter) <= set(outputs) or len(set(output_filter)) < len(output_filter):
        raise ValueError(f"its output_filter is {output_filter}, and signature {signature} gives {outputs}, each once")
