"""Generated models, which must come out of a writer as they come out of TensorFlow's."""

import tempfile
from pathlib import Path

import pytest
import tensorflow as tf
from hypothesis import Phase, given, settings

from ..loaders import LOADERS, signatures_of
from .modules import stored_values
from .trees import BLUEPRINTS, REQUEST, Tree, describe


def observe(save, tree, folder):
    """Save `tree`, and return all that a user of the export can see."""
    save(tree.root, folder, tree.signatures)
    observed = {
        "signatures": signatures_of(folder),
        "checkpoint": stored_values(folder),
        "objects": describe(tf.saved_model.load(folder), tree.root),
    }
    for loader_name, loader in LOADERS.items():
        with loader(folder) as call:
            observed[loader_name] = {name: call(name, x=REQUEST) for name in tree.signatures}
    return observed


@pytest.mark.full
def test_a_generated_model_loads_as_tensorflows_export_does(serialization, upstream, tmp_path, assert_matches):
    @settings(max_examples=12, phases=[Phase.generate])  # Shrinking would outlast the timeout.
    @given(BLUEPRINTS)
    def check(blueprint):
        tree, place = Tree(blueprint), Path(tempfile.mkdtemp(dir=tmp_path))
        actual = observe(serialization.save, tree, str(place / "actual"))
        assert_matches(actual, observe(upstream("serialization").save, tree, str(place / "expected")), same_dtype=True)
        live = {name: function(REQUEST) for name, function in tree.signatures.items()}
        assert_matches([actual["session"], actual["objects"]], [live, describe(tree.root, tree.root)])

    check()
