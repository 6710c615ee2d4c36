"""Refusing to be one task of many. A cluster must never quietly train alone."""

import json
import os
from typing import Any

import tensorflow as tf

from harness.reference._unsupported import refuse


def lone_task() -> dict[str, Any]:
    """TF_CONFIG, once it is known to describe no more than this one process."""
    if tf.distribute.has_strategy():
        refuse("A distribution strategy", "Leave its scope, and train on one device.")
    try:
        settings = json.loads(os.environ.get("TF_CONFIG") or "{}")
        tasks = [job for job, addresses in (settings.get("cluster") or {}).items() for _ in addresses]
        role = (settings.get("task") or {}).get("type", "worker")
    except (ValueError, AttributeError, TypeError) as error:
        raise ValueError(f"TF_CONFIG is not a JSON object of `cluster` and `task` ({error}). Unset it.") from None
    if (tasks, role) not in (([], "worker"), (["chief"], "chief"), (["master"], "master")):
        refuse("A TF_CONFIG cluster", "Unset TF_CONFIG to train on this machine alone.")
    return settings
