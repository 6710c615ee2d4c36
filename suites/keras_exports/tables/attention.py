"""Attention, with the arguments of its constructor and of its call, and with masks."""

import numpy as np

from ..entry import connected, has_layer, label, numbers
from .inputs import ALL_PADDING, OTHER_PADDED, OTHER_STEPS, PADDED, STEPS

# The second query of the first row may attend to nothing.
_ALLOWED = np.array([[[1, 0, 1, 0], [0, 0, 0, 0], [1, 1, 1, 0], [0, 1, 1, 1]], np.eye(4)], bool)
_HEADS = {
    "MultiHeadAttention": {"num_heads": 2, "key_dim": 2},
    "GroupQueryAttention": {"head_dim": 2, "num_query_heads": 4, "num_key_value_heads": 2},
}
_SCORES = {"return_attention_scores": True}
_CAUSAL = {"use_causal_mask": True}


def _attention(name, arguments=None, call=None, inputs=(STEPS, OTHER_STEPS), on="", masked=False, added=False):
    """Return the entry of a layer that attends from the first of `inputs` to the others."""
    arguments, call = arguments or {}, call or {}

    def connect(keras, *sequences):
        if masked:
            sequences = [keras.layers.Masking()(sequence) for sequence in sequences]
        attend = getattr(keras.layers, name)(**_HEADS.get(name, {}), **arguments)
        if name in _HEADS:
            attended = attend(*sequences, **call)
        else:
            attended = attend(list(sequences), **call)
        if masked:
            return [attended, keras.layers.GlobalAveragePooling1D()(attended)]
        return attended

    variant = "-".join(filter(None, [label({**arguments, **call}), on])) or "default"
    is_added = added or name == "GroupQueryAttention"
    return connected(name, variant, list(inputs), connect, added=has_layer(name, *arguments) if is_added else None)


def _explicit_mask(keras, query, value, allowed):
    return keras.layers.MultiHeadAttention(2, 2)(query, value, attention_mask=allowed, **_SCORES)


ENTRIES = []
for name in ("Attention", "AdditiveAttention", *_HEADS):
    ENTRIES += [
        _attention(name),
        _attention(name, {"dropout": 0.5}),
        _attention(name, call=_SCORES),
        _attention(name, call=_CAUSAL),
        _attention(name, inputs=(STEPS, OTHER_STEPS, numbers(2, 4, 3, start=2)), on="key"),
        _attention(name, inputs=(PADDED, OTHER_PADDED), on="masked", masked=True),
        _attention(name, call=_CAUSAL, inputs=(PADDED, OTHER_PADDED), on="masked", masked=True),
        _attention(name, inputs=(STEPS, ALL_PADDING), on="all_masked", masked=True),
    ]

ENTRIES += [
    _attention("Attention", {"use_scale": True}),
    _attention("Attention", {"score_mode": "concat"}),
    _attention("Attention", {"score_mode": "concat", "use_scale": True}),
    _attention("AdditiveAttention", {"use_scale": False}),
    _attention("MultiHeadAttention", {"value_dim": 3, "use_bias": False}),
    _attention("MultiHeadAttention", {"output_shape": 2}),
    _attention("MultiHeadAttention", {"output_shape": (2, 2)}),
    _attention("MultiHeadAttention", inputs=[numbers(1, 2, 3, 2)] * 2, on="rank4"),
    _attention("MultiHeadAttention", {"attention_axes": 2}, inputs=[numbers(1, 2, 3, 2)] * 2),
    _attention("MultiHeadAttention", {"use_gate": True}, added=True),
    _attention("MultiHeadAttention", {"sliding_window": 2}, added=True),
    connected("MultiHeadAttention", "attention_mask", [STEPS, OTHER_STEPS, _ALLOWED], _explicit_mask),
]
