"""What the reference refuses, or explains where adanet fails in a way of its own."""

import pytest
import tensorflow as tf

from ..estimator import line
from .members import Linear, X, batches

v1 = tf.compat.v1
pytestmark = pytest.mark.usefixtures("only_the_reference")


@pytest.fixture
def search(ensemble, estimator, tmp_path):
    def search(hooks=None, **options):
        builders = [Linear(ensemble, name, **hooks or {}) for name in "ab"]
        return ensemble.Estimator(
            estimator.RegressionHead(), ensemble.SimpleGenerator(builders), 1, model_dir=tmp_path, **options
        )

    return search


@pytest.mark.parametrize(
    "name", ["enable_v2_checkpoint", "global_step_combiner_fn", "use_tpu", "experimental_placement_strategy"]
)
def test_an_argument_that_is_left_out_is_refused_by_name(search, name):
    with pytest.raises(NotImplementedError, match=name):
        search(**{name: "given"})


def test_a_distribution_strategy_is_refused(estimator, search):
    config = estimator.RunConfig(train_distribute=tf.distribute.OneDeviceStrategy("/cpu:0"))
    with pytest.raises(NotImplementedError, match="strategy for an ensemble"):
        search(config=config).train(batches(), steps=1)


def test_a_builder_for_a_tpu_is_refused(ensemble, estimator):
    with pytest.raises(NotImplementedError, match="TPU"):
        ensemble.EnsembleBuilder(estimator.RegressionHead(), use_tpu=True)


@pytest.mark.parametrize("name", ["TPUEstimator", "AutoEnsembleTPUEstimator"])
def test_a_search_on_a_tpu_is_refused(ensemble, estimator, name):
    with pytest.raises(NotImplementedError, match="use_tpu=False"):
        getattr(ensemble, name)(estimator.RegressionHead(), [], 1)


MISTAKES = {
    "metric_name": lambda adanet: {"evaluator": adanet.Evaluator(batches(), "recall")},
    "no batch": lambda adanet: {"evaluator": adanet.Evaluator(batches(count=0))},
    "replay": lambda adanet: {"replay_config": adanet.replay.Config([5])},
    "no_op": lambda adanet: {"hooks": {"build_subnetwork_train_op": lambda **_: None}},
    "Subnetwork": lambda adanet: {"hooks": {"build_subnetwork": lambda **_: None}},
    "2 logits": lambda adanet: {"hooks": {"build_subnetwork": lambda **_: adanet.Subnetwork(X, tf.constant(X), 1.0)}},
    "mixture_weight_type": lambda adanet: {"mixture_weight_type": "tensor"},
}


@pytest.mark.parametrize("named", MISTAKES)
def test_a_mistake_is_named(ensemble, search, named):
    with pytest.raises(ValueError, match=named):
        search(**MISTAKES[named](ensemble)).train(batches(), steps=2)


def test_a_plain_estimators_folder_is_refused(estimator, search, tmp_path):
    line.model(estimator, tmp_path).train(line.batches(1))
    with pytest.raises(ValueError, match="not an ensemble's checkpoint"):
        search().train(batches(), steps=1)


def test_its_model_fn_evaluates_and_does_not_train(estimator, search):
    model = search().train(batches(), steps=1)
    extended = estimator.add_metrics(model, lambda labels: {"count": v1.metrics.mean(tf.size(labels))})
    assert extended.evaluate(batches(count=1))["count"] == 4
    with pytest.raises(ValueError, match="its own train"):
        extended.train(batches(), steps=1)
