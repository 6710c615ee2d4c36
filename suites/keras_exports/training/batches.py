"""Labels and predictions for four samples. Each batch is a pair of them."""

import numpy as np
import tensorflow as tf

CLASS_IDS = np.int32([0, 2, 1, 2])
ONE_HOT = np.eye(3, dtype="float32")[CLASS_IDS]
MULTI_HOT = np.float32([[1, 0, 1], [0, 0, 1], [0, 1, 0], [1, 1, 0]])
PROBABILITIES = np.float32([[0.625, 0.25, 0.125], [0.125, 0.5625, 0.3125], [0.0625, 0.75, 0.1875], [0.44, 0.2, 0.36]])
LOGITS = np.float32([[2, -1, 0.25], [-0.5, 1.5, 0.75], [-3, 2.5, 1], [0.375, -0.25, 0.125]])
AMOUNTS = np.float32([[1, 2, 0.5], [4, 1.5, 0.25], [3, 0.75, 2], [0.125, 5, 1]])
CERTAIN = np.float32([[0, 1, 0], [0, 0, 1], [1, 0, 0], [0.5, 0, 0.5]])
WEIGHTS = np.float32([0.5, 2, 0, 1.25])
MASK = np.array([[True, False], [True, True]])

REGRESSION = AMOUNTS, 3 * PROBABILITIES
BINARY = MULTI_HOT, PROBABILITIES
CATEGORICAL = ONE_HOT, PROBABILITIES
SPARSE = CLASS_IDS, PROBABILITIES
SCORES = MULTI_HOT, LOGITS
PREDICTED_IDS = CLASS_IDS, np.int32([0, 1, 1, 2])


def tensors(batch):
    return [tf.constant(part) for part in batch]


def in_steps(batch):
    """Return the batch as two samples of two steps."""
    return [tf.reshape(part, (2, 2, *part.shape[1:])) for part in batch]


def with_mask(batch):
    """Return the batch in steps, one of which is masked."""
    labels, predictions = in_steps(batch)
    predictions._keras_mask = tf.constant(MASK)
    return labels, predictions


def first_column(batch):
    return [part[:, 0] for part in batch]
