"""Starting from another model's variables."""

import collections
import os
from typing import Any

import tensorflow as tf

_Fields = collections.namedtuple(
    "_Fields", "ckpt_to_initialize_from vars_to_warm_start var_name_to_vocab_info var_name_to_prev_var_name"
)


class WarmStartSettings(_Fields):
    """The arguments of `tf.compat.v1.train.warm_start`. The default pattern takes the trainable variables only."""

    def __new__(
        cls,
        ckpt_to_initialize_from: Any,
        vars_to_warm_start: Any = ".*",
        var_name_to_vocab_info: Any = None,
        var_name_to_prev_var_name: Any = None,
    ) -> "WarmStartSettings":
        if not ckpt_to_initialize_from:
            raise ValueError("A warm start has nothing to start from. Give a checkpoint, or a folder that has one.")
        source = os.fsdecode(ckpt_to_initialize_from)
        return super().__new__(
            cls, source, vars_to_warm_start, var_name_to_vocab_info or {}, var_name_to_prev_var_name or {}
        )


def settings_from(source: Any) -> WarmStartSettings | None:
    if source is None or isinstance(source, WarmStartSettings):
        return source
    if not isinstance(source, str | bytes | os.PathLike):
        raise ValueError(f"warm_start_from is a {type(source).__name__}. Give a path, or WarmStartSettings.")
    exported = tf.io.gfile.join(os.fsdecode(source), "variables", "variables")
    return WarmStartSettings(exported if tf.io.gfile.exists(f"{exported}.index") else source)
