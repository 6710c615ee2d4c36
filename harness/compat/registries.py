"""What this TensorFlow knows: its ops, kernels, type specs and protos."""

import tensorflow as tf
from google.protobuf.descriptor import FileDescriptor
from tensorflow.core.example import example_pb2
from tensorflow.core.framework import op_def_pb2
from tensorflow.core.protobuf import saved_model_pb2, tensor_bundle_pb2
from tensorflow.python.client import pywrap_tf_session
from tensorflow.python.framework import kernels, type_spec_registry

from harness.compat.types import Proto


def ops() -> list[Proto]:
    """Return the OpDef of every registered op."""
    serialized = pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList())
    return list(op_def_pb2.OpList.FromString(serialized).op)


def cpu_kernels() -> list[Proto]:
    """Return the KernelDef of every kernel that a CPU can run without being asked for it by label."""
    registered = kernels.get_all_registered_kernels().kernel
    return [kernel for kernel in registered if kernel.device_type in ("CPU", "DEFAULT") and not kernel.label]


def xla_kernels() -> list[Proto]:
    """Return the KernelDef of every op that XLA can compile for a CPU. They are registered at its first compilation."""
    tf.function(lambda x: x + 1, jit_compile=True, autograph=False)(tf.ones([]))
    return [kernel for kernel in kernels.get_all_registered_kernels().kernel if kernel.device_type == "XLA_CPU_JIT"]


def type_spec_names() -> list[str]:
    """Return the names under which a SavedModel may refer to a type spec."""
    return sorted(type_spec_registry._NAME_TO_TYPE_SPEC)


def proto_files() -> list[FileDescriptor]:
    """Return the descriptors of SavedModel, Example and the index of variables, each after those that it imports."""
    ordered: dict[str, FileDescriptor] = {}

    def add(file: FileDescriptor) -> None:
        for imported in file.dependencies:
            add(imported)
        ordered.setdefault(file.name, file)

    add(saved_model_pb2.DESCRIPTOR)
    add(example_pb2.DESCRIPTOR)
    add(tensor_bundle_pb2.DESCRIPTOR)
    return list(ordered.values())


def gathers_past_bad_indices() -> bool:
    """Return whether GatherNd obeys `bad_indices_policy`. TF 2.17 declares it, and its kernel never reads it."""
    try:
        with tf.init_scope():
            tf.raw_ops.GatherNd(params=[1.0], indices=[[1]], bad_indices_policy="IGNORE")
    except (TypeError, tf.errors.InvalidArgumentError):
        return False
    return True
