"""The checks of a TPUConfig's counts."""

from harness.reference.estimator.tpu._config import loop_length as parse_iterations_per_loop
from harness.reference.estimator.tpu._config import require_count as check_positive_integer

__all__ = ["check_positive_integer", "parse_iterations_per_loop"]
