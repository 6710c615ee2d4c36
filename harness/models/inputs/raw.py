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


@dataclass(frozen=True)
class RawRequest:
    """A request as it was read. `content` is whatever the file held: JSON's values, arrays or protos."""

    form: Form
    content: Any
    signature: str | None = None
