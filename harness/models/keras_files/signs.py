"""How each cause that the sweeps know shows in the config of a Keras file.

An expectation of the sweeps names one of these functions as its `sign`. It says on which releases the cause applies,
whether it raises or is silent, why, and what to do. A sign only says whether a layer has it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from harness.models.keras_files.families import ATTENTION, LOOKUPS, OP_LAYERS, RECURRENT
from harness.models.keras_files.layers import StoredLayer, objects_in, references_in, untupled
from harness.models.keras_files.masks import MaskFlow
from harness.models.keras_files.model import FileFormat, KerasFile
from harness.models.savedmodel.specs import Layout


@dataclass(frozen=True)
class Site:
    """A layer, in its file."""

    layer: StoredLayer
    file: KerasFile
    masks: MaskFlow

    def is_a(self, *class_names: str) -> bool:
        return self.layer.class_name in class_names

    def __getitem__(self, argument: str) -> Any:
        """Return an argument of the layer, or None."""
        return untupled(self.layer.config.get(argument))

    def has(self, argument: str) -> bool:
        return argument in self.layer.config

    @property
    def is_the_model(self) -> bool:
        return self.layer.parent is None

    @property
    def is_in_h5(self) -> bool:
        return self.file.format is FileFormat.H5

    @property
    def is_masked(self) -> bool:
        return bool(self.masks.masked_inputs(self.layer))

    @property
    def decides_a_mask(self) -> bool:
        return self.masks.decides_a_mask(self.layer)

    def is_fed(self, layout: Layout | None = None, dtype: str = "") -> bool:
        """Return whether it takes an input of the model that has that layout or that dtype."""
        specs = [self.file.inputs[source.name] for source in self.layer.sources if source.name in self.file.inputs]
        return any(spec.layout is layout or (dtype and dtype in spec.dtype) for spec in specs)

    def is_called_with(self, keyword: str) -> bool:
        """Return whether a call gives that keyword, as True."""
        return any(each.get(keyword) is True for each in self.keywords)

    @property
    def keywords(self) -> list[dict[str, Any]]:
        """The keyword arguments of its calls, as Keras 2 stores them."""
        tensors = [tensor for call in self.layer.calls if isinstance(call, list) for tensor in call]
        return [
            tensor[-1] for tensor in tensors if isinstance(tensor, list) and tensor and isinstance(tensor[-1], dict)
        ]


@dataclass(frozen=True)
class Sign:
    """`shows` tests one layer of a file that one of the `writers` of Keras wrote.

    One that is not certain matters only for some inputs, which may never come.
    """

    shows: Callable[[Site], object]
    writers: tuple[int, ...]
    is_certain: bool


SIGNS: dict[str, Sign] = {}

_Test = Callable[[Site], object]


def _sign(writers: tuple[int, ...] = (2,), is_certain: bool = True) -> Callable[[_Test], _Test]:
    def register(shows: _Test) -> _Test:
        SIGNS[shows.__name__] = Sign(shows, writers, is_certain)
        return shows

    return register


# The form of the file.


@_sign()
def functional_model_in_a_zip(site: Site) -> object:
    return site.layer.is_functional and not site.is_in_h5


@_sign()
def input_shape_in_a_zip(site: Site) -> object:
    return site.has("batch_input_shape") and not site.is_a("InputLayer") and not site.is_in_h5


@_sign()
def zip_of_2_15(site: Site) -> object:
    return site.is_the_model and not site.is_in_h5 and site.file.version >= (2, 15) and site.file.weight_sizes


@_sign()
def h5_under_another_name(site: Site) -> object:
    return site.is_the_model and site.is_in_h5 and site.file.path.suffix not in (".h5", ".hdf5")


@_sign(writers=(3,))
def from_keras_3(site: Site) -> object:
    return site.is_the_model


@_sign(writers=(2, 3))
def short_name_of_a_loss(site: Site) -> object:
    return (
        site.is_the_model and site.is_in_h5 and site.file.compiled.get("loss") in ("mse", "mae", "mape", "msle", "kld")
    )


@_sign()
def lr_of_an_optimizer(site: Site) -> object:
    return site.is_the_model and "lr" in site.file.compiled.get("optimizer_config", {}).get("config", {})


@_sign(writers=(2, 3))
def python_lambda(site: Site) -> object:
    is_stored = site["function_type"] == "lambda" or any(
        stored["class_name"] == "__lambda__" for stored in objects_in(site["function"])
    )
    return site.is_a("Lambda") and is_stored


@_sign()
def nested_model(site: Site) -> object:
    """Keras 2 counts the nested model's own graph as its first call."""
    if not site.layer.is_functional:
        return False
    nested = {layer.name for layer in site.layer.children if layer.is_model}
    tensors = references_in([site["output_layers"], *(layer.calls for layer in site.layer.children)])
    return any(name in nested and call > 0 for name, call, _ in tensors)


