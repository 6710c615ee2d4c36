"""How to call a Keras 3 layer so that it gives the answers of Keras 2, for each class where a plain call does not."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from harness.compat.types import Nest
from harness.findings import FindingKind
from harness.models.keras_files.families import MERGES, RECURRENT
from harness.models.repair.keras.blueprint import Layer
from harness.models.repair.keras.layers import HARD_SIGMOID_FACTOR
from harness.models.repair.keras.masks import Masked, Symbolic, all_kept, without_mask

ops = tf.keras.ops

FORM_CHANGED = FindingKind("form_changed", "`{node}` has ops around it, which keep {what} as in Keras 2.")
CROP_REPLACED = FindingKind(
    "crop_replaced",
    "`{node}` is now a Resizing, which does what Keras 2's RandomCrop did for inference. It no longer crops at random.",
    "Before you train it, crop in the input pipeline.",
    is_warning=True,
)

_LARGE = 1e9  # What Keras 2 takes from a masked score.
_SMALLEST_SQUARED_NORM = 1e-12


@dataclass
class Use:
    """One call that is being made. `args` and `kwargs` hold `Masked` tensors.

    A form that does more than call the layer says in `keeps` what that is for.
    """

    old: Layer
    layer: Any
    args: tuple[Nest, ...]
    kwargs: dict[str, Nest]
    keeps: str = ""

    @property
    def inputs(self) -> list[Masked]:
        """The tensors of the first argument."""
        first = self.args[0] if self.args else next(iter(self.kwargs.values()))
        return [each for each in tf.nest.flatten(first) if isinstance(each, Masked)]

    def call(self, *args: Nest, **kwargs: Nest) -> Nest:
        """Call the layer with these in the place of its first arguments, and of the same keywords."""
        all_args = tensors_in([*args, *self.args[len(args) :]])
        return self.layer(*all_args, **{**tensors_in(self.kwargs), **kwargs})

    def old_mask(self) -> dict[str, Nest]:
        """Return the keyword that hands over the old mask, if the layer uses one and Keras 3 would not pass it."""
        if not self.old.takes_mask or self.kwargs.get("mask") is not None:
            return {}
        if not any(each.is_mask_apart for each in self.inputs):
            return {}
        self.keeps = "its mask"
        masks = [each.mask for each in self.inputs]
        return {"mask": masks[0] if len(masks) == 1 else masks}


def tensors_in(value: Nest) -> Nest:
    """Return a nest with the tensor in the place of each `Masked`."""
    return tf.nest.map_structure(lambda each: each.tensor if isinstance(each, Masked) else each, value)


def call_in_old_form(use: Use) -> Nest:
    """Return the outputs of a call."""
    if use.old.is_custom:
        return _plain(use)
    return _FORMS.get(use.old.class_name, _plain)(use)


def _plain(use: Use) -> Nest:
    return use.call(**use.old_mask())


def _activation(use: Use) -> Nest:
    if use.old.config["activation"] != "hard_sigmoid":
        return use.call()
    use.keeps = "the slope of `hard_sigmoid`"
    return use.call(use.inputs[0].tensor * HARD_SIGMOID_FACTOR)


def _merge(use: Use) -> Nest:
    """Keras 3 would leave out masked values, and work out another mask."""
    if any(each.mask is not None for each in use.inputs):
        use.keeps = "its mask"
    return use.call([without_mask(each.tensor) for each in use.inputs])


def _dot(use: Use) -> Nest:
    if not use.old.config["normalize"]:
        return use.call()
    use.keeps = "the norm of a very short vector"
    axes = use.old.config["axes"]
    axes = [axes, axes] if isinstance(axes, int) else axes
    return use.call([l2_normalize(each.tensor, axis) for each, axis in zip(use.inputs, axes, strict=True)])


def _unit_normalization(use: Use) -> Nest:
    use.keeps = "the norm of a very short vector"
    return l2_normalize(use.inputs[0].tensor, use.old.config["axis"])


def l2_normalize(x: Symbolic, axis: int | list[int] | None = None, epsilon: float = _SMALLEST_SQUARED_NORM) -> Symbolic:
    """Return what TensorFlow's function of that name does."""
    return x * ops.rsqrt(ops.maximum(ops.sum(ops.square(x), axis, keepdims=True), epsilon))


def _recurrent(use: Use) -> Nest:
    steps, *states = use.inputs
    keywords = {"initial_state": tensors_in(states)} if states else {}
    if steps.is_mask_apart and use.kwargs.get("mask") is None:
        use.keeps, keywords["mask"] = "its mask", steps.mask
    if not use.old.config.get("time_major"):
        return use.call(steps.tensor, **keywords)
    use.keeps = "the steps on the first axis"
    outputs = tf.nest.flatten(use.call(ops.swapaxes(steps.tensor, 0, 1), **keywords))
    if use.old.config["return_sequences"]:
        outputs[0] = ops.swapaxes(outputs[0], 0, 1)
    return outputs


def _time_distributed(use: Use) -> Nest:
    wrapped = use.old.parts["layer"]
    if isinstance(wrapped, Layer) and not wrapped.takes_mask and wrapped.graph is None:
        return use.call()
    return _plain(use)


def _softmax(use: Use) -> Nest:
    """Keras 3 gives a masked position no weight, even where all are masked."""
    (scores,) = use.inputs
    given = [*use.args[1:], use.kwargs.get("mask")][0]
    mask = scores.mask if given is None else given.tensor
    if mask is None:
        return use.call()
    use.keeps = "a row that is all masked"
    large = tf.float16.max if scores.tensor.dtype == "float16" else _LARGE
    return use.layer(scores.tensor - large * (1.0 - ops.cast(mask, scores.tensor.dtype)))


