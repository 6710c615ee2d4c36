"""Recurrent layers, their cells and their wrappers."""

import tensorflow as tf

from ..entry import Entry, connected, label, layer, numbers, variants_of
from .inputs import RAGGED_STEPS, STEPS

RECURRENT = ("SimpleRNN", "GRU", "LSTM")
_ALL_OUTPUTS = {"return_sequences": True, "return_state": True}
_STATE = numbers(2, 2, start=3)


def _cell(name, **arguments):
    def connect(keras, x):
        return keras.layers.RNN(getattr(keras.layers, name)(2), **arguments)(x)

    return connected(name, label(arguments) or "default", [STEPS], connect)


def _bidirectional(name, merge_mode="concat", **arguments):
    def connect(keras, x):
        return keras.layers.Bidirectional(getattr(keras.layers, name)(2, **arguments), merge_mode=merge_mode)(x)

    return connected("Bidirectional", f"{name},{label(dict(merge_mode=merge_mode, **arguments))}", [STEPS], connect)


def _own_backward_layer(keras, x):
    backward = keras.layers.SimpleRNN(3, go_backwards=True)
    return keras.layers.Bidirectional(keras.layers.SimpleRNN(2), backward_layer=backward)(x)


def _stacked(keras, x):
    cells = keras.layers.StackedRNNCells([keras.layers.GRUCell(3), keras.layers.LSTMCell(2)])
    return keras.layers.RNN(cells, return_state=True)(x)


def _list_of_cells(keras, x):
    return keras.layers.RNN([keras.layers.SimpleRNNCell(3), keras.layers.SimpleRNNCell(2)])(x)


def _encoder_and_decoder(keras, source, target):
    _, *state = keras.layers.LSTM(2, return_state=True)(source)
    return keras.layers.LSTM(2, return_sequences=True)(target, initial_state=state)


def _stateful(name):
    def source(keras):
        x = keras.Input(STEPS.shape[1:], batch_size=len(STEPS), name="x0")
        return keras.Model(x, getattr(keras.layers, name)(2, stateful=True)(x))

    return Entry(name, "stateful=True", source, [STEPS])


def _abstract_cell(keras, x):
    class RunningSum(keras.layers.AbstractRNNCell):
        state_size = 3

        def call(self, inputs, states):
            total = tf.add(inputs, states[0])
            return total, [total]

    return keras.layers.RNN(RunningSum())(x)


def _distributed(variant, inputs, make):
    return connected(
        "TimeDistributed", variant, [inputs], lambda keras, x: keras.layers.TimeDistributed(make(keras.layers))(x)
    )


ENTRIES = []
for name in RECURRENT:
    ENTRIES += [
        *layer(
            name,
            STEPS,
            _ALL_OUTPUTS,
            {"go_backwards": True, "return_sequences": True},
            {"activation": "relu", "use_bias": False},
            {"unroll": True},
            {"dropout": 0.5, "recurrent_dropout": 0.5},
            {"time_major": True},
            units=2,
        ),
        *variants_of(name, RAGGED_STEPS, {}, on="ragged", units=2),
        _stateful(name),
        _cell(f"{name}Cell"),
    ]
for rank, frames in {1: numbers(1, 3, 4, 2), 2: numbers(1, 3, 3, 3, 2), 3: numbers(1, 2, 3, 2, 2, 1)}.items():
    ENTRIES += layer(f"ConvLSTM{rank}D", frames, {"recurrent_activation": "sigmoid"}, filters=2, kernel_size=2)

ENTRIES += [
    *variants_of("GRU", STEPS, {"reset_after": False}, units=2),
    *variants_of("GRU", STEPS, {"recurrent_activation": "hard_sigmoid"}, {"implementation": 1}, units=2),
    *variants_of("LSTM", STEPS, {"recurrent_activation": "hard_sigmoid"}, {"implementation": 1}, units=2),
    *variants_of(
        "ConvLSTM2D",
        numbers(1, 3, 3, 3, 2),
        dict(padding="same", **_ALL_OUTPUTS),
        {"strides": 2, "go_backwards": True},
        {"dilation_rate": 2},
        {"recurrent_activation": "hard_sigmoid"},
        filters=2,
        kernel_size=2,
        recurrent_activation="sigmoid",
    ),
    connected("GRU", "initial_state", [STEPS, _STATE], lambda keras, x, h: keras.layers.GRU(2)(x, initial_state=h)),
    connected("GRU", "state_among_inputs", [STEPS, _STATE], lambda keras, x, h: keras.layers.GRU(2)([x, h])),
    connected("LSTM", "encoder_and_decoder", [STEPS, STEPS], _encoder_and_decoder),
    connected("RNN", "list_of_cells", [STEPS], _list_of_cells),
    connected("StackedRNNCells", "default", [STEPS], _stacked),
    connected("AbstractRNNCell", "default", [STEPS], _abstract_cell, is_custom=True),
    *[_bidirectional("SimpleRNN", mode, return_sequences=True) for mode in ("concat", "sum", "mul", "ave", None)],
    _bidirectional("SimpleRNN", go_backwards=True, return_sequences=True),
    _bidirectional("LSTM", return_state=True),
    _bidirectional("GRU"),
    connected("Bidirectional", "backward_layer", [STEPS], _own_backward_layer),
    _distributed("Dense", STEPS, lambda layers: layers.Dense(2)),
    _distributed("Conv1D", numbers(1, 2, 4, 2), lambda layers: layers.Conv1D(2, 2)),
    _distributed("BatchNormalization", STEPS, lambda layers: layers.BatchNormalization()),
    _distributed("ragged", RAGGED_STEPS, lambda layers: layers.Dense(2)),
]
