"""Keras's losses, metrics, optimizers, regularizers and constraints, compared with what TF 2.15 gave.

`tfharness record -k "sweep_training and as_on_2_15"` records that. What only Keras 3 has is recorded by
`tfharness record --tf 2.22 -k "sweep_training and as_on_2_22"`.
"""

import inspect

import pytest

from harness.compat.keras import keras_major

from .training.computation import find
from .training.table import KERAS_3_ROWS, LEFT_OUT, MODULES, ROWS


def each_of(rows):
    parameters = [pytest.param(row, id=name, marks=pytest.mark.about(row.about)) for name, row in rows.items()]
    return pytest.mark.parametrize("row", parameters)


@each_of(ROWS)
def test_as_on_2_15(keras, row, assert_as_recorded):
    if keras_major(keras.Model) == 2 and not row.is_in(keras):
        pytest.skip(f"{row.path} came after this Keras")
    assert_as_recorded(row.run(keras))


@each_of(KERAS_3_ROWS)
def test_as_on_2_22(keras, row, assert_as_recorded):
    if not row.is_in(keras):
        pytest.skip(f"{row.path} came after this Keras")
    assert_as_recorded(row.run(keras))


def test_each_public_name_has_a_row_or_a_reason(keras):
    covered = {row.path for row in (ROWS | KERAS_3_ROWS).values()}
    missing = [
        f"{module}.{name}"
        for module in MODULES
        for name, _ in inspect.getmembers(find(keras, module), callable)
        if not name.startswith("_") and name not in LEFT_OUT and f"{module}.{name}" not in covered
    ]
    assert not missing, f"Add to a table in keras_exports/training, or to its LEFT_OUT: {', '.join(missing)}"
