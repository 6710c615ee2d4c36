"""Writing the call of a Keras file's model as a SavedModel, whose graph then stands for the model as it was saved."""

import dataclasses
from collections.abc import Sequence

import tensorflow as tf

from harness.compat.keras_models import lookup_tables
from harness.compat.types import KerasModel
from harness.models.keras_files.model import SIGNATURE
from harness.models.loaders import keras
from harness.models.worker.keras_messages import KerasTraced, TraceKeras
from harness.reference.serialization import save
from harness.walk import walk


def trace(order: TraceKeras, imports: Sequence[str]) -> tuple[keras.KerasLoader, KerasTraced]:
    """Return the model that was traced, and the reply."""
    # Keras 2 does not look for this class of its own when it loads a file.
    overlooked = {name: getattr(tf.keras.layers, name, None) for name in ["SpectralNormalization"]}
    with tf.keras.utils.custom_object_scope(overlooked):
        try:
            loader, reply = keras.load(order.load, imports), KerasTraced()
        except keras.KerasError as error:  # Often the loss is the user's own, and inference does not need it.
            loader = keras.load(dataclasses.replace(order.load, compiles=False), imports)
            reply = KerasTraced(compile_error=str(error))
    _restore_bin_boundaries(loader.model)

    function = tf.function(loader.answer).get_concrete_function(*loader.part_specs.values())
    # The root holds no Keras object, or a save would trace each layer's functions too.
    root = tf.Module()
    root.held = [*function.variables, *lookup_tables(loader.model)]
    save(root, order.folder, {SIGNATURE: function})
    return loader, reply


def _restore_bin_boundaries(model: KerasModel) -> None:
    """Keras 2 reads the summary of an adapted Discretization from a file, and does not work out its bins again."""
    for layer in walk([model], lambda layer: getattr(layer, "layers", ())):
        if isinstance(layer, tf.keras.layers.Discretization) and layer.weights and not len(layer.bin_boundaries):
            layer.finalize_state()
