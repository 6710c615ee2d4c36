"""The helpers of upstream's `run_config` module."""

from harness.reference.estimator._cluster import TaskType
from harness.reference.estimator._config import default_session_config as get_default_session_config
from harness.reference.estimator._config import plain_path as path_to_str

__all__ = ["TaskType", "get_default_session_config", "path_to_str"]
