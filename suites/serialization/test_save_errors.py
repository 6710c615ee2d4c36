"""A handler that was written for TensorFlow's writer catches the same faults."""

import pickle

import pytest
import tensorflow as tf

from .modules import endpoint, holding, scaler


def stray_in_a_signature(save, path):
    stray = tf.Variable(1.0)
    save(tf.Module(), str(path), endpoint(lambda x: x * stray))


def stray_in_a_function(save, path):
    stray = tf.Variable(1.0)
    save(holding(scale=endpoint(lambda x: x * stray)), str(path), {})


def stray_in_a_gradient(save, path):
    stray = tf.Variable(1.0)
    same = tf.custom_gradient(lambda x: (x + 0, lambda gradient: gradient * stray))
    save(holding(same=endpoint(same)), str(path))


def inside_a_function(save, path):
    root = scaler()
    tf.function(lambda: save(root, str(path)), autograph=False)()


def folder_as_asset(save, path):
    path.with_name("notes").mkdir()
    save(holding(note=tf.saved_model.Asset(str(path.with_name("notes")))), str(path))


def onto_a_file(save, path):
    path.touch()
    save(scaler(), str(path))


def below_a_file(save, path):
    path.touch()
    save(scaler(), str(path / "1"))


# TensorFlow's type, and the one that the reference documents.
FAULTS = {
    stray_in_a_signature: (AssertionError, ValueError),
    stray_in_a_function: (KeyError, ValueError),
    stray_in_a_gradient: (KeyError, ValueError),
    inside_a_function: (AssertionError, NotImplementedError),
    folder_as_asset: (tf.errors.InvalidArgumentError, ValueError),
    onto_a_file: (tf.errors.FailedPreconditionError, ValueError),
    below_a_file: (tf.errors.FailedPreconditionError, tf.errors.OpError),
}


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.__name__)
def test_an_error_has_tensorflows_type(serialization, implementation, tmp_path, fault):
    tensorflows_type, documented_type = FAULTS[fault]
    with pytest.raises(tensorflows_type) as caught:
        fault(serialization.save, tmp_path / "model")
    if implementation == "reference":
        copy = pickle.loads(pickle.dumps(caught.value))  # As a process pool hands it back.
        assert (isinstance(copy, documented_type), str(copy)) == (True, str(caught.value))


def test_an_error_in_a_keras_models_call_keeps_its_type(serialization, implementation, keras, folder):
    class EagerOnly(keras.Model):
        def call(self, x):
            if self.has_run and not tf.executing_eagerly():
                raise TypeError("It runs only eagerly.")
            return x

    model = EagerOnly()
    model.has_run = False
    model(tf.ones([1, 1]))
    model.has_run = True
    with pytest.raises(TypeError) as caught:
        serialization.save(model, folder)
    assert isinstance(caught.value, ValueError) or implementation != "reference"
