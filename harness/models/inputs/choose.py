"""Which requests a signature gets: the user's, or else the model's own warmup requests, or else generated ones."""

import contextlib
from dataclasses import dataclass
from enum import Enum

from harness.models.inputs.fit import fit_warmup
from harness.models.inputs.generate import generate_requests
from harness.models.inputs.request import Request, RequestsBySignature, UnsupportedInputError, parts_of
from harness.models.savedmodel.model import SavedModel


class Origin(Enum):
    """Where requests came from. Each value is the word for it in a result's measures."""

    GIVEN = "given"
    WARMUP = "warmup"
    GENERATED = "generated"


@dataclass(frozen=True)
class ChosenRequests:
    """Groups of requests. A later group is for a model that answers nothing in the earlier ones."""

    groups: list[list[Request]]
    origin: Origin


def choose_requests(model: SavedModel, signature: str, given: RequestsBySignature) -> ChosenRequests:
    """Return the requests that `check` sends to a signature.

    Args:
        model: The model.
        signature: The name of one of its signatures.
        given: The user's requests, as `fit_requests(model, read_requests(path))` returns them. It may be empty.

    Raises:
        BadInputError: The model's warmup file is damaged, or does not fit the model.
        UnsupportedInputError: There are no real requests, and none can be generated.
    """
    if signature in given:
        return ChosenRequests([given[signature]], Origin.GIVEN)
    warmup = _warmup_requests(model, signature)
    if not warmup:
        return ChosenRequests(generate_requests(model, signature), Origin.GENERATED)
    if all(map(_is_blank, warmup)):  # It was written to warm a server up, and would hide a change in most weights.
        with contextlib.suppress(UnsupportedInputError):
            return ChosenRequests([*generate_requests(model, signature), warmup], Origin.GENERATED)
    return ChosenRequests([warmup], Origin.WARMUP)


def _warmup_requests(model: SavedModel, signature: str) -> list[Request]:
    """Return those with the shapes that the signature declares. A server takes others too, and Python does not."""
    specs = model.input_specs(signature)
    return [
        request
        for request in fit_warmup(model).get(signature, [])
        if all(specs[name].takes(parts_of(value)[0].shape) for name, value in request.items())
    ]


def _is_blank(request: Request) -> bool:
    """Return whether a request has inputs, and nothing in them but zeros and empty strings."""
    return bool(request) and not any(part.any() for value in request.values() for part in parts_of(value))
