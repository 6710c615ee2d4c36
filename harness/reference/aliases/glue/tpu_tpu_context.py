"""The class of `params["context"]`, which only a program on a TPU is given."""

from harness.reference._unsupported import unsupported

__all__ = ["TPUContext"]

TPUContext = unsupported("TPUContext", 'Without a TPU there is no params["context"]. Look for it with params.get.')
