"""Nodes written straight into a meta graph's proto. Making each a TensorFlow op first is what makes an export slow."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import tensorflow as tf

from harness.compat.types import Proto, TensorLike

Attribute: TypeAlias = tf.DType | list[tf.DType] | tf.TensorShape | str | Proto
"""The value of a node's attribute. A proto is a TensorProto, and the string under `f` names a function."""


class Nodes:
    """A writer of nodes into one MetaGraphDef."""

    def __init__(self, meta_graph: Proto) -> None:
        self._meta_graph = meta_graph

    def add(self, name: str, op: str, inputs: Sequence[str] = (), **attributes: Attribute) -> str:
        """Add a node, and return its name."""
        node = self._meta_graph.graph_def.node.add(name=name, op=op, input=inputs)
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

    def constant(self, name: str, value: TensorLike, dtype: tf.DType = tf.string) -> str:
        """Add a constant, and return its name."""
        return self.add(name, "Const", dtype=dtype, value=tf.make_tensor_proto(value, dtype))

    def saver(
        self,
        scope: str,
        variables: Mapping[str, tuple[str, tf.DType]],
        texts: Mapping[str, bytes],
        default_path: str | None = None,
    ) -> None:
        """Add the ops that restore and save a checkpoint, and the SaverDef that names them.

        Clients in other languages ask for some of them by name, so those have the names that a v1 Saver gives.

        Args:
            scope: The prefix of the new nodes' names.
            variables: By checkpoint key, the name of each variable's handle node, and its dtype.
            texts: By checkpoint key, fixed strings that are saved with the variables.
            default_path: The checkpoint's path if none is fed. Without it, one must be.
        """
        dtypes = [dtype for _, dtype in variables.values()] + [tf.string] * len(texts)
        scalar = tf.TensorShape([])
        if default_path is None:
            filename = self.add(f"{scope}/Const", "Placeholder", dtype=tf.string, shape=scalar)
        else:
            default = self.constant(f"{scope}/filename", default_path)
            filename = self.add(f"{scope}/Const", "PlaceholderWithDefault", [default], dtype=tf.string, shape=scalar)
        keys = self.constant(f"{scope}/keys", [*variables, *texts])
        slices = self.constant(f"{scope}/slices", [""] * len(dtypes))
        read = self.add(f"{scope}/RestoreV2", "RestoreV2", [filename, keys, slices], dtypes=dtypes)

        assignments, values = [], []
        for index, (handle, dtype) in enumerate(variables.values()):
            assignment = self.add(f"{scope}/set_{index}", "AssignVariableOp", [handle, f"{read}:{index}"], dtype=dtype)
            assignments.append(f"^{assignment}")
            values.append(self.add(f"{scope}/get_{index}", "ReadVariableOp", [handle], dtype=dtype))
        values += [self.constant(f"{scope}/text_{index}", text) for index, text in enumerate(texts.values())]
        write = self.add(f"{scope}/SaveV2", "SaveV2", [filename, keys, slices, *values], dtypes=dtypes)
        restore = self.add(f"{scope}/restore_all", "NoOp", assignments)
        written = self.add(f"{scope}/control_dependency", "Identity", [filename, f"^{write}"], T=tf.string)
        save = self.add(f"{scope}/Identity", "Identity", [written], T=tf.string)

        saver_def = self._meta_graph.saver_def
        saver_def.version = saver_def.V2
        saver_def.filename_tensor_name = f"{filename}:0"
        saver_def.restore_op_name = restore
        saver_def.save_tensor_name = f"{save}:0"
