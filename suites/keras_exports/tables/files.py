"""Which models are stored in which kinds of file. The kinds are those of `layer_files.KINDS`."""

from ..models import MODELS

# One of each class, with default arguments.
_EACH_CLASS = [
    name
    for name, entry in MODELS.items()
    if entry.variant == "default" and entry.about[0].isupper() and not (entry.added or entry.is_custom)
]
_ARGUMENTS = [
    "Attention-score_mode=concat",
    "BatchNormalization-axis=1",
    "BatchNormalization-axis=1x2",
    "Bidirectional-GRU,merge_mode=concat",
    "Dense-mixed_float16",
    "Dense-slash_in_name",
    "Dense-sparse",
    "Embedding-input_length=4",
    "LayerNormalization-axis=1x2",
    "LeakyReLU-alpha=0.1",
    "Normalization-adapted",
    "Normalization-axis=None-adapted",
    "Normalization-invert=True",
    "Softmax-axis=1x2",
    "StringLookup-output_mode=tf_idf,idf_weights=0.5x1.0x2.0",
    "TimeDistributed-BatchNormalization",
    "TimeDistributed-Dense",
    "UnitNormalization-axis=1x2",
    "gelu-default",
    "hard_sigmoid-default",
    "hard_sigmoid-in_Dense",
    "leaky_relu-default",
    "swish-default",
]
_IN_COMPANY = [
    "Add-both_masked",
    "Add-one_masked",
    "CategoryEncoding-count_weights",
    "Embedding-masked",
    "Model-named_outputs",
    "Model-nested",
    "Model-operators",
    "Model-shared_layer",
    "Model-slice",
    "Model-two_heads",
    "Sequential-compiled",
    "Sequential-deferred",
    "Sequential-nested",
    "Sequential-on_a_base",
    "Softmax-mask",
]
_WITH_WEIGHTS = [
    "BatchNormalization-default",
    "Dense-default",
    "DepthwiseConv2D-default",
    "Embedding-default",
    "Model-nested",
    "MultiHeadAttention-default",
    "Sequential-default",
    "SimpleRNN-default",
]
_MORE_WITH_WEIGHTS = [
    "Bidirectional-backward_layer",
    "Layer-of_layers",
    "Model-subclassed",
    "SpectralNormalization-Dense",
]

WRITTEN_BY_2_15 = {
    "h5": _EACH_CLASS + _ARGUMENTS + _IN_COMPANY,
    # The class of a functional model stops each such file before its layers are read, so a few stand for all.
    "keras": ["Conv2D-default", "Dense-default", "Model-two_heads", "Sequential-default", "Sequential-input_shape"],
    "saved_model": ["Dense-default"],
    "weights_h5": _WITH_WEIGHTS + _MORE_WITH_WEIGHTS,
    "legacy_weights": _WITH_WEIGHTS + _MORE_WITH_WEIGHTS,
    "tf_weights": ["Dense-default"],
    "checkpoint": _WITH_WEIGHTS,
}

READ_BACK = {
    "keras": [
        "Add-one_masked",
        "Attention-default",
        "Bidirectional-backward_layer",
        "Conv2DTranspose-strides=2,output_padding=1",
        "Dense-lora_rank=2",
        "Dense-mixed_float16",
        "Discretization-num_bins=4-adapted",
        "Embedding-masked",
        "GroupQueryAttention-default",
        "Hashing-salt=7x9",
        "IntegerLookup-adapted",
        "Model-named_outputs",
        "Model-operators",
        "Model-shared_model",
        "MultiHeadAttention-attention_mask",
        "Normalization-adapted",
        "Normalization-invert=True",
        "Rescaling-scale=1.0x0.5x0.25",
        "Sequential-compiled",
        "Sequential-on_a_base",
        "Softmax-axis=1x2",
        "StringLookup-adapted",
        "StringLookup-output_mode=tf_idf-adapted",
        "TextVectorization-adapted",
        "TextVectorization-ngrams=2,max_tokens=8,output_mode=tf_idf-adapted",
    ],
    "h5": [
        "Attention-default",
        "Embedding-masked",
        "Lambda-arguments",
        "Model-nested",
        "Sequential-compiled",
        "Softmax-axis=1x2",
        "SpectralNormalization-Dense",
    ],
    "saved_model": ["Dense-default"],
    "weights_h5": ["Model-nested"],
    "legacy_weights": ["Dense-default"],
    "tf_weights": ["Dense-default"],
    "checkpoint": ["Model-nested"],
}

READ_BY_KERAS_2 = {
    "h5": ["Dense-default", "Sequential-default"],
    "keras": ["Dense-default", "Sequential-default"],
    "weights_h5": ["Dense-default", "Model-nested"],
    "checkpoint": ["Dense-default"],
}