def _attention(use: Use) -> Nest:
    query, value, *_ = use.inputs
    query_mask, value_mask = tensors_in(use.kwargs.get("mask")) or (query.mask, value.mask)
    if query_mask is None and value_mask is None:
        return use.call()
    use.keeps = "its masks, and a query that may attend to nothing,"
    masks = [
        all_kept(each.tensor) if mask is None else mask for each, mask in ((query, query_mask), (value, value_mask))
    ]
    outputs = use.call([without_mask(each.tensor) for each in use.inputs], mask=masks)
    allowed = _allowed(all_kept(query.tensor), masks[1], use.kwargs.get("use_causal_mask", False))
    evenly = ops.mean(value.tensor, axis=1, keepdims=True) * ops.cast(masks[0][..., None], value.tensor.dtype)
    return _even_where_nothing_is_allowed(outputs, allowed, evenly)


def _multi_head_attention(use: Use) -> Nest:
    named = {**dict(zip(("query", "value", "key", "attention_mask"), use.args, strict=False)), **use.kwargs}
    query, value = named.pop("query"), named.pop("value")
    key, given = named.pop("key", None) or value, named.pop("attention_mask", None)
    if given is None and all(each.mask is None for each in (query, value, key)):
        return use.call()
    use.keeps = "its masks, and a query that may attend to nothing,"
    query_mask, value_mask, key_mask = (all_kept(x.tensor) if x.mask is None else x.mask for x in (query, value, key))
    allowed = _allowed(query_mask, ops.logical_and(value_mask, key_mask), named.pop("use_causal_mask", False))
    if given is not None:
        given = ops.cast(tensors_in(given), "bool")
        if len(given.shape) == len(allowed.shape) + 1 and given.shape[1] == 1:  # The same for each head.
            given = ops.squeeze(given, 1)
        allowed = ops.logical_and(allowed, given)
    query, value, key = (without_mask(each.tensor) for each in (query, value, key))
    outputs = use.layer(query, value, key, attention_mask=allowed, **named)
    # Its projections are linear, so to attend to the mean of the values is to attend to each alike.
    means = [ops.mean(each, axis=1, keepdims=True) for each in (value, key)]
    return _even_where_nothing_is_allowed(outputs, allowed, use.layer(query, *means))


def _allowed(query_mask: Symbolic, value_mask: Symbolic, is_causal: bool) -> Symbolic:
    """Return, for each query, which values it may attend to."""
    allowed = ops.logical_and(query_mask[:, :, None], value_mask[:, None, :])
    return ops.cast(ops.tril(ops.cast(allowed, "int32")), "bool") if is_causal else allowed


def _even_where_nothing_is_allowed(outputs: Nest, allowed: Symbolic, evenly: Symbolic) -> Nest:
    """In Keras 2, a query that may attend to nothing attends to everything alike. In Keras 3 it gets zeros."""
    attended, *scores = tf.nest.flatten(outputs)
    has_any = ops.any(allowed, axis=-1, keepdims=True)
    outputs = [ops.where(has_any, attended, evenly)]
    for weights in scores:
        alike = ops.softmax(ops.zeros_like(weights))
        outputs.append(ops.where(has_any[:, None] if len(weights.shape) == 4 else has_any, weights, alike))
    return outputs


def _resizing(use: Use) -> Nest:
    """Keras 3 would round the result back to the dtype of an integer image."""
    (image,) = use.inputs
    if "float" in image.tensor.dtype:
        return use.call()
    use.keeps = "its result a float"
    return use.call(ops.cast(image.tensor, use.layer.compute_dtype))


def _encoding(use: Use) -> Nest:
    """Keras 3 gives other dtypes, and does not always declare the one that it gives."""
    encoded = use.call()
    if use.old.config["output_mode"] == "int":
        return encoded
    use.keeps = "its dtype"
    return ops.cast(encoded, "float32")


def _separable_convolution(use: Use) -> Nest:
    config = use.old.config
    if config["padding"] != "causal":
        return use.call()
    use.keeps = "its causal padding"
    steps = (config["dilation_rate"][0] * (config["kernel_size"][0] - 1), 0)
    widths = [(0, 0), steps, (0, 0)] if config["data_format"] == "channels_last" else [(0, 0), (0, 0), steps]
    return use.call(ops.pad(use.inputs[0].tensor, widths))


def _gaussian_noise(use: Use) -> Nest:
    stddev = use.old.config["stddev"]
    if stddev <= 1:
        return use.call()
    use.keeps = "a `stddev` above 1"
    return use.call(use.inputs[0].tensor / stddev) * stddev


_FORMS: dict[str, Callable[[Use], Nest]] = {
    **dict.fromkeys(MERGES, _merge),
    **dict.fromkeys(RECURRENT, _recurrent),
    **dict.fromkeys(["Attention", "AdditiveAttention"], _attention),
    **dict.fromkeys(["IntegerLookup", "StringLookup", "TextVectorization"], _encoding),
    **dict.fromkeys(["RandomCrop", "Resizing"], _resizing),
    "Activation": _activation,
    "Dot": _dot,
    "GaussianNoise": _gaussian_noise,
    "MultiHeadAttention": _multi_head_attention,
    "SeparableConv1D": _separable_convolution,
    "Softmax": _softmax,
    "TimeDistributed": _time_distributed,
    "UnitNormalization": _unit_normalization,
}
