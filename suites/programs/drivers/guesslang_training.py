"""guesslang trains a canned wide-and-deep classifier on source files, saves it, and serves it."""

import sys
import types
from pathlib import Path

import tensorflow as tf
from common import FixedStart, report, signatures_of, variables_of

# It imports this for an annotation, from a module that moved in TF 2.11.
sys.modules["tensorflow.python.training.tracking.tracking"] = types.SimpleNamespace(AutoTrackable=object)

from guesslang import model  # noqa: E402

SOURCES = {"py": "def add(a, b):\n    return a + b\n", "c": "int add(int a, int b) { return a + b; }\n"}
for share in ("train", "valid"):
    Path("data", share).mkdir(parents=True)
    for suffix, source in SOURCES.items():
        Path("data", share, f"add.{suffix}").write_text(source)
model.HyperParameter.DNN_DROPOUT = None
model.HyperParameter.NB_TOKENS = 50
model.Training.SHUFFLE_BUFFER = 2  # Each batch then holds both files equally often.

estimator = model.build("model", list(SOURCES))
estimator.train(model._build_input_fn("data", tf.estimator.ModeKeys.TRAIN), [FixedStart()], steps=1)
metrics = model.train(estimator, "data", max_steps=4)
model.save(estimator, "export")
report(
    metrics=metrics,
    guesses=model.predict(model.load("export"), {"py": "Python", "c": "C"}, SOURCES["c"]),
    variables=variables_of(estimator),
    signatures=signatures_of("export"),
)
