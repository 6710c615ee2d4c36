"""The names of the heads' metrics."""

from typing import Final

__all__ = ["MetricKeys"]


class MetricKeys:
    """The keys of an evaluation's result. One with `_AT_` is a format for the `%` operator."""

    ACCURACY: Final = "accuracy"
    ACCURACY_AT_THRESHOLD: Final = "accuracy/positive_threshold_%g"
    ACCURACY_BASELINE: Final = "accuracy_baseline"
    AUC: Final = "auc"
    AUC_AT_CLASS: Final = "auc/class%d"
    AUC_AT_NAME: Final = "auc/%s"
    AUC_PR: Final = "auc_precision_recall"
    AUC_PR_AT_CLASS: Final = "auc_precision_recall/class%d"
    AUC_PR_AT_NAME: Final = "auc_precision_recall/%s"
    LABEL_MEAN: Final = "label/mean"
    LOSS: Final = "loss"
    LOSS_MEAN: Final = "average_loss"
    LOSS_REGULARIZATION: Final = "regularization_loss"
    PRECISION: Final = "precision"
    PRECISION_AT_RECALL: Final = "precision_at_recall_%g"
    PRECISION_AT_THRESHOLD: Final = "precision/positive_threshold_%g"
    PREDICTION_MEAN: Final = "prediction/mean"
    PROBABILITY_MEAN_AT_CLASS: Final = "probability_mean/class%d"
    PROBABILITY_MEAN_AT_NAME: Final = "probability_mean/%s"
    RECALL: Final = "recall"
    RECALL_AT_PRECISION: Final = "recall_at_precision_%g"
    RECALL_AT_THRESHOLD: Final = "recall/positive_threshold_%g"
    SENSITIVITY_AT_SPECIFICITY: Final = "sensitivity_at_specificity_%g"
    SPECIFICITY_AT_SENSITIVITY: Final = "specificity_at_sensitivity_%g"
