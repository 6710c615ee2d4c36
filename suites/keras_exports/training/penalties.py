"""Every regularizer and constraint."""

import numpy as np
import tensorflow as tf

from .batches import LOGITS
from .computation import row

KERNEL = np.sin(np.arange(36, dtype="float32")).reshape(3, 3, 2, 2)


def on_a_matrix(keras, make):
    return tf.convert_to_tensor(make()(tf.constant(LOGITS)))


def on_zeros(keras, make):
    return tf.convert_to_tensor(make()(tf.zeros((2, 2))))


def on_a_kernel(keras, make):
    return make()(tf.constant(KERNEL))


def with_each(*settings):
    def each_setting(keras, make):
        return [make(**setting)(tf.constant(LOGITS)) for setting in settings]

    return each_setting


# Each class, its other name, and the settings that change its arithmetic.
PENALTIES = [
    ("regularizers", "L1", "l1", [{"l1": 0.5}]),
    ("regularizers", "L2", "l2", [{"l2": 0.5}]),
    ("regularizers", "L1L2", "l1_l2", [{"l1": 0.5, "l2": 0.25}]),
    ("regularizers", "OrthogonalRegularizer", "orthogonal_regularizer", [{"factor": 0.5}, {"mode": "columns"}]),
    ("constraints", "MaxNorm", "max_norm", [{"max_value": 1.0, "axis": 1}, {"axis": [0, 1]}]),
    ("constraints", "MinMaxNorm", "min_max_norm", [{"min_value": 1.5, "max_value": 2.0, "rate": 0.5, "axis": 1}]),
    ("constraints", "NonNeg", "non_neg", []),
    ("constraints", "UnitNorm", "unit_norm", [{"axis": 1}]),
]


def _rows():
    for module, name, other_name, settings in PENALTIES:
        yield row(f"{module}.{name}", "default", [on_a_matrix, on_zeros, with_each(*settings)])
        yield row(f"{module}.{other_name}", "default", [on_a_matrix])
    yield row("regularizers.L1", "l", [on_a_matrix], l=0.5)
    yield row("regularizers.L2", "l", [on_a_matrix], l=0.5)
    yield row("constraints.RadialConstraint", "default", [on_a_kernel])
    yield row("constraints.radial_constraint", "default", [on_a_kernel])


ROWS = list(_rows())
