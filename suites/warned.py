"""A check of the warnings that a block gives."""

import contextlib
import warnings


@contextlib.contextmanager
def warned(times, *words):
    """Assert that so many warnings have all the `words`."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    assert sum(all(word in str(warning.message) for word in words) for warning in caught) == times
