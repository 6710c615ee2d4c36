"""Telling a TensorFlow that cannot be imported from an error of whoever imported it."""

import traceback

from harness.results.errors import EnvironmentFailedError


def tensorflow_failure(error: BaseException) -> EnvironmentFailedError | None:
    """Return the error to report in place of one that came out of `import tensorflow`, or None for any other."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__") == "tensorflow" and frame.f_code.co_name == "<module>":
            message = "".join(traceback.format_exception_only(error)).strip()
            remedy = "Check that the packages beside it are versions that it takes."
            return EnvironmentFailedError(f"TensorFlow cannot be imported: {message}\n{remedy}")
    return None
