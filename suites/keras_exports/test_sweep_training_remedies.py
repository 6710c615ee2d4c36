"""Proofs that the workarounds in expectations/keras_training.toml give Keras 2's results under Keras 3."""

import pytest
import tensorflow as tf

from harness.compat.keras import load_keras

from .training.remedies import REMEDIES
from .training.table import ROWS


@pytest.mark.parametrize("remedy", REMEDIES)
def test_remedy(remedy, assert_matches):
    keras = load_keras(3) or pytest.skip("this runtime has no Keras 3")
    row_id, compute = REMEDIES[remedy]
    expected = ROWS[row_id].run(load_keras(2))
    assert_matches(tf.nest.flatten(compute(keras)), tf.nest.flatten(expected), same_dtype=True)
