"""The choice of a classifier's head."""

from harness.reference.estimator.export.outputs.by_mode import DEFAULT_SIGNATURE as _DEFAULT_SERVING_KEY
from harness.reference.estimator.heads.classifier import classifier_head as binary_or_multi_class_head

__all__ = ["_DEFAULT_SERVING_KEY", "binary_or_multi_class_head"]