@_sign()
def functional_model_in_a_sequential(site: Site) -> object:
    parent = site.layer.parent
    return (
        site.layer.is_functional
        and parent
        and parent.class_name == "Sequential"
        and parent.children[-1] is not site.layer
    )


@_sign()
def tensor_by_keyword(site: Site) -> object:
    return not site.is_a(*OP_LAYERS) and any(references_in(site.keywords))


@_sign()
def slash_in_a_name(site: Site) -> object:
    return "/" in site.layer.name and not site.is_a(*OP_LAYERS)


# Classes and arguments that are gone.


@_sign()
def op_layer(site: Site) -> object:
    return site.is_a(*OP_LAYERS)


@_sign()
def removed_layer(site: Site) -> object:
    return site.is_a("LocallyConnected1D", "LocallyConnected2D", "RandomHeight", "RandomWidth", "DenseFeatures")


@_sign()
def spectral_normalization(site: Site) -> object:
    return site.is_a("SpectralNormalization")


@_sign()
def thresholded_relu(site: Site) -> object:
    return site.is_a("ThresholdedReLU")


@_sign()
def time_major(site: Site) -> object:
    return site.is_a(*RECURRENT) and site.has("time_major")


@_sign()
def orthogonal_initializer(site: Site) -> object:
    initializers = [site[argument] for argument in site.layer.config if argument.endswith("_initializer")]
    return any(stored["class_name"] == "Orthogonal" for stored in objects_in(initializers))


@_sign()
def convolution_arguments(site: Site) -> object:
    name = site.layer.class_name
    is_special = name.startswith(("DepthwiseConv", "SeparableConv")) or (
        name.startswith("Conv") and "Transpose" in name
    )
    return is_special and (site.has("groups") or (name.startswith("Separable") and site.has("kernel_initializer")))


@_sign()
def attention_shapes(site: Site) -> object:
    return site.is_a("MultiHeadAttention") and site.has("query_shape")


@_sign()
def trainable_argument(site: Site) -> object:
    return site.is_a("Discretization", "SpatialDropout1D", "SpatialDropout2D", "SpatialDropout3D")


@_sign(writers=(2, 3))
def dot_score_mode(site: Site) -> object:
    return site.is_a("Attention") and site["score_mode"] == "dot" and site.is_in_h5


@_sign()
def mixed_precision_policy(site: Site) -> object:
    return any(stored["class_name"] == "Policy" for stored in objects_in(site["dtype"]))


@_sign()
def idf_weights(site: Site) -> object:
    return site.is_a(*LOOKUPS) and site["output_mode"] == "tf_idf"


@_sign()
def dropped_argument(site: Site) -> object:
    return site.is_a("BatchNormalization") and site["virtual_batch_size"]


@_sign()
def renorm(site: Site) -> object:
    return site.is_a("BatchNormalization") and site["renorm"]


@_sign()
def large_stddev(site: Site) -> object:
    return site.is_a("GaussianNoise") and isinstance(site["stddev"], int | float) and site["stddev"] > 1


@_sign()
def removed_interpolation(site: Site) -> object:
    return site["interpolation"] in ("gaussian", "mitchellcubic")


@_sign()
def area_interpolation(site: Site) -> object:
    return site["interpolation"] == "area"


@_sign()
def two_batch_axes(site: Site) -> object:
    specs = [site.file.inputs[source.name] for source in site.layer.sources if source.name in site.file.inputs]
    ranks = [len(spec.shape or ()) for spec in specs if not site.layer.is_wrapped]
    return site.is_a("Conv1D", "Conv2D", "Conv3D") and any(rank > int(site.layer.class_name[4]) + 2 for rank in ranks)


@_sign()
def ragged_input(site: Site) -> object:
    return site.is_a("InputLayer") and site["ragged"]


@_sign()
def ragged_into_a_layer(site: Site) -> object:
    return site.is_a("Dense", "TimeDistributed", *RECURRENT) and site.is_fed(Layout.RAGGED)


# Axes.


def _has_other_axes(site: Site) -> bool:
    is_several = isinstance(site["axis"], list) and len(site["axis"]) != 1
    return site.is_in_h5 and (is_several or (site.has("axis") and site["axis"] is None))


