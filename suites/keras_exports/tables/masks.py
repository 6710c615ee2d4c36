"""Masks through the layers that take, pass on or merge them. An average over the steps shows which were masked."""

from ..entry import connected, label, numbers
from .core import MERGES
from .inputs import ALL_PADDING, IDS, OTHER_PADDED, OTHER_STEPS, PADDED, padded
from .recurrent import RECURRENT

_SQUARE = padded(numbers(1, 4, 4), [[1, 1, 0, 0]])  # Some layers of Keras 2 lay the mask along the last axis.
# With its default activation, a masked GRU or LSTM of Keras 2 takes over a second to trace its cuDNN twin.
_QUICK = {"units": 2, "activation": "relu"}


def _with_average(keras, steps):
    return [steps, keras.layers.GlobalAveragePooling1D()(steps)]


def _through(name, make=None, on="masked", inputs=PADDED, **arguments):
    """Return the entry of a layer between `Masking` and the average. `make(layers)` returns it, if it is nested."""

    def connect(keras, x):
        if make:
            tried = make(keras.layers)
        else:
            tried = getattr(keras.layers, name)(**arguments)
        return _with_average(keras, tried(keras.layers.Masking()(x)))

    return connected(name, "-".join(filter(None, [label(arguments), on])), [inputs], connect)


def _consumer(name, on="masked", inputs=PADDED, **arguments):
    def connect(keras, x):
        return getattr(keras.layers, name)(**arguments)(keras.layers.Masking()(x))

    return connected(name, "-".join(filter(None, [label(arguments), on])), [inputs], connect)


def _merges(name, **arguments):
    def both(keras, first, second):
        masked = [keras.layers.Masking()(first), keras.layers.Masking()(second)]
        return _with_average(keras, getattr(keras.layers, name)(**arguments)(masked))

    def one(keras, first, second):
        return _with_average(keras, getattr(keras.layers, name)(**arguments)([keras.layers.Masking()(first), second]))

    prefix = "".join(f"{key}={value}-" for key, value in arguments.items())
    return [
        connected(name, f"{prefix}both_masked", [PADDED, OTHER_PADDED], both),
        connected(name, f"{prefix}one_masked", [PADDED, OTHER_STEPS], one),
    ]


def _embedded(about, variant, then, **facts):
    def connect(keras, ids):
        return then(keras, keras.layers.Embedding(5, 3, mask_zero=True)(ids))

    return connected(about, variant, [IDS], connect, **facts)


def _nested(keras, x):
    inner = keras.Input((4, 3))
    return _with_average(keras, keras.Model(inner, keras.layers.Dense(2)(inner))(x))


def _stacked(keras, x):
    return keras.layers.SimpleRNN(2)(keras.layers.SimpleRNN(2, return_sequences=True)(x))


def _explicit_softmax_mask(keras, x, mask):
    return keras.layers.Softmax()(x, mask=mask)


ENTRIES = [
    *[entry for name in (*MERGES, "Concatenate") for entry in _merges(name)],
    _merges("Concatenate", axis=1)[0],  # With one mask, Keras 2 raises.
    *_merges("Dot", axes=2),
    *[
        _through(name)
        for name in [
            "ActivityRegularization",
            "BatchNormalization",
            "ELU",
            "Identity",
            "LayerNormalization",
            "LeakyReLU",
            "Masking",
            "PReLU",
            "ReLU",
            "UnitNormalization",
        ]
    ],
    _through("Activation", activation="tanh"),
    _through("Normalization", mean=0.5, variance=2.0),
    _through("Rescaling", scale=2.0, offset=1.0),
    _through("Dense", units=2),
    _through("EinsumDense", lambda layers: layers.EinsumDense("abc,cd->abd", (None, 2), bias_axes="d")),
    *[_through(name, rate=0.5) for name in ("Dropout", "AlphaDropout", "GaussianDropout", "SpatialDropout1D")],
    _through("GaussianNoise", stddev=0.5),
    _through("GroupNormalization", inputs=_SQUARE, groups=1),
    _through("Softmax", inputs=_SQUARE),
    _through("Conv1D", filters=2, kernel_size=1),
    _through("MaxPooling1D", pool_size=1),
    _through("Reshape", target_shape=(4, 3)),
    _through("Permute", dims=(1, 2)),
    _through("ZeroPadding1D"),
    _through("Cropping1D"),
    _through("UpSampling1D"),
    _through("SpectralNormalization", lambda layers: layers.SpectralNormalization(layers.Dense(2))),
    _through("TimeDistributed", lambda layers: layers.TimeDistributed(layers.Dense(2))),
    _through("Bidirectional", lambda layers: layers.Bidirectional(layers.SimpleRNN(2, return_sequences=True))),
    *[_through(name, **_QUICK, return_sequences=True) for name in RECURRENT],
    *[_consumer(name, **_QUICK, return_state=True, go_backwards=True) for name in RECURRENT],
    _through("LSTM", **_QUICK, return_sequences=True, zero_output_for_mask=True),
    _through("GRU", **_QUICK, return_sequences=True, unroll=True),
    _consumer("LSTM", "all_masked", ALL_PADDING, **_QUICK),
    _consumer("GlobalAveragePooling1D"),
    _consumer("GlobalAveragePooling1D", keepdims=True),
    _consumer("GlobalAveragePooling1D", "all_masked", ALL_PADDING),
    _consumer("GlobalMaxPooling1D"),
    _consumer("Flatten"),
    connected("Softmax", "mask", [PADDED, PADDED > 0], _explicit_softmax_mask),
    _embedded("Embedding", "masked", _with_average),
    _embedded("LSTM", "after_mask_zero", lambda keras, x: keras.layers.LSTM(2)(x)),
    _embedded("SimpleRNN", "stacked-masked", _stacked),
    _embedded("Model", "nested-masked", _nested),
    _embedded("Sequential", "masked", lambda keras, x: _with_average(keras, keras.Sequential([keras.layers.ELU()])(x))),
    _embedded("Model", "operator-masked", lambda keras, x: _with_average(keras, x * 2.0 + 1.0)),
    _embedded("Model", "sum_of_tensors-masked", lambda keras, x: _with_average(keras, x + x)),
    _embedded("Model", "slice-masked", lambda keras, x: _with_average(keras, x[:, :, :2])),
    _embedded(
        "Lambda",
        "masked",
        lambda keras, x: _with_average(keras, keras.layers.Lambda(lambda value: value + 1.0)(x)),
        is_custom=True,
    ),
]
