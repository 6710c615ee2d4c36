"""A request as a file holds it, before it is fitted to a signature."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

DEFAULT_SIGNATURE = "serving_default"
"""The signature that TF Serving calls for a request that names none."""


class Form(Enum):
    """How a request lays out its values. The values of the first three are the keys that TF Serving's JSON has."""

    ROWS = "instances"
    COLUMNS = "inputs"
    EXAMPLES = "examples"
    TENSORS = "tensors"  # A `TensorProto` for each input, as gRPC carries them.
    SERIALIZED = "serialized"  # A list of serialized `tf.Example`s, as Classify and Regress feed them.


class Api(Enum):
    """The ways to call TF Serving that ask more of a signature than Predict over gRPC does."""

    INSTANCES = "REST's `instances`"
    CLASSIFY = "Classify"
    REGRESS = "Regress"


API_BY_METHOD = {"tensorflow/serving/classify": Api.CLASSIFY, "tensorflow/serving/regress": Api.REGRESS}


@dataclass(frozen=True)
class RawRequest:
    """A request as it was read. `content` is whatever the file held: JSON's values, arrays or protos.

    `api` is known for a logged call of Classify or Regress.
    """

    form: Form
    content: Any
    signature: str | None = None
    api: Api | None = None
