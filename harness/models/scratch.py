"""Folders that last as long as the command, for unpacked archives and traced Keras models."""

import atexit
import shutil
import tempfile
from pathlib import Path


def scratch_folder() -> Path:
    """Return a new folder that only its owner can enter, and that is deleted when the process ends."""
    folder = Path(tempfile.mkdtemp(prefix="tfharness-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
