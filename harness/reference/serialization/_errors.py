"""Errors of two types at once: the one that `save` documents, and the one that `tf.saved_model.save` raises there."""

import tensorflow as tf


class UntrackedResourceError(ValueError, AssertionError, KeyError):
    """A function uses a variable or a table that the root does not lead to.

    TensorFlow raises AssertionError if its serving graph calls the function, and KeyError if not.
    """

    __str__ = Exception.__str__  # KeyError's would put the message in quotes.


class InsideFunctionError(NotImplementedError, AssertionError):
    """`save` was called inside a `tf.function`."""

    __init__ = Exception.__init__  # AutoGraph keeps the type of an error only if it has this very constructor.


class FolderAsAssetError(tf.errors.InvalidArgumentError, ValueError):
    """An asset is a folder."""


class UnusablePathError(tf.errors.FailedPreconditionError, ValueError):
    """A path holds something other than what the save needs there, such as a file in the place of a folder."""


def value_error_like(cause: BaseException, message: str) -> ValueError:
    """Return a ValueError that a handler for `cause` catches too. TensorFlow lets such an error of Keras's through."""
    if isinstance(cause, ValueError) or type(cause) is Exception:
        return ValueError(message)
    members = {
        "__init__": Exception.__init__,
        "__str__": Exception.__str__,
        "__reduce__": lambda _: (ValueError, (message,)),  # Pickle could not find this class by its name.
    }
    error: ValueError = type(type(cause).__name__, (type(cause), ValueError), members)(message)
    vars(error).update(vars(cause))
    return error
