"""Nodes written straight into a meta graph's proto. Making each a TensorFlow op first is what makes an export slow."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import tensorflow as tf

from harness.compat.functions import dimensions, shape_proto
from harness.compat.types import Proto, TensorLike

Attribute: TypeAlias = tf.DType | list[tf.DType] | tf.TensorShape | str | Proto
"""The value of a node's attribute. A proto is a TensorProto, and the string under `f` names a function."""


class StoredVariable(NamedTuple):
    """A variable that a saver stores: the names of its handle node and of a node that reads it, and its dtype."""

    handle: str
    read: str
    dtype: tf.DType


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
                node.attr[key].shape.CopyFrom(shape_proto(dimensions(value)))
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
        filename = self.saver_filename(scope, default_path)
        stored = {}
        for index, (key, (handle, dtype)) in enumerate(variables.items()):
            read = self.add(f"{scope}/get_{index}", "ReadVariableOp", [handle], dtype=dtype)
            stored[key] = StoredVariable(handle, read, dtype)
        restores = self.restore_variables(scope, filename, stored)
        self.saver_def(scope, filename, restores, self.write_variables(scope, filename, stored, texts))

    def saver_filename(self, scope: str, default_path: str | None = None) -> str:
        """Add the node that a saver's checkpoint path is fed to, and return its name."""
        scalar = tf.TensorShape([])
        if default_path is None:
            return self.add(f"{scope}/Const", "Placeholder", dtype=tf.string, shape=scalar)
        default = self.constant(f"{scope}/filename", default_path)
        return self.add(f"{scope}/Const", "PlaceholderWithDefault", [default], dtype=tf.string, shape=scalar)

    def restore_variables(self, scope: str, filename: str, variables: Mapping[str, StoredVariable]) -> list[str]:
        """Add the ops that set `variables` from their keys in a checkpoint, and return the assignments' names."""
        if not variables:
            return []
        dtypes = [variable.dtype for variable in variables.values()]
        name = f"{scope}/RestoreV2"
        self.add(name, "RestoreV2", [filename, *self._whole_tensors(name, list(variables))], dtypes=dtypes)
        return [
            self.add(f"{scope}/set_{index}", "AssignVariableOp", [handle, f"{name}:{index}"], dtype=dtype)
            for index, (handle, _, dtype) in enumerate(variables.values())
        ]

    def write_variables(
        self, scope: str, filename: str, variables: Mapping[str, StoredVariable], texts: Mapping[str, bytes]
    ) -> str:
        """Add the op that writes `variables` and `texts` under their keys, and return its name."""
        dtypes = [variable.dtype for variable in variables.values()] + [tf.string] * len(texts)
        values = [variable.read for variable in variables.values()]
        values += [self.constant(f"{scope}/text_{index}", text) for index, text in enumerate(texts.values())]
        name = f"{scope}/SaveV2"
        keys_and_slices = self._whole_tensors(name, [*variables, *texts])
        return self.add(name, "SaveV2", [filename, *keys_and_slices, *values], dtypes=dtypes)

    def _whole_tensors(self, scope: str, keys: list[str]) -> list[str]:
        """Add the two inputs by which a checkpoint op names whole tensors, and return their names."""
        names = self._strings(f"{scope}/tensor_names", [key.encode() for key in keys])
        return [names, self._strings(f"{scope}/shape_and_slices", [b""] * len(keys))]

    def _strings(self, name: str, values: list[bytes]) -> str:
        """Add a constant vector. `make_tensor_proto` would check and convert each element in Python."""
        tensor = tf.make_tensor_proto([], tf.string)
        tensor.tensor_shape.dim[0].size = len(values)
        tensor.string_val.extend(values)
        return self.add(name, "Const", dtype=tf.string, value=tensor)

    def saver_def(self, scope: str, filename: str, restores: Sequence[str], write: str) -> None:
        """Add the SaverDef, whose restore runs the nodes named in `restores`, and whose save runs `write`."""
        restore = self.add(f"{scope}/restore_all", "NoOp", [f"^{name}" for name in restores])
        written = self.add(f"{scope}/control_dependency", "Identity", [filename, f"^{write}"], T=tf.string)
        save = self.add(f"{scope}/Identity", "Identity", [written], T=tf.string)

        saver_def = self._meta_graph.saver_def
        saver_def.version = saver_def.V2
        saver_def.filename_tensor_name = f"{filename}:0"
        saver_def.restore_op_name = restore
        saver_def.save_tensor_name = f"{save}:0"
