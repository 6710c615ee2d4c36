"""Whole calls of a wide and deep classifier: an embedding of 100,000 rows, as many crosses, and batches of 512."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

from ..loaders import serialized, session_loader

pytestmark = pytest.mark.full

ROWS = 100_000
BATCH_SIZE = 512
STEPS = 100

columns = tf.feature_column
ITEM = columns.categorical_column_with_identity("item", ROWS)
REGION = columns.categorical_column_with_identity("region", 50)
WIDE = [ITEM, REGION, columns.crossed_column([ITEM, REGION], ROWS)]
DEEP = [columns.embedding_column(ITEM, 32), columns.indicator_column(REGION), columns.numeric_column("numbers", 13)]


def batches():
    """The label is the sign of the first number."""
    random = np.random.default_rng(0)
    count = 8 * BATCH_SIZE
    numbers = random.normal(size=(count, 13)).astype(np.float32)
    features = {
        "item": random.integers(ROWS, size=(count, 1)),
        "region": random.integers(50, size=(count, 1)),
        "numbers": numbers,
    }
    labels = (numbers[:, :1] > 0).astype(np.int64)
    return tf.data.Dataset.from_tensor_slices((features, labels)).batch(BATCH_SIZE).cache().repeat()


def wide_and_deep(estimator, folder):
    return estimator.DNNLinearCombinedClassifier(
        str(folder), WIDE, dnn_feature_columns=DEEP, dnn_hidden_units=[128, 64]
    )


def test_canned_training(benchmark, estimator, tmp_path):
    folders = (tmp_path / str(number) for number in itertools.count())
    model = benchmark(lambda: wide_and_deep(estimator, next(folders)).train(batches, steps=STEPS))
    assert model.get_variable_value("global_step") == STEPS
    assert np.count_nonzero(model.get_variable_value("linear/linear_model/region/weights")) == 50


def test_canned_evaluation(benchmark, estimator, tmp_path):
    model = wide_and_deep(estimator, tmp_path).train(batches, steps=1)
    metrics = benchmark(model.evaluate, batches, steps=STEPS)
    assert metrics["label/mean"] == pytest.approx(0.5, abs=0.03)


@pytest.mark.host
def test_canned_export(benchmark, estimator, tmp_path):
    model = wide_and_deep(estimator, tmp_path).train(batches, steps=1)
    receiver = estimator.export.build_parsing_serving_input_receiver_fn(columns.make_parse_example_spec(WIDE + DEEP))
    # A new base each time, as upstream sleeps until the next second for a new timestamp.
    bases = (str(tmp_path / str(number)) for number in itertools.count())
    folder = benchmark(lambda: model.export_saved_model(next(bases), receiver))
    with session_loader(folder) as call:
        outputs = call("predict", examples=[serialized(item=[7], region=[3], numbers=[0.0] * 13)])
    assert outputs["probabilities"].sum() == pytest.approx(1)
