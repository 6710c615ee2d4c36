"""A back end's errors, as short text."""

import re

_LONGEST_ERROR = 700
_STACK_LINE = re.compile(r'File "|Detected at node|Graph execution error|<stack|Original stack trace')
_TRACE_NUMBER = re.compile(r"(__inference_\w+)_\d+")  # It counts this process's traces, so it varies between runs.
_WRAPPER = re.compile(r"\{\{function_node [^}]*\}\} ?| ?\[Op:__inference_[^]]*\]|\x1b\[\d+m")  # Keras 3 uses bold.
_NODE_TAG = re.compile(r"\{\{(node [^}]*)\}\}")


def describe_error(error: BaseException) -> str:
    """Return TensorFlow's message on one line, without the stack of the program that built the graph."""
    lines = [line.strip() for line in str(error).splitlines()]
    kept = [line for line in dict.fromkeys(lines) if line and not _STACK_LINE.match(line)]
    text = _TRACE_NUMBER.sub(r"\1", " ".join(kept))
    text = _NODE_TAG.sub(r"\1", _WRAPPER.sub("", text))
    return f"{type(error).__name__}: {text}"[:_LONGEST_ERROR]
