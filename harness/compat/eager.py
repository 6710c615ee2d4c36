"""The private switch between the two ways in which an eager op is run."""

import contextlib
from collections.abc import Iterator

from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import context


@contextlib.contextmanager
def calling_kernels_directly() -> Iterator[None]:
    """Have eager ops call their kernels directly.

    By default each is first wrapped in a function, which takes 5 ms for each new set of dtypes and attributes.
    """
    context.ensure_initialized()
    handle = context.context()._handle
    pywrap_tfe.TFE_ContextSetRunEagerOpAsFunction(handle, False)
    try:
        yield
    finally:
        pywrap_tfe.TFE_ContextSetRunEagerOpAsFunction(handle, True)
