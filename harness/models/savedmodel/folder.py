"""What a path is, as far as its names tell."""

import os
from pathlib import Path

# A folder that has one of the last three and no graph is a model that was copied in part, and must not be passed over.
_MARKS_OF_A_MODEL = (
    "saved_model.pb",
    "saved_model.pbtxt",
    "variables/variables.index",
    "fingerprint.pb",
    "keras_metadata.pb",
)


def is_model(folder: Path) -> bool:
    """Return whether a folder is a SavedModel's own, whole or not."""
    return any(os.path.lexists(folder / mark) for mark in _MARKS_OF_A_MODEL)


def leads_nowhere(path: Path) -> bool:
    """Return whether a path is a link whose target is gone, or is itself."""
    return os.path.lexists(path) and not os.path.exists(path)  # noqa: PTH110 - Path.exists raises if it may not look.
