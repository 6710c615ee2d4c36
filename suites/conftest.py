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
