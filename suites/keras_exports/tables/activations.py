"""Activations, as names, as functions and as layers."""

from ..entry import connected, label, layer, variants_of
from .inputs import ROWS, STEPS, WIDE

_IN_BOTH = [
    "elu",
    "exponential",
    "gelu",
    "hard_sigmoid",
    "linear",
    "mish",
    "relu",
    "selu",
    "sigmoid",
    "softmax",
    "softplus",
    "softsign",
    "swish",
    "tanh",
    "leaky_relu",
    "log_softmax",
    "relu6",
    "silu",
]
_ADDED = [
    "celu",
    "hard_shrink",
    "hard_silu",
    "hard_swish",
    "hard_tanh",
    "log_sigmoid",
    "soft_shrink",
    "sparse_plus",
    "sparse_sigmoid",
    "sparsemax",
    "squareplus",
    "tanh_shrink",
]


def _has(name):
    return lambda keras: hasattr(keras.activations, name)


def _by_name(name, inputs=WIDE, variant="default", **facts):
    return connected(name, variant, [inputs], lambda keras, x: keras.layers.Activation(name)(x), **facts)


def _called(name, inputs=WIDE, added=None, **arguments):
    def connect(keras, x):
        return keras.layers.Activation(lambda value: getattr(keras.activations, name)(value, **arguments))(x)

    return connected(name, label(arguments), [inputs], connect, added=added, is_custom=True)


ENTRIES = [
    *[_by_name(name) for name in _IN_BOTH],
    *[_by_name(name, added=_has(name)) for name in _ADDED],
    _by_name("glu", ROWS, added=_has("glu")),
    _by_name("softmax", STEPS, "rank3"),
    _called("elu", alpha=0.5),
    _called("gelu", approximate=True),
    _called("relu", alpha=0.1),
    _called("relu", max_value=2.0, threshold=0.5),
    _called("softmax", STEPS, axis=1),
    _called("threshold", added=_has("threshold"), threshold=0.5, default_value=-1.0),
    connected("hard_sigmoid", "in_Dense", [ROWS], lambda keras, x: keras.layers.Dense(3, "hard_sigmoid")(x)),
    *layer("Activation", WIDE, activation="relu"),
    *layer("ELU", WIDE, {"alpha": 0.5}),
    *layer("LeakyReLU", WIDE, {"alpha": 0.1}),
    *variants_of("LeakyReLU", WIDE, {"negative_slope": 0.1}, added=True),
    *layer("PReLU", STEPS, {"shared_axes": [1]}),
    *layer(
        "ReLU",
        WIDE,
        {"max_value": 6.0},
        {"negative_slope": 0.1},
        {"threshold": 1.0},
        {"max_value": 2.0, "negative_slope": 0.1, "threshold": 0.5},
    ),
    *layer("Softmax", STEPS, {"axis": 1}, {"axis": [1, 2]}),
    *layer("ThresholdedReLU", WIDE),
]
