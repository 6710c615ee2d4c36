"""TensorFlow's C API, from the shared library in its wheel, and the prototypes of the functions that we call."""

import ctypes
import functools
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import tensorflow as tf

STRING_BYTES = 24
"""The size of a `TF_TString`, which is what each element of a string tensor is."""

_LIBRARY_NAMES = ("libtensorflow_cc.so.2", "libtensorflow_cc.2.dylib")


class Output(ctypes.Structure):
    """A `TF_Output`: one output of one operation."""

    _fields_ = (("operation", c_void_p), ("index", c_int))


_TENSORS = (POINTER(Output), POINTER(c_void_p), c_int)
_PROTOTYPES: dict[str, tuple[Any, ...]] = {  # The result's type, and then each argument's.
    "TF_NewStatus": (c_void_p,),
    "TF_DeleteStatus": (None, c_void_p),
    "TF_GetCode": (c_int, c_void_p),
    "TF_Message": (c_char_p, c_void_p),
    "TF_NewGraph": (c_void_p,),
    "TF_DeleteGraph": (None, c_void_p),
    "TF_GraphOperationByName": (c_void_p, c_void_p, c_char_p),
    "TF_OperationNumOutputs": (c_int, c_void_p),
    "TF_OperationOutputType": (c_int, Output),
    "TF_NewSessionOptions": (c_void_p,),
    "TF_DeleteSessionOptions": (None, c_void_p),
    "TF_NewBuffer": (c_void_p,),
    "TF_DeleteBuffer": (None, c_void_p),
    "TF_LoadSessionFromSavedModel": (c_void_p, c_void_p, c_void_p, c_char_p, POINTER(c_char_p), c_int, *[c_void_p] * 3),
    "TF_SessionRun": (None, c_void_p, c_void_p, *_TENSORS, *_TENSORS, c_void_p, c_int, c_void_p, c_void_p),
    "TF_CloseSession": (None, c_void_p, c_void_p),
    "TF_DeleteSession": (None, c_void_p, c_void_p),
    "TF_AllocateTensor": (c_void_p, c_int, POINTER(c_int64), c_int, c_size_t),
    "TF_DeleteTensor": (None, c_void_p),
    "TF_TensorType": (c_int, c_void_p),
    "TF_NumDims": (c_int, c_void_p),
    "TF_Dim": (c_int64, c_void_p, c_int),
    "TF_TensorData": (c_void_p, c_void_p),
    "TF_StringInit": (None, c_void_p),
    "TF_StringCopy": (None, c_void_p, c_char_p, c_size_t),
    "TF_StringDealloc": (None, c_void_p),
    "TF_StringGetDataPointer": (c_void_p, c_void_p),
    "TF_StringGetSize": (c_size_t, c_void_p),
}


class Buffer(ctypes.Structure):
    """The start of a `TF_Buffer`: some bytes."""

    _fields_ = (("data", c_void_p), ("length", c_size_t))


@functools.cache
def c_library() -> ctypes.CDLL | None:
    """Return the library, or None for a build of TensorFlow that does not have it as a file of its own."""
    folder = Path(tf.sysconfig.get_lib())
    files = [folder / name for name in _LIBRARY_NAMES if (folder / name).is_file()]
    if not files:
        return None
    library = ctypes.CDLL(str(files[0]))
    if not all(hasattr(library, name) for name in _PROTOTYPES):
        return None
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library
