"""Many small models in one export, since each export, load and conversion costs time whatever it holds."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pytest
import tensorflow as tf

from harness.models.loaders import LoaderError, load_with
from harness.reference import estimator, keras_conversion, serialization
from harness.results.status import Status

from ..loaders import signatures_of
from ..serialization import keras_models
from .models import MODELS

# Stands for an output that is left to chance, so that the case fails with the same value in every run.
VARIES = "other values from call to call"
# A layer that flips a coin gives the same answer to this many calls once in a billion runs.
_CALLS = 31


def by_reference(keras, model, batch, folder, systems):
    serialization.save(model, folder)
    return folder


PATHS = {**keras_models.PATHS, "reference": by_reference}


def export(keras, path, model, batch, folder):
    """Return the folder of the SavedModel that `path` makes of `model`."""
    return PATHS[path](keras, model, batch, str(folder), (estimator, keras_conversion))


def served(loader, folder, values):
    """Return the outputs in the order of their names. Some paths number the inputs, so `values` go in by position."""
    names = sorted(signatures_of(folder)["serving_default"]["inputs"], key=_numbers_in)
    request = dict(zip(names, values, strict=True))
    try:
        loaded = load_with(loader, folder, ["serve"])
        answers = [loaded.call("serving_default", request) for _ in range(_CALLS)]
    except LoaderError as error:
        if error.status is Status.UNSUPPORTED:
            pytest.skip(str(error))
        raise
    return [_agreed([answer[name] for answer in answers]) for name in sorted(answers[0])]


def _numbers_in(name):
    return [int(digits) for digits in re.findall(r"\d+", name)]


def _agreed(outputs):
    first = outputs[0]
    if all(np.array_equal(first, output, equal_nan=first.dtype.kind == "f") for output in outputs):
        return first
    return VARIES


@dataclass(frozen=True)
class Live:
    """A model as one Keras builds it, its inputs, and the outputs that it gives when it is called."""

    model: object
    inputs: list
    outputs: list


def side_by_side(keras, members):
    """Return one model that has the inputs and the outputs of all `members` in turn, and a batch for it."""
    batch, inputs, outputs = {}, [], {}
    for member in members:
        own_inputs = []
        for value in member.inputs:
            name = f"x{len(batch):03}"
            batch[name] = value.numpy()
            own_inputs.append(keras.Input(value.shape[1:], dtype=value.dtype.name, name=name))
        inputs += own_inputs
        for output in tf.nest.flatten(member.model(_one_or_all(own_inputs))):
            name = f"y{len(outputs):03}"  # Some paths name an output after its key, and others after its layer.
            outputs[name] = keras.layers.Identity(name=name, autocast=False)(output)
    return keras.Model(_one_or_all(inputs), outputs), batch


def _one_or_all(inputs):
    return inputs if len(inputs) > 1 else inputs[0]


@dataclass
class SharedExports:
    """The models, exports and answers that one worker has made so far. A group is a tuple of models' names."""

    new_folder: Callable
    _live: dict = field(default_factory=dict)
    _exports: dict = field(default_factory=dict)
    _answers: dict = field(default_factory=dict)

    def live(self, keras, name):
        """Return the model of that name, or None if this Keras cannot run it, which the sweep over layers reports."""
        if (keras, name) not in self._live:
            self._live[keras, name] = _run(keras, MODELS[name])
        return self._live[keras, name]

    def answer(self, keras, path, loader, name, group):
        """Return the outputs of one model. It shares an export with the others of `group`, unless that fails."""
        key = keras, path, loader, group
        if len(group) > 1 and key not in self._answers:
            try:
                self._answers[key] = self._answers_of(*key)
            except Exception:  # The model at fault raises it again below, and the others still get their results.
                self._answers[key] = {}
        if name in self._answers.get(key, {}):
            return self._answers[key][name]
        return self._answers_of(keras, path, loader, (name,))[name]

    def _answers_of(self, keras, path, loader, group):
        members = {name: self.live(keras, name) for name in group if self.live(keras, name)}
        key = keras, path, group
        if key not in self._exports:
            model, batch = side_by_side(keras, members.values())
            self._exports[key] = export(keras, path, model, batch, self.new_folder() / "export"), batch
        folder, batch = self._exports[key]
        outputs = iter(served(loader, folder, batch.values()))
        return {name: [next(outputs) for _ in member.outputs] for name, member in members.items()}


def _run(keras, entry):
    if entry.is_too_new_for(keras):
        return None
    try:
        model = entry.build(keras)
        return Live(model, entry.tensors(), tf.nest.flatten(entry.call(model)))
    except Exception:
        return None
