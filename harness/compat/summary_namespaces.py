"""Where TF 2's summary functions hang. `tf.summary` and `tf.compat.v2.summary` are two module objects."""

from collections.abc import Callable, Mapping

import tensorflow as tf


def replace_summary_functions(functions: Mapping[str, Callable[..., object]]) -> Callable[[], None]:
    """Put functions in TF 2's summary namespaces, by name, and return a function that puts the old ones back."""
    namespaces = (tf.summary, tf.compat.v2.summary)
    originals = [(namespace, name, getattr(namespace, name)) for namespace in namespaces for name in functions]
    for namespace, name, _ in originals:
        setattr(namespace, name, functions[name])

    def undo() -> None:
        for namespace, name, original in originals:
            setattr(namespace, name, original)

    return undo
