"""The three things that a `model_fn` is asked to build."""


class ModeKeys:
    TRAIN = "train"
    EVAL = "eval"
    PREDICT = "infer"
