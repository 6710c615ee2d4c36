import pytest
import tensorflow as tf

from ..loaders import LOADERS
from .functions import EXAMPLES


@pytest.fixture(params=EXAMPLES)
def example(request, tmp_path):
    return EXAMPLES[request.param](tmp_path)


@pytest.fixture
def folder(tmp_path):
    return str(tmp_path / "model")


@pytest.fixture
def round_trip(serialization, folder):
    """Saves an object to `folder`, and gives what Python loads from there."""

    def save_and_load(root, *arguments, **keywords):
        serialization.save(root, folder, *arguments, **keywords)
        return tf.saved_model.load(folder)

    return save_and_load


@pytest.fixture
def assert_serves(folder, assert_matches):
    """Checks that the default signature in `folder` gives `expected` as its `y`, under each loader."""

    def check(inputs, expected, **rules):
        for name in sorted(LOADERS):
            with LOADERS[name](folder) as call:
                assert_matches({name: call(**inputs)}, {name: {"y": expected}}, **rules)

    return check
