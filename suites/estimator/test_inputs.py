import numpy as np
import pytest
import tensorflow as tf

v1 = tf.compat.v1
pytestmark = pytest.mark.usefixtures("graph")


def test_numpy_input_fn_gives_tensors_that_a_wrapper_can_change(estimator):
    x = {"size": np.float32([1, 2, 3]), "word": np.array(["a", "b", "c"])}
    features, labels = estimator.v1.inputs.numpy_input_fn(x, np.arange(3), 2, num_epochs=None, shuffle=False)()
    assert labels.shape == [2]
    with v1.train.MonitoredSession(hooks=[]) as session:
        fetches = [features["size"], features["word"], labels]
        batches = [[part.tolist() for part in session.run(fetches)] for _ in range(2)]
    assert batches == [[[1, 2], [b"a", b"b"], [0, 1]], [[3, 1], [b"c", b"a"], [2, 0]]]


@pytest.mark.parametrize(
    ("x", "y"),
    [({}, None), (np.ones((2, 0)), None), (np.ones(2), {}), ({"a": np.ones(2)}, {"a": np.ones(2)})],
    ids=["no_features", "empty_array", "no_labels", "shared_key"],
)
def test_numpy_input_fn_refuses_empty_or_ambiguous_data(estimator, x, y):
    with pytest.raises(ValueError):
        estimator.v1.inputs.numpy_input_fn(x, y, shuffle=False)()


def test_the_v1_parse_spec_takes_columns_that_only_v1_has(estimator):
    words = [tf.feature_column.categorical_column_with_hash_bucket(name, 5) for name in ("query", "title")]
    columns = v1.feature_column.shared_embedding_columns(words, 2)
    assert estimator.v1.classifier_parse_example_spec(columns, "label") == {
        "query": tf.io.VarLenFeature(tf.string),
        "title": tf.io.VarLenFeature(tf.string),
        "label": tf.io.FixedLenFeature((1,), tf.int64),
    }
