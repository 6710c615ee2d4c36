import importlib

import pytest
import tensorflow as tf

from .loaders import LOADERS

pytest.register_assert_rewrite(f"{__package__}.warned")

# These need a network namespace or more packages. `nox -s clusters` and `nox -s programs` run each as its own root.
collect_ignore = ["clusters", "programs"]


@pytest.fixture(scope="session", autouse=True)
def _started_eagerly():
    """TensorFlow keeps soft placement off in a process whose first work was in a graph, and strategies need it."""
    tf.constant(0)


@pytest.fixture(params=LOADERS)
def loader(request):
    return LOADERS[request.param]


@pytest.fixture
def graph():
    with tf.Graph().as_default() as graph:
        yield graph


@pytest.fixture
def only_the_reference(implementation):
    """For what the reference refuses, and another implementation may offer."""
    if implementation != "reference":
        pytest.skip("this case is about a limit of the reference")


@pytest.fixture
def private(estimator, implementation):
    """A function from a path below `tensorflow_estimator.python.estimator` to the module that holds its helpers."""
    if implementation == "upstream":
        return lambda path: importlib.import_module(f"tensorflow_estimator.python.estimator.{path}")
    if implementation == "reference":
        return lambda path: importlib.import_module(f"harness.reference.aliases.glue.{path.replace('.', '_')}")
    pytest.skip("this case needs Estimator's private modules")
