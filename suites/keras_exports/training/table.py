"""All rows, by their ids, and the public names that have none."""

from . import compiled, losses, metrics, optimizers, penalties

ROWS = {row.id: row for table in (losses, metrics, optimizers, penalties, compiled) for row in table.ROWS}
KERAS_3_ROWS = {row.id: row for table in (losses, metrics, optimizers) for row in table.KERAS_3_ROWS}

MODULES = (
    "losses",
    "metrics",
    "optimizers",
    "optimizers.legacy",
    "optimizers.schedules",
    "regularizers",
    "constraints",
)
_BASE_CLASSES = ("Loss", "Metric", "Optimizer", "LearningRateSchedule", "Regularizer", "Constraint")
LEFT_OUT = {
    **dict.fromkeys(_BASE_CLASSES, "It is a base class, which computes nothing."),
    **dict.fromkeys(("get", "serialize", "deserialize"), "It finds or describes an object, and computes nothing."),
    "OptimizerMap": "It is the argument of MultiOptimizer, whose row uses it.",
}
