import pytest

from .functions import EXAMPLES


@pytest.fixture(params=EXAMPLES)
def example(request, tmp_path):
    return EXAMPLES[request.param](tmp_path)
