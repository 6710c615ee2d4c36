"""Every model of the sweep over Keras's layers and activations, by its name."""

import pytest

from .entry import Entry
from .tables import activations, attention, convolution, core, images, masks, preprocessing, recurrent, structures

_TABLES = (activations, attention, convolution, core, images, masks, preprocessing, recurrent, structures)

MODELS: dict[str, Entry] = {}
for _table in _TABLES:
    for _entry in _table.ENTRIES:
        assert _entry.name not in MODELS, f"Two models are named {_entry.name}."
        MODELS[_entry.name] = _entry


def cases_of(names):
    """Return the models of those names as parameters of a case, each marked with what it is about."""
    return [pytest.param(MODELS[name], id=name, marks=pytest.mark.about(MODELS[name].about)) for name in names]
