"""The C++ loader that TF Serving, Go and Java build on, through TensorFlow's C API.

Unlike the Python loaders it moves no op to another device, and runs only what the SignatureDef and the graph say.
"""

import contextlib
import ctypes
import os
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf

from harness.compat.c_api import STRING_BYTES, Buffer, Output, c_library
from harness.compat.types import Array
from harness.findings import FindingKind
from harness.models.inputs.request import Outputs, Request, from_parts, parts_of
from harness.models.loaders import Loader, LoaderError
from harness.portability.graph import all_tensor_names, tensor_names
from harness.portability.protos import SignatureDef
from harness.results.status import Status

NO_C_LIBRARY = FindingKind(
    "no_c_library", "This build of TensorFlow has no library with the C API.", "Use a wheel from PyPI."
)
HUB_MODULE = FindingKind(
    "hub_module", "It is a TF 1 Hub module, which only Python can restore.", "To serve it, load it and export it again."
)


def load(folder: str, tags: list[str]) -> Loader:
    """Return the model, in a session with the default options, as a server has it."""
    if not tags and Path(folder, "tfhub_module.pb").exists():
        raise LoaderError(Status.UNSUPPORTED, HUB_MODULE.at())
    api = c_library()
    if api is None:
        raise LoaderError(Status.UNSUPPORTED, NO_C_LIBRARY.at())
    tag_array = (ctypes.c_char_p * len(tags))(*(tag.encode() for tag in tags))
    with contextlib.ExitStack() as temporaries, contextlib.ExitStack() as kept:
        options, stored, graph = api.TF_NewSessionOptions(), api.TF_NewBuffer(), api.TF_NewGraph()
        temporaries.callback(api.TF_DeleteSessionOptions, options)
        temporaries.callback(api.TF_DeleteBuffer, stored)
        kept.callback(api.TF_DeleteGraph, graph)
        with _checked_status(api) as status:
            session = api.TF_LoadSessionFromSavedModel(
                options, None, os.fsencode(folder), tag_array, len(tags), graph, stored, status
            )
        kept.callback(_delete_session, api, session)
        buffer = Buffer.from_address(stored)
        meta_graph = tf.compat.v1.MetaGraphDef.FromString(ctypes.string_at(buffer.data, buffer.length))
        loader = _CppLoader(api, graph, session, meta_graph.signature_def)
        weakref.finalize(loader, kept.pop_all().close)
    return loader


@dataclass(frozen=True)
class _CppLoader:
    """`graph` and `session` are addresses, as each tensor is."""

    api: ctypes.CDLL
    graph: int
    session: int
    signatures: Mapping[str, SignatureDef]

    def call(self, signature: str, request: Request) -> Outputs:
        definition = self.signatures[signature]
        feeds: list[tuple[str, Array]] = []
        for name, value in request.items():
            feeds += zip(tensor_names(definition.inputs[name]), parts_of(value), strict=True)
        fetched = self._run(feeds, all_tensor_names(definition.outputs))
        return {
            name: from_parts([fetched[tensor] for tensor in tensor_names(info)])
            for name, info in definition.outputs.items()
        }

    def _run(self, feeds: list[tuple[str, Array]], fetches: list[str]) -> dict[str, Array]:
        api = self.api
        inputs = (Output * len(feeds))(*(self._output(name) for name, _ in feeds))
        outputs = (Output * len(fetches))(*map(self._output, fetches))
        input_values = (ctypes.c_void_p * len(feeds))()
        output_values = (ctypes.c_void_p * len(fetches))()
        with contextlib.ExitStack() as tensors:
            for place, (_, array) in enumerate(feeds):
                dtype = tf.as_dtype(api.TF_OperationOutputType(inputs[place])).base_dtype
                input_values[place] = tensors.enter_context(_tensor_of(api, array, dtype))
            with _checked_status(api) as status:
                fed, wanted = (inputs, input_values, len(feeds)), (outputs, output_values, len(fetches))
                api.TF_SessionRun(self.session, None, *fed, *wanted, None, 0, None, status)
                for tensor in filter(None, output_values):
                    tensors.callback(api.TF_DeleteTensor, tensor)
            return {name: _array_of(api, tensor) for name, tensor in zip(fetches, output_values, strict=True)}

    def _output(self, tensor_name: str) -> Output:
        node, _, index = tensor_name.partition(":")
        output = Output(self.api.TF_GraphOperationByName(self.graph, node.encode()), int(index or 0))
        if not output.operation or not 0 <= output.index < self.api.TF_OperationNumOutputs(output.operation):
            raise tf.errors.NotFoundError(None, None, f"The signature names {tensor_name}, which is not in the graph.")
        return output


@contextlib.contextmanager
def _checked_status(api: ctypes.CDLL) -> Iterator[int]:
    """Yield a status for one call to fill in, and raise its error as the Python loaders would."""
    status = api.TF_NewStatus()
    try:
        yield status
        if code := api.TF_GetCode(status):
            error_type = tf.compat.v1.errors.exception_type_from_error_code(code)
            raise error_type(None, None, api.TF_Message(status).decode(errors="backslashreplace"))
    finally:
        api.TF_DeleteStatus(status)


def _delete_session(api: ctypes.CDLL, session: int) -> None:
    for step in (api.TF_CloseSession, api.TF_DeleteSession):
        with _checked_status(api) as status:
            step(session, status)


@contextlib.contextmanager
def _tensor_of(api: ctypes.CDLL, array: Array, dtype: tf.DType) -> Iterator[int]:
    """Yield a tensor with the values of `array`, and free it afterwards."""
    array = np.asarray(array, dtype.as_numpy_dtype, order="C")
    size = array.nbytes
    if dtype == tf.string:
        size = array.size * STRING_BYTES
    tensor = api.TF_AllocateTensor(
        dtype.as_datatype_enum, (ctypes.c_int64 * array.ndim)(*array.shape), array.ndim, size
    )
    with contextlib.ExitStack() as memory:
        memory.callback(api.TF_DeleteTensor, tensor)
        if dtype == tf.string:
            for address, text in zip(_string_addresses(api, tensor, array.size), array.flat, strict=True):
                api.TF_StringInit(address)
                memory.callback(api.TF_StringDealloc, address)
                api.TF_StringCopy(address, text, len(text))
        elif size:
            ctypes.memmove(api.TF_TensorData(tensor), array.ctypes.data, size)
        yield tensor


def _array_of(api: ctypes.CDLL, tensor: int) -> Array:
    """Return a copy of a tensor's values."""
    dtype = tf.as_dtype(api.TF_TensorType(tensor))
    if dtype in (tf.resource, tf.variant):
        raise tf.errors.UnimplementedError(
            None, None, f"An output is a {dtype.name}, which cannot be sent to a client."
        )
    array = np.empty([api.TF_Dim(tensor, axis) for axis in range(api.TF_NumDims(tensor))], dtype.as_numpy_dtype)
    if dtype == tf.string:
        for place, address in enumerate(_string_addresses(api, tensor, array.size)):
            array.flat[place] = ctypes.string_at(api.TF_StringGetDataPointer(address), api.TF_StringGetSize(address))
    elif array.size:
        ctypes.memmove(array.ctypes.data, api.TF_TensorData(tensor), array.nbytes)
    return array


def _string_addresses(api: ctypes.CDLL, tensor: int, count: int) -> range:
    start = api.TF_TensorData(tensor) or 0
    return range(start, start + count * STRING_BYTES, STRING_BYTES)
