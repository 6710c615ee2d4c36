"""The current v1 graph's own copy of a layer's lookup table."""

import tensorflow as tf

from harness.compat import keras_models
from harness.compat.functions import eagerly
from harness.compat.types import KerasModel
from harness.reference._unsupported import refuse


def copy_of_table(model: KerasModel, handle: tf.Tensor) -> tf.Tensor:
    """Return the handle of a copy of the model's table that has this handle."""
    for table in keras_models.lookup_tables(model):
        if table.resource_handle is handle:
            # Each lookup brings its own default.
            return tf.lookup.StaticHashTable(_initializer_for(table), tf.zeros([], table.value_dtype)).resource_handle
    return refuse(
        "A Keras model with a resource other than a variable or a layer's static table", "Move it to the input_fn."
    )


def _initializer_for(
    table: tf.lookup.StaticHashTable,
) -> tf.lookup.KeyValueTensorInitializer | tf.lookup.TextFileInitializer:
    """Return an initializer that reads the table's file, which becomes an export's asset, or else holds its pairs."""
    with eagerly():
        arguments = keras_models.vocabulary_file_arguments(table)
    if arguments and tf.io.gfile.exists(arguments["filename"]):
        return tf.lookup.TextFileInitializer(**arguments)
    with eagerly():
        keys, values = (tensor.numpy() for tensor in table.export())
    return tf.lookup.KeyValueTensorInitializer(keys, values, table.key_dtype, table.value_dtype)
