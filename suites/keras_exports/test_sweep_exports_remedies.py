"""Proofs that the workarounds in expectations/keras_exports.toml give Keras 2's results under Keras 3."""

import functools

import numpy as np
import pytest
import tensorflow as tf

from harness.compat.keras import load_keras

from ..loaders import signatures_of
from . import reloading
from .models import MODELS
from .reloading import as_layer, only
from .tables.inputs import IDS, PADDED, ROWS


@pytest.fixture
def keras_3():
    return load_keras(3) or pytest.skip("this runtime has no Keras 3")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return reloading.SavedByKeras2(functools.partial(tmp_path_factory.mktemp, "saved")).folder


def output_by_its_name(keras, saved):
    return as_layer(keras, saved(reloading.dense, ROWS))(tf.constant(ROWS))["y"]


def mask_by_hand(keras, saved):
    steps = only(as_layer(keras, saved(reloading.embedded, IDS))(tf.constant(IDS)))
    return keras.layers.GlobalAveragePooling1D()(steps, mask=tf.constant(IDS != 0))


def cast_the_input(keras, saved):
    return only(as_layer(keras, saved(reloading.embedded, IDS))(tf.cast(np.int32(IDS), tf.int64)))


def penalties_of_the_saved_model(keras, saved):
    loaded = tf.saved_model.load(saved(reloading.dense, ROWS))
    return [penalty() for penalty in loaded.regularization_losses]


def call_the_saved_model(keras, saved):
    return tf.saved_model.load(saved(reloading.normalized, ROWS))(tf.constant(ROWS), training=True)


def rebuild_the_layer(keras, saved):
    layer = reloading.averaged(keras.layers, "y")
    return layer(keras.layers.Masking()(tf.constant(PADDED)))


# Each remedy, and the use of a loaded model whose result it restores.
REMEDIES = {
    output_by_its_name: reloading.structure_of_the_output,
    mask_by_hand: reloading.mask_out,
    cast_the_input: reloading.input_of_another_dtype,
    penalties_of_the_saved_model: reloading.regularizer,
    call_the_saved_model: reloading.training,
    rebuild_the_layer: reloading.mask_in,
}


@pytest.mark.parametrize("remedy", REMEDIES, ids=lambda remedy: remedy.__name__)
def test_remedy(keras_3, remedy, saved, assert_matches):
    assert_matches(remedy(keras_3, saved), REMEDIES[remedy](load_keras(2), saved), same_dtype=True)


def test_an_archive_has_the_names_and_dtypes_that_it_is_given(keras_3, tmp_path, assert_matches):
    model = MODELS["Embedding-default"].build(keras_3)
    archive = keras_3.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", lambda ids: {"steps": model(ids)}, [tf.TensorSpec((None, 4), tf.int64, "ids")])
    archive.write_out(str(tmp_path))
    signature = signatures_of(tmp_path)["serving_default"]
    assert_matches([signature["inputs"], list(signature["outputs"])], [{"ids": "int64 (None, 4)"}, ["steps"]])


def test_an_archive_takes_the_parts_of_a_sparse_input(keras, tmp_path, assert_matches):
    entry = MODELS["Dense-sparse"]
    model, (rows,) = entry.build(keras), entry.tensors()
    width = rows.shape[1]

    def serve(indices, values, count):
        return model(tf.sparse.reshape(tf.SparseTensor(indices, values, tf.stack([count, width])), [-1, width]))

    archive = keras.export.ExportArchive()
    archive.track(model)
    parts = [tf.TensorSpec([None, 2], tf.int64), tf.TensorSpec([None], rows.dtype), tf.TensorSpec([], tf.int64)]
    archive.add_endpoint("serve", serve, parts)
    archive.write_out(str(tmp_path))
    loaded = tf.saved_model.load(tmp_path)
    assert_matches(loaded.serve(rows.indices, rows.values, rows.dense_shape[0]), entry.call(model))
