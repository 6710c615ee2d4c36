"""Keras objects in a builder or a candidate do what their author meant."""

import pytest
import tensorflow as tf

from .members import Linear, X, Y, batches

v1 = tf.compat.v1
pytestmark = pytest.mark.usefixtures("only_the_reference")


def normalized_sum(keras, features, training):
    normalized = keras.layers.BatchNormalization(momentum=0.5, name="norm")(features["x"], training=training)
    return tf.reduce_sum(normalized, axis=1, keepdims=True)


def stored(model, round_number, part):
    prefix = f"adanet/iteration_{round_number}/subnetwork_"
    names = [name for name in model.get_variable_names() if name.startswith(prefix) and name.endswith(part)]
    return model.get_variable_value(min(names, key=len))  # A longer one is an optimizer's slot.


@pytest.mark.parametrize("replicates", [False, True], ids=["frozen_for_evaluation", "frozen_for_training"])
def test_a_members_moving_mean_moves_only_in_its_own_round(ensemble, search, keras, replicates, assert_matches):
    def build(features, training, **_):
        logits = normalized_sum(keras, features, training)
        return ensemble.Subnetwork(logits, logits, 1.0)

    builder = Linear(ensemble, "a", build_subnetwork=build, build_subnetwork_train_op=lambda **_: tf.no_op())
    model = search([builder], replicate_ensemble_in_training=replicates).train(batches(), steps=3)
    means = [stored(model, number, "moving_mean") for number in (0, 1)]
    assert_matches(means, [0.75 * X.mean(axis=0), 0.5 * X.mean(axis=0)])


def test_a_candidate_trains_with_a_keras_optimizer_and_batch_norm(ensemble, estimator, keras, tmp_path, assert_matches):
    def model_fn(features, labels, mode):
        bias = v1.get_variable("offset", initializer=0.0)
        logits = normalized_sum(keras, features, mode == "train") + bias
        if mode != "train":
            return estimator.EstimatorSpec(mode, logits)
        loss = tf.reduce_mean(tf.square(logits - labels))
        step = keras.optimizers.SGD(0.25).apply_gradients(zip(tf.gradients(loss, [bias]), [bias], strict=True))
        return estimator.EstimatorSpec(mode, logits, loss, tf.group(step))

    pool = {"own": estimator.Estimator(model_fn, str(tmp_path / "unused"))}
    config = estimator.RunConfig(str(tmp_path), checkpoint_save_graph_def=False)
    model = ensemble.AutoEnsembleEstimator(estimator.RegressionHead(), pool, 5, config=config).train(batches(), steps=2)
    # Each step goes half of the way that is left.
    assert_matches([stored(model, 0, "offset"), stored(model, 0, "moving_mean")], [0.75 * Y.mean(), 0.75 * X.mean(0)])
