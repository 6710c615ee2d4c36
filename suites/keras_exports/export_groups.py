"""Which models take which way out of Keras. The models of a group, a tuple of names, share one export."""

import re

from .models import MODELS

_GROUP_SIZE = 16
_IN_COMPANY = (
    "Add-one_masked",
    "Embedding-masked",
    "MultiHeadAttention-masked",
    "Model-nested",
    "Model-shared_layer",
    "Model-two_heads",
    "Model-subclassed",
    "Model-operators",
    "Dense-mixed_float16",
    "Dense-mixed_bfloat16",
    "Layer-tf_variable",
    "Normalization-adapted",
    "TextVectorization-adapted",
    "BatchNormalization-frozen-training=True",
)


def _one_of_each_class():
    """Return the default model of each class and activation, or else its first one."""
    chosen = {}
    for name, entry in MODELS.items():
        if entry.is_dense and (entry.about not in chosen or entry.variant == "default"):
            chosen[entry.about] = name
    return chosen.values()


def _in_groups(names):
    names = list(dict.fromkeys(names))
    return [tuple(names[start : start + _GROUP_SIZE]) for start in range(0, len(names), _GROUP_SIZE)]


def _is_left_out(name):
    """These take the longest to export, and add the least.

    Keras 3's new augmentations pass their input on at inference, yet every export traces them in training too. The
    recurrent ones run the same code as a layer that is swept.
    """
    about = MODELS[name].about
    if MODELS[name].added and re.search("^Rand|Mix|Mosaic|Solarization", about):
        return True
    return about in ("ConvLSTM1D", "ConvLSTM3D", "RNN", "SimpleRNNCell", "GRUCell", "LSTMCell", "AbstractRNNCell")


def _is_recurrent(name):
    return re.search("RNN|GRU|LSTM|Bidirectional", MODELS[name].about) is not None


_SWEPT = [name for name in (*_one_of_each_class(), *_IN_COMPANY) if not _is_left_out(name)]
RECURRENT = _in_groups(name for name in _SWEPT if _is_recurrent(name))
OTHER_CLASSES = _in_groups(name for name in _SWEPT if not _is_recurrent(name))

# One model of each family, for the ways that take longer.
CONVERTIBLE = [
    (
        "Conv2D-default",
        "Conv1DTranspose-default",
        "SeparableConv2D-default",
        "AveragePooling2D-default",
        "BatchNormalization-default",
        "LayerNormalization-default",
        "Attention-default",
        "Embedding-masked",
        "Add-one_masked",
        "PReLU-default",
        "hard_sigmoid-default",
        "UpSampling2D-default",
        "Resizing-default",
        "Dropout-default",
        "Model-two_heads",
    )
]
FAMILIES = [
    (
        "Conv2D-default",
        "BatchNormalization-default",
        "Embedding-masked",
        "Add-one_masked",
        "Dropout-default",
        "StringLookup-default",
        "Model-two_heads",
        "Model-subclassed",
    )
]

COMPOSITE = (
    "Embedding-ragged",
    "Dense-sparse",
    "StringLookup-output_mode=multi_hot,sparse=True",
    "TextVectorization-ragged=True",
)
SIGNATURES = (
    "Dense-default",
    "Embedding-default",
    "Sequential-input_shape",
    "Sequential-deferred",
    "Model-two_heads",
    "Model-named_outputs",
    "Model-subclassed",
)
