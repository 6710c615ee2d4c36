"""Nodes written straight into a meta graph's proto. Making each a TensorFlow op first is what makes an export slow."""

from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf


class Nodes:
    def __init__(self, meta_graph: Any) -> None:
        self._meta = meta_graph

    def add(self, name: str, op: str, inputs: Sequence[str] = (), **attributes: Any) -> str:
        """An attribute is a dtype, a list of them, a shape, a string, a TensorProto, or for `f` a function's name."""
        node = self._meta.graph_def.node.add(name=name, op=op, input=inputs)
        for key, value in attributes.items():
            if isinstance(value, tf.DType):
                node.attr[key].type = value.as_datatype_enum
            elif isinstance(value, list):
                node.attr[key].list.SetInParent()
                node.attr[key].list.type.extend(dtype.as_datatype_enum for dtype in value)
            elif isinstance(value, tf.TensorShape):
                node.attr[key].shape.CopyFrom(value.as_proto())
            elif key == "f":
                node.attr[key].func.name = value
            elif isinstance(value, str):
                node.attr[key].s = value.encode()
            else:
                node.attr[key].tensor.CopyFrom(value)
        return name

    def constant(self, name: str, value: Any, dtype: tf.DType = tf.string) -> str:
        return self.add(name, "Const", dtype=dtype, value=tf.make_tensor_proto(value, dtype))

    def saver(self, scope: str, variables: Mapping[str, tuple[str, tf.DType]], texts: Mapping[str, bytes]) -> None:
        """The ops that restore and save, and their SaverDef. By checkpoint key: each handle's node, and fixed texts."""
        dtypes = [*(dtype for _, dtype in variables.values()), *[tf.string] * len(texts)]
        prefix = self.add(f"{scope}/filename", "Placeholder", dtype=tf.string, shape=tf.TensorShape([]))
        arguments = [
            prefix,
            self.constant(f"{scope}/keys", [*variables, *texts]),
            self.constant(f"{scope}/slices", [""] * len(dtypes)),
        ]
        read = self.add(f"{scope}/read", "RestoreV2", arguments, dtypes=dtypes)
        assigned, values = [], []
        for place, (handle, dtype) in enumerate(variables.values()):
            assigned.append(
                "^" + self.add(f"{scope}/set_{place}", "AssignVariableOp", [handle, f"{read}:{place}"], dtype=dtype)
            )
            values.append(self.add(f"{scope}/get_{place}", "ReadVariableOp", [handle], dtype=dtype))
        values += [self.constant(f"{scope}/text_{place}", text) for place, text in enumerate(texts.values())]
        write = self.add(f"{scope}/write", "SaveV2", [*arguments, *values], dtypes=dtypes)
        saver = self._meta.saver_def
        saver.filename_tensor_name, saver.version = f"{prefix}:0", saver.V2
        saver.restore_op_name = self.add(f"{scope}/restore", "NoOp", assigned)
        saver.save_tensor_name = self.add(f"{scope}/save", "Identity", [prefix, f"^{write}"], T=tf.string) + ":0"
