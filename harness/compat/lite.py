"""The private parts of the LiteRT converter."""

import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema


def keep_tensor_lists(converter: tf.lite.TFLiteConverter) -> None:
    """Have a converter leave the lists of a loop to Select TF ops. It can lower only those of a fixed shape."""
    converter._experimental_lower_tensor_list_ops = False


def custom_ops(content: bytes) -> list[str]:
    """Return the names of the ops in a converted model that are not builtin."""
    model = schema.Model.GetRootAsModel(content, 0)
    names = {model.OperatorCodes(place).CustomCode() for place in range(model.OperatorCodesLength())}
    return sorted(name.decode() for name in names if name)
