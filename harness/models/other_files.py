"""The files in a store that hold a model in a form that is not judged. Each is named, so none is passed over."""

from pathlib import Path

from harness.results.errors import BadInputError

_PARTS_OF_A_SAVED_MODEL = ("saved_model.pb", "fingerprint.pb", "keras_metadata.pb", "tfhub_module.pb")
_CHECK_ITS_SOURCE = "Check the SavedModel that it was converted from, with --loader {}."
_BY_SUFFIX = {
    ".pb": "is no saved_model.pb. If it is a frozen graph, import it, and export it as a SavedModel.",
    ".tflite": f"is a LiteRT model. {_CHECK_ITS_SOURCE.format('litert')}",
    ".onnx": f"is an ONNX model. {_CHECK_ITS_SOURCE.format('onnx')}",
    **dict.fromkeys(
        [".index", ".ckpt"], "is a checkpoint, which has weights and no graph. Export a SavedModel from it."
    ),
}


class NoModelError(BadInputError):
    """A sound file holds something other than a model that can be judged, such as only its weights."""


def other_form(file: Path) -> str:
    """Return what a file is, as the end of a sentence, if its name is that of a model in another form."""
    if file.name in _PARTS_OF_A_SAVED_MODEL:
        return ""
    return _BY_SUFFIX.get(file.suffix.lower(), "")


def is_checkpoint(file: Path) -> bool:
    """Return whether a file is named as the index of a checkpoint is."""
    return file.suffix == ".index"
