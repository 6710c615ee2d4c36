"""The names of the heads' predictions."""

from typing import Final

__all__ = ["PredictionKeys"]


class PredictionKeys:
    """The keys of what a head's `predictions` returns."""

    ALL_CLASS_IDS: Final = "all_class_ids"
    ALL_CLASSES: Final = "all_classes"
    CLASS_IDS: Final = "class_ids"
    CLASSES: Final = "classes"
    LOGISTIC: Final = "logistic"
    LOGITS: Final = "logits"
    PREDICTIONS: Final = "predictions"
    PROBABILITIES: Final = "probabilities"
    TOP_K: Final = "top_k"
