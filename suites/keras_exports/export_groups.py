"""Which models take which way out of Keras. The models of a group, a tuple of names, share one export."""

from .models import MODELS
from .tables.inputs import IMAGE

_GROUP_SIZE = 16
# On some release these cannot be exported. In a group, each would have the others exported one by one.
_ALONE = ()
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
    together = [name for name in dict.fromkeys(names) if name not in _ALONE]
    groups = [tuple(together[start : start + _GROUP_SIZE]) for start in range(0, len(together), _GROUP_SIZE)]
    return groups + [(name,) for name in dict.fromkeys(names) if name in _ALONE]


# model.export traces these with their augmentation on, as it does Keras 2's, and for some that takes a minute.
_NEW_IMAGE_LAYERS = [name for name in _one_of_each_class() if MODELS[name].added and MODELS[name].inputs[0] is IMAGE]
NEW_IMAGE_LAYERS = _in_groups(_NEW_IMAGE_LAYERS)
EACH_CLASS = _in_groups([name for name in (*_one_of_each_class(), *_IN_COMPANY) if name not in _NEW_IMAGE_LAYERS])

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
FAMILIES = [*CONVERTIBLE, ("SimpleRNN-default", "StringLookup-default", "Discretization-default", "Model-subclassed")]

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