def _has_weights_along_axes(site: Site) -> bool:
    is_adapted = site.is_a("Normalization") and site["mean"] is None
    return is_adapted or site.is_a("BatchNormalization", "LayerNormalization")


@_sign(writers=(2, 3))
def axes_without_weights(site: Site) -> object:
    return _has_other_axes(site) and site.is_a("Softmax", "UnitNormalization")


@_sign(writers=(2, 3))
def axes_with_weights(site: Site) -> object:
    return _has_other_axes(site) and _has_weights_along_axes(site)


@_sign()
def axis_in_a_list(site: Site) -> object:
    return (
        site.is_a("BatchNormalization")
        and isinstance(site["axis"], list)
        and (site.layer.is_wrapped or not site.is_in_h5)
    )


@_sign(writers=(2, 3))
def adapted_normalization(site: Site) -> object:
    return site.is_a("Normalization") and site["mean"] is None and site.is_in_h5


@_sign()
def scalar_statistics(site: Site) -> object:
    return site.is_a("Normalization") and isinstance(site["mean"], int | float)


# Other values.


@_sign()
def hard_sigmoid(site: Site) -> object:
    return "hard_sigmoid" in (site["activation"], site["recurrent_activation"])


@_sign()
def encoded_as_integers(site: Site) -> object:
    is_an_output = site.layer in site.file.model.sources  # A later layer would cast it back.
    return site.is_a(*LOOKUPS) and site["output_mode"] in ("one_hot", "multi_hot", "count") and is_an_output


@_sign()
def sparse_integer_lookup(site: Site) -> object:
    return site.is_a("IntegerLookup") and site.is_fed(Layout.SPARSE)


@_sign()
def resized_integers(site: Site) -> object:
    return site.is_a("Resizing") and site.is_fed(dtype="int")


@_sign()
def random_crop(site: Site) -> object:
    return site.is_a("RandomCrop")


@_sign(is_certain=False)
def normalized_dot(site: Site) -> object:
    return site.is_a("Dot") and site["normalize"]


@_sign(is_certain=False)
def unit_normalization(site: Site) -> object:
    return site.is_a("UnitNormalization")


@_sign()
def float64_layer_normalization(site: Site) -> object:
    return site.is_a("LayerNormalization") and site["dtype"] == "float64"


@_sign()
def always_training(site: Site) -> object:
    return site.is_called_with("training") and site["trainable"] is not False


@_sign()
def attention_scores(site: Site) -> object:
    return site.is_a("AdditiveAttention", "Attention") and site.is_called_with("return_attention_scores")


@_sign()
def adapted_bins_in_a_zip(site: Site) -> object:
    return site.is_a("Discretization") and site["num_bins"] and not site.is_in_h5


# Masks.


@_sign()
def mask_from_a_list(site: Site) -> object:
    return len(site.layer.sources) > 1 and not site.layer.is_model and site.decides_a_mask


@_sign()
def masked_sum(site: Site) -> object:
    return site.is_a("Add", "Average", "Subtract") and site.decides_a_mask


@_sign()
def masked_product(site: Site) -> object:
    return site.is_a("Maximum", "Minimum", "Multiply") and site.is_masked


@_sign()
def masked_concatenation(site: Site) -> object:
    return site.is_a("Concatenate") and site.is_masked


@_sign()
def mask_of_a_concatenation(site: Site) -> object:
    return site.is_a("Concatenate") and site["axis"] != 1 and site.decides_a_mask


@_sign()
def mask_through_a_recurrent_layer(site: Site) -> object:
    return site.is_a(*RECURRENT, "TimeDistributed") and site.decides_a_mask


@_sign()
def mask_through_a_rescaling(site: Site) -> object:
    return site.is_a("Identity", "Rescaling") and site.decides_a_mask


@_sign()
def mask_through_a_normalization(site: Site) -> object:
    return site.is_a("Normalization") and site.decides_a_mask


@_sign()
def masked_group_normalization(site: Site) -> object:
    return site.is_a("GroupNormalization") and site.is_masked


@_sign()
def masked_attention(site: Site) -> object:
    return site.is_a("AdditiveAttention", "Attention") and site.is_masked


@_sign(is_certain=False)
def all_masked(site: Site) -> object:
    return site.is_a("Softmax", "MultiHeadAttention") and site.is_masked


@_sign()
def all_masked_under_a_causal_mask(site: Site) -> object:
    return site.is_a(*ATTENTION) and site.is_masked and site.is_called_with("use_causal_mask")
