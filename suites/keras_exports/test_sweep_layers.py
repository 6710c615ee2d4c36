"""The same source with the same weights, under each Keras, against what it gave on TF 2.15."""

import pytest

from harness.models.keras_files.families import KNOWN

from .answers import NAMED, answer_of, names_of, recorded_answer, recorded_names
from .models import MODELS, cases_of
from .tables.left_out import ACTIVATIONS_LEFT_OUT, LAYERS_LEFT_OUT


@pytest.mark.parametrize("entry", cases_of(MODELS))
def test_same_source(keras, entry, assert_matches):
    if entry.is_too_new_for(keras):
        pytest.skip("it came with a later Keras")
    assert_matches(answer_of(entry, entry.build(keras)), recorded_answer(entry), **entry.rules)


@pytest.mark.parametrize(
    ("name", "part"), [pytest.param(name, part, marks=pytest.mark.about(MODELS[name].about)) for name, part in NAMED]
)
def test_same_names(keras, name, part, assert_matches):
    entry = MODELS[name]
    assert_matches(names_of(entry.build(keras), part), recorded_names(entry, part))


def unswept(module, left_out):
    """Return the public names of a module that have neither a model nor a reason. An alias counts as its original."""
    public = {name: getattr(module, name) for name in dir(module) if not name.startswith("_")}
    known_names = {entry.about for entry in MODELS.values()} | set(left_out)
    known = [value for name, value in public.items() if name in known_names]
    return [name for name, value in public.items() if callable(value) and value not in known]


def test_each_layer_has_a_model_or_a_reason(keras):
    assert unswept(keras.layers, LAYERS_LEFT_OUT) == []


def test_each_layer_is_known_to_inspect(keras):
    """`inspect` takes a class that it does not know for one of the user's."""
    classes = [getattr(keras.layers, entry.about, None) for entry in MODELS.values() if not entry.is_custom]
    assert {each.__name__ for each in classes if isinstance(each, type)} <= KNOWN


def test_each_activation_has_a_model_or_a_reason(keras):
    assert unswept(keras.activations, ACTIVATIONS_LEFT_OUT) == []
