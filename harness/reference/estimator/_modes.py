"""The three things that a `model_fn` is asked to build."""

from typing import Final


class ModeKeys:
    """The values of a `model_fn`'s `mode`. They are plain strings, which programs print and use in names."""

    TRAIN: Final = "train"
    EVAL: Final = "eval"
    PREDICT: Final = "infer"
