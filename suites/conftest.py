import pytest
import tensorflow as tf

from .loaders import LOADERS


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
