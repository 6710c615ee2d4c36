"""What a Keras file would have Keras run or import, beyond Keras's own layers."""

import re
from collections.abc import Iterator

from harness.findings import Finding, FindingKind
from harness.models.keras_files.layers import Config, StoredLayer, objects_in
from harness.models.keras_files.model import KerasFile

STORED_CODE = FindingKind(
    "stored_code", "{what} would run code that is stored in the file.", "If you trust it, pass --allow-code."
)

_LAYERS_OF_CODE = ("Lambda", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer")
# An op layer may name any function of TensorFlow's or of Keras's. Those of these modules only compute.
_FUNCTION_THAT_COMPUTES = re.compile(
    r"(compat\.v[12]\.)?((__operators__|math|nn|linalg|image|signal|strings|random|bitwise|sparse|ragged|dtypes)\.)?"
    r"(?!load_|py_func|numpy_function|write_file|read_file|print)\w+"
)
_MODULE_OF_KERAS = re.compile(
    r"builtins|tensorflow\.python\.(framework|ops)\.[\w.]+|(tf_)?keras"
    r"(\.(src\.)?(engine|models|layers|ops|activations|initializers|regularizers|constraints|losses|metrics|optimizers"
    r"|mixed_precision|dtype_policies|quantizers|feature_column|applications|random|_?legacy\.layers|backend\.\w+\.\w+)"
    r"(\.[\w.]+)?)?"
)


def stored_code(file: KerasFile) -> Iterator[Finding]:
    """Yield a finding for each place from which loading the file would run code."""
    for layer in file.model.walk():
        if _is_code(layer):
            yield STORED_CODE.at(what=f"The layer `{layer.name}` ({layer.class_name})", node=layer.name)
    if _has_lambda(file.compiled):
        yield STORED_CODE.at(what="Its loss or a metric")
    if file.has_pickled_weights:
        yield STORED_CODE.at(what="Unpickling its weights")


def foreign_objects(file: KerasFile) -> Iterator[tuple[str, str]]:
    """Yield the name and the module of each class or function for which Keras would import a module of another's."""
    for stored in objects_in(file.stored):
        module = stored.get("module")
        if isinstance(module, str) and not _MODULE_OF_KERAS.fullmatch(module):
            name = stored["config"] if stored["class_name"] == "function" else stored["class_name"]
            yield str(name), module


def _is_code(layer: StoredLayer) -> bool:
    if layer.class_name in _LAYERS_OF_CODE:
        return True
    if layer.class_name in ("TFOpLambda", "SlicingOpLambda"):
        return not _FUNCTION_THAT_COMPUTES.fullmatch(str(layer.config.get("function")))
    if layer.is_model:
        return False
    return _has_lambda(layer.config) and not any(map(_is_code, list(layer.walk())[1:]))


def _has_lambda(config: Config) -> bool:
    return any(
        stored["class_name"] in ("__lambda__", *_LAYERS_OF_CODE, "TFOpLambda", "SlicingOpLambda")
        for stored in objects_in(config)
    )
