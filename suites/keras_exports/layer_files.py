"""The kinds of file that hold a model or its weights, and those that Keras 2.15 wrote."""

import contextlib
import io
import json
import shutil
import signal
import tarfile
from collections.abc import Callable
from dataclasses import dataclass

import h5py
import numpy as np
import tensorflow as tf

from .answers import RECORDINGS
from .entry import array_weights

ARCHIVE = RECORDINGS / "layer_files.tar.xz"
_MOST_CPU_SECONDS = 6


@dataclass(frozen=True)
class FileKind:
    """A way to store a model: `save(model, path)`, and `load(keras, entry, path)`, which returns the model."""

    file_name: str
    save: Callable
    load: Callable


def blank_model(keras, entry):
    """Return the entry's model with every weight at 1, for a file to fill."""
    model = entry.build(keras)
    for weight in array_weights(model):
        weight.assign(np.ones(weight.shape, "float32"))
    return model


def _save_model(model, path):
    model.save(path)


@contextlib.contextmanager
def stopped_if_endless():
    """Raise once the block has used far more CPU time than any of these models needs.

    On some files, the loader of an early Keras 3 loops for ever, which would cost a worker its whole timeout.
    """

    def stop(*_):
        raise TimeoutError("The loader does not end.")

    previous = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, _MOST_CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def _load_model(keras, entry, path):
    with stopped_if_endless():
        return keras.models.load_model(path)


def _save_weights(model, path):
    model.save_weights(path)


def _load_weights(keras, entry, path):
    model = blank_model(keras, entry)
    model.load_weights(path)
    return model


def _write_checkpoint(model, path):
    tf.train.Checkpoint(model=model).write(path)


def _read_checkpoint(keras, entry, path):
    model = blank_model(keras, entry)
    tf.train.Checkpoint(model=model).read(path).expect_partial()  # It only quiets a log line at exit.
    return model


KINDS = {
    "h5": FileKind("model.h5", _save_model, _load_model),
    "keras": FileKind("model.keras", _save_model, _load_model),
    "saved_model": FileKind("saved_model", _save_model, _load_model),
    "weights_h5": FileKind("model.weights.h5", _save_weights, _load_weights),
    "legacy_weights": FileKind("weights_only.h5", _save_weights, _load_weights),
    "tf_weights": FileKind("weights", _save_weights, _load_weights),
    "checkpoint": FileKind("checkpoint_of_model", _write_checkpoint, _read_checkpoint),
}


def path_in(folder, kind, entry):
    """Return the path of a model's file of that kind, as a string, which every Keras takes."""
    return str(folder / entry.name / kind / KINDS[kind].file_name)


def save(folder, kind, entry, model):
    """Store `model` below `folder`, and return the path."""
    (folder / entry.name / kind).mkdir(parents=True, exist_ok=True)
    path = path_in(folder, kind, entry)
    KINDS[kind].save(model, path)
    return path


def with_the_optimizer_of_keras_2_2(folder, path):
    """Copy the stored file of one Dense to `path`, compiled as Keras did up to 2.2, and return the path."""
    shutil.copy(folder / "Dense-default" / "h5" / KINDS["h5"].file_name, path)
    optimizer = {"class_name": "SGD", "config": {"lr": 0.5, "momentum": 0.0, "decay": 0.0, "nesterov": False}}
    compiled = {"optimizer_config": optimizer, "loss": "mean_squared_error", "metrics": [], "loss_weights": None}
    with h5py.File(path, "a") as file:
        file.attrs["training_config"] = json.dumps(compiled)
    return str(path)


def pack(folder):
    """Replace the archive with the files below `folder`, without their times and owners."""
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for path in sorted(folder.rglob("*"), key=lambda path: (path.name, path)):  # Like files compress best together.
            if path.is_file() and path.name != "checkpoint":  # That index is not needed, and may hold absolute paths.
                member = tarfile.TarInfo(path.relative_to(folder).as_posix())
                member.size = path.stat().st_size
                archive.addfile(member, io.BytesIO(path.read_bytes()))


def unpack(folder):
    """Write the files of Keras 2.15 below `folder`."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
