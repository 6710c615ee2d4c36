import numpy as np
import pytest
import tensorflow as tf
from gated import Gate


@pytest.mark.parametrize(("activation", "expected"), [("sigmoid", 7.310586), ("hard_sigmoid", 7.0)])
def test_the_gate_scales_the_value(activation, expected):
    np.testing.assert_allclose(Gate(activation)(tf.constant([[10.0, 1.0]])), [[expected]], rtol=1e-6)


def test_a_saved_model_keeps_the_activation(tmp_path):
    tf.keras.Sequential([tf.keras.Input([2]), Gate("relu")]).save(tmp_path / "model.keras")
    loaded = tf.keras.models.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(loaded(tf.constant([[10.0, 3.0]])), [[30.0]])
