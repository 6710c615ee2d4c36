"""Passing the aliases on to the Python processes that this one starts."""

import os
from pathlib import Path

_STARTUP = str(Path(__file__).with_name("startup"))


def pass_on() -> None:
    """Put `startup/sitecustomize.py` on PYTHONPATH, where each child's Python finds and runs it."""
    folders = [folder for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder]
    if _STARTUP not in folders:
        os.environ["PYTHONPATH"] = os.pathsep.join([_STARTUP, *folders])
