import json
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from harness.compat.functions import eagerly

from ..estimator.keras_models import sgd
from ..warned import warned
from .members import HEAD_WIDTHS, LABELS, Linear, X, Y, logits_of, multi_head

v1 = tf.compat.v1
pytestmark = pytest.mark.usefixtures("graph")


@pytest.fixture
def build(ensemble, estimator):
    def build(
        builders,
        mode="train",
        previous=None,
        keep=None,
        ensembler=None,
        offered=(),
        head=None,
        index=None,
        summary=None,
        **options,
    ):
        head, number = head or estimator.RegressionHead(), len(previous.subnetwork_builders) if previous else 0
        labels = None if mode == "infer" else tf.nest.map_structure(tf.constant, LABELS if head.name else Y)
        shared = {"features": {"x": tf.constant(X)}, "labels": labels, "mode": mode}
        with v1.variable_scope(None, "round"):
            specs = [
                ensemble.SubnetworkManager(head).build_subnetwork_spec(each.name, each, ensemble.Summary(), **shared)
                for each in (*builders, *offered)
            ]
            return ensemble.EnsembleBuilder(head, **options).build_ensemble_spec(
                "test",
                ensemble.ensemble.Candidate(
                    "pick", builders, previous.subnetwork_builders if previous and keep is None else keep
                ),
                ensembler or ensemble.ensemble.ComplexityRegularizedEnsembler(),
                specs,
                summary or ensemble.Summary(),
                iteration_number=number,
                my_ensemble_index=index,
                previous_ensemble_spec=previous,
                previous_iteration_checkpoint="the checkpoint",
                **shared,
            )

    return build


def run(fetches, after=()):
    with v1.Session() as session:
        session.run([v1.global_variables_initializer(), v1.local_variables_initializer()])
        for op in after:
            session.run(op)
        return session.run(fetches)


def spy(ensemble, on_build=None, on_train=None):
    """An ensembler that notes its arguments."""

    class Spy(ensemble.ensemble.ComplexityRegularizedEnsembler):
        def build_ensemble(self, **arguments):
            self.built = SimpleNamespace(**arguments)
            built = super().build_ensemble(**arguments)
            return on_build(built) or built if on_build else built

        def build_train_op(self, **arguments):
            self.trained = SimpleNamespace(**arguments)
            return on_train(self.trained) if on_train else tf.no_op()

    return Spy()


def test_it_has_its_own_scope_step_and_variables(ensemble, build):
    ensembler = spy(ensemble)
    spec = build([Linear(ensemble, "a")], ensembler=ensembler)
    names = list(dict.fromkeys(variable.op.name.removeprefix("round/ensemble_test/") for variable in spec.variables))
    assert names == ["weighted_subnetwork_0/logits/mixture_weight", "bias", "step"]
    assert (spec.step.dtype.base_dtype, isinstance(ensembler.built.iteration_step, tf.Tensor)) == (tf.int64, True)
    assert run(ensembler.built.iteration_step, after=[spec.step.assign(4)]) == 4


@pytest.mark.parametrize("mode", ["train", "eval"])
def test_its_summaries_are_scoped_to_it(ensemble, build, mode):
    class Noted(ensemble.Summary):
        names = ()

        def scalar(self, name, *_, **__):
            self.names += (name,)

    summary = Noted()
    build([Linear(ensemble, "a")], mode, summary=summary)
    assert ("iteration_step/adanet/iteration_step" in summary.names, "loss" in summary.names) == (True, mode == "train")


def test_architecture_lists_the_members_and_copies_the_replay_indices(ensemble, build):
    first = build([Linear(ensemble, "a")], index=2)
    second = build([Linear(ensemble, "b"), Linear(ensemble, "c")], previous=first, index=1)
    stored = json.loads(second.architecture.serialize(1, 20))
    members = [(each["iteration_number"], each["builder_name"]) for each in stored["subnetworks"]]
    assert (members, stored["replay_indices"], first.architecture.replay_indices) == (
        [(0, "a"), (1, "b"), (1, "c")],
        [2, 1],
        [2],
    )
    assert [
        stored[key] for key in ("ensemble_candidate_name", "ensembler_name", "iteration_number", "global_step")
    ] == ["pick", "complexity_regularized", 1, 20]
    assert build([Linear(ensemble, "d")], previous=second).architecture.replay_indices == [2, 1]


def test_architecture_round_trips_through_upstream(ensemble, upstream, build):
    text = build([Linear(ensemble, "a")], index=3).architecture.serialize(0, 7)
    theirs = upstream("ensemble").Architecture.deserialize(text).serialize(0, 7)
    assert ensemble.Architecture.deserialize(theirs).serialize(0, 7) == text


def test_previous_members_stay_if_listed_in_their_own_order(ensemble, build, assert_matches):
    a, b, c, new = (
        Linear(ensemble, name, start) for name, start in zip("abcd", (1.0, 10.0, 100.0, 1000.0), strict=True)
    )
    first, ensembler = build([a, b, c]), spy(ensemble)
    spec = build([new], previous=first, keep=[c, a], ensembler=ensembler)
    assert (spec.subnetwork_builders, [each.builder for each in spec.subnetwork_specs]) == ([a, c, new], [a, c, new])
    given = ensembler.built
    assert (given.previous_ensemble is first.ensemble, given.previous_iteration_checkpoint, given.training) == (
        True,
        "the checkpoint",
        True,
    )
    assert (len(given.subnetworks), len(given.previous_ensemble_subnetworks)) == (1, 2)
    assert_matches(run(spec.ensemble.logits), logits_of(1101 / 3))


@pytest.mark.parametrize("count", [1, 2], ids=["lone", "not_lone"])
def test_a_lone_builders_prune_hook_is_honoured(ensemble, build, count):
    first = build([Linear(ensemble, "a"), Linear(ensemble, "b")])
    new = [Linear(ensemble, name, prune_previous_ensemble=lambda previous: [1]) for name in "cd"[:count]]
    assert "".join(each.name for each in build(new, previous=first).subnetwork_builders) == (
        "bc" if count == 1 else "abcd"
    )


def test_the_old_train_hook_takes_the_ensemblers_place(ensemble, build, assert_matches):
    def halve(loss, var_list, logits, labels, iteration_step, summary):
        return var_list[0].assign(0.5)

    spec = build([Linear(ensemble, "a", build_mixture_weights_train_op=halve)])
    assert_matches(run(spec.ensemble.logits, after=[spec.train_op.train_op]), logits_of(0.5))


@pytest.mark.parametrize("hook", ["prune_previous_ensemble", "build_mixture_weights_train_op"])
def test_told_of_an_old_hook(ensemble, build, hook):
    first = build([Linear(ensemble, "a")])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        build([Linear(ensemble, "b", **{hook: lambda *_, **named: tf.no_op() if named else [0]})], previous=first)
    assert [each.category for each in caught if hook in str(each.message)] == [DeprecationWarning]


@pytest.mark.parametrize("mode", ["train", "eval", "infer"])
def test_each_mode_has_just_its_parts(ensemble, build, mode):
    spec = build([Linear(ensemble, "a")], mode)
    present = [
        spec.loss is not None,
        spec.adanet_loss is not None,
        spec.train_op is not None,
        bool(spec.eval_metrics.eval_metrics_ops()),
        bool(spec.export_outputs),
    ]
    assert present == [mode != "infer", mode != "infer", mode == "train", mode == "eval", mode == "infer"]


@pytest.mark.parametrize("kind", ["scalar", "vector", "matrix"])
def test_logits_and_penalty_are_numpys(ensemble, estimator, build, kind, assert_matches):
    builders = [Linear(ensemble, "a", 1.0, scale=2.0, complexity=3.0), Linear(ensemble, "b", -2.0, complexity=5.0)]
    ensembler = ensemble.ensemble.ComplexityRegularizedEnsembler(
        mixture_weight_type=kind, adanet_lambda=0.1, adanet_beta=0.01, use_bias=True
    )
    spec = build(builders, "eval", ensembler=ensembler)
    variables = [each.weight for each in spec.ensemble.weighted_subnetworks]
    weights = [
        np.random.default_rng(seed).normal(size=each.shape.as_list()).astype("f4")
        for seed, each in enumerate(variables)
    ]
    assigned = [*map(v1.assign, variables, weights), spec.ensemble.bias.assign([0.25])]
    parts = (
        [2 * X @ weights[0], X @ weights[1]]
        if kind == "matrix"
        else [logits_of(2) * weights[0], logits_of(-2) * weights[1]]
    )
    loss, penalty = (
        np.mean((sum(parts) + 0.25 - Y) ** 2),
        0.31 * np.abs(weights[0]).sum() + 0.51 * np.abs(weights[1]).sum(),
    )
    assert_matches(
        run([spec.ensemble.logits, spec.loss, spec.adanet_loss], assigned), [sum(parts) + 0.25, loss, loss + penalty]
    )


def test_a_matrix_starts_at_zero(ensemble, build, assert_matches):
    spec = build([Linear(ensemble, "a")], ensembler=ensemble.ensemble.ComplexityRegularizedEnsembler(None, "matrix"))
    assert_matches(run(spec.ensemble.logits), 0 * Y)


@pytest.mark.parametrize("mode", ["train", "eval", "infer"])
def test_the_ensembler_is_told_whether_it_trains(ensemble, build, mode):
    ensembler = spy(ensemble)
    build([Linear(ensemble, "a")], mode, ensembler=ensembler)
    assert ensembler.built.training == (mode == "train")


@pytest.mark.parametrize("form", ["instance", "function"])
def test_a_keras_optimizer_trains_the_mixture(ensemble, build, keras, form, assert_matches):
    with eagerly():
        optimizer = sgd(keras, 0.1) if form == "instance" else lambda: sgd(keras, 0.1)
    ensembler = ensemble.ensemble.ComplexityRegularizedEnsembler(optimizer)
    spec = build([Linear(ensemble, "a")], ensembler=ensembler)
    weight = run(spec.ensemble.weighted_subnetworks[0].weight, [spec.train_op.train_op])
    assert_matches(weight, 1 + 0.1 * np.mean(Y**2) / 2)


def test_order_does_not_matter_and_a_zero_weight_removes_a_member(ensemble, build, assert_matches):
    members = [Linear(ensemble, name, start, complexity=start) for name, start in (("a", 1.0), ("b", 2.0), ("c", 4.0))]
    ensembler = ensemble.ensemble.ComplexityRegularizedEnsembler(adanet_lambda=0.5, adanet_beta=0.1)
    specs = [build(each, "eval", ensembler=ensembler) for each in (members, members[::-1], members[:2])]
    with v1.Session() as session:
        session.run(v1.global_variables_initializer())

        def outcome(spec, weights):
            for each, weight in zip(spec.ensemble.weighted_subnetworks, weights, strict=True):
                session.run(each.weight.initializer, {each.weight.initializer.inputs[1]: weight})
            return session.run([spec.ensemble.logits, spec.adanet_loss])

        @given(st.lists(st.floats(-2, 2, width=16), min_size=3, max_size=3))
        def check(weights):
            assert_matches(outcome(specs[0], weights), outcome(specs[1], weights[::-1]), atol=1e-5)
            assert_matches(outcome(specs[0], [*weights[:2], 0]), outcome(specs[2], weights[:2]), atol=1e-5)

        check()


@pytest.mark.parametrize("is_multi", [False, True], ids=["one_head", "multi_head"])
def test_subnetwork_signatures_cover_the_whole_round(ensemble, estimator, build, is_multi, assert_as_recorded):
    heads = HEAD_WIDTHS if is_multi else None
    spec = build(
        [Linear(ensemble, "a", heads=heads)],
        "infer",
        offered=[Linear(ensemble, "loser", 3.0, scale=2.0, heads=heads)],
        head=multi_head(estimator) if is_multi else None,
        ensembler=ensemble.ensemble.MeanEnsembler(add_mean_last_layer_predictions=True),
        export_subnetwork_logits=True,
        export_subnetwork_last_layer=True,
    )
    assert_as_recorded([sorted(spec.export_outputs), sorted(map(str, spec.predictions))])
    assert_as_recorded(
        run(
            {name: each.outputs for name, each in spec.export_outputs.items() if "subnetwork" in name or "mean" in name}
        )
    )


def test_no_last_layer_gives_no_signature_for_it(ensemble, build):
    class Bare(Linear):
        def build_subnetwork(self, features, logits_dimension, training, iteration_step, summary, previous_ensemble):
            return SimpleNamespace(last_layer=None, logits=features["x"][:, :1])

    spec = build(
        [Bare(ensemble, "a")], "infer", ensembler=ensemble.ensemble.MeanEnsembler(), export_subnetwork_last_layer=True
    )
    assert sorted(spec.export_outputs) == ["predict", "regression", "serving_default"]


def test_mean_ensembler_averages(ensemble, build, assert_matches):
    builders = [Linear(ensemble, "a", 1.0), Linear(ensemble, "b", 2.0, scale=3.0)]
    spec = build(builders, "eval", ensembler=ensemble.ensemble.MeanEnsembler(add_mean_last_layer_predictions=True))
    assert_matches(run(spec.predictions), {"predictions": logits_of(3.5), "mean_last_layer": 2 * X})
    assert spec.adanet_loss is spec.loss


def test_told_that_a_mean_leaves_earlier_members_out(ensemble, build, assert_matches):
    """A mean leaves none out, so there is nothing to tell."""
    first = build([Linear(ensemble, "a", 100.0)], ensembler=ensemble.ensemble.MeanEnsembler())
    with warned(0, "earlier rounds"):
        spec = build([Linear(ensemble, "b")], previous=first, ensembler=ensemble.ensemble.MeanEnsembler())
        assert_matches(run(spec.ensemble.logits), logits_of(50.5))


def test_a_mean_of_unlike_last_layers_is_a_value_error(ensemble, build):
    def narrow(features, **_):
        return ensemble.Subnetwork(features["x"][:, :1], features["x"][:, :1], 1.0)

    builders = [Linear(ensemble, "a"), Linear(ensemble, "b", build_subnetwork=narrow)]
    with pytest.raises(ValueError):
        build(builders, "eval", ensembler=ensemble.ensemble.MeanEnsembler(add_mean_last_layer_predictions=True))


@pytest.mark.usefixtures("only_the_reference")
def test_an_architecture_of_a_later_schema_is_refused(ensemble, build):
    stored = json.loads(build([Linear(ensemble, "a")]).architecture.serialize(0, 7))
    with pytest.raises(ValueError, match="upgrade"):
        ensemble.Architecture.deserialize(json.dumps({**stored, "schema": 2}))


def test_eval_metrics_are_the_heads_the_users_and_the_architecture(ensemble, build, assert_matches):
    def metric_fn(predictions, labels):
        return {"mae": v1.metrics.mean_absolute_error(labels, predictions["predictions"])}

    metrics = build(
        [Linear(ensemble, "a"), Linear(ensemble, "b")], "eval", metric_fn=metric_fn
    ).eval_metrics.eval_metrics_ops()
    values = run({name: value for name, (value, _) in metrics.items()}, [[update for _, update in metrics.values()]])
    (text,) = v1.Summary.FromString(values.pop("architecture/adanet/ensembles")).value[0].tensor.string_val
    loss = np.mean(Y**2) / 4
    assert_matches(
        values,
        {
            "loss": loss,
            "average_loss": loss,
            "mae": np.abs(Y).mean() / 2,
            "label/mean": Y.mean(),
            "prediction/mean": Y.mean() / 2,
        },
    )
    assert text == b"| a | b |"
    with pytest.raises(ValueError):
        build([Linear(ensemble, "c")], metric_fn=lambda logits: {})


def test_user_code_sees_the_ensembles_step_and_variables_and_trains_only_those(ensemble, build, assert_matches):
    real_step, hook, seen = v1.train.create_global_step(), v1.train.SessionRunHook(), {}

    def train(given):
        seen.update(step=v1.train.get_or_create_global_step(), trainable=v1.trainable_variables())
        op = v1.train.GradientDescentOptimizer(0.1).minimize(given.loss, seen["step"])
        return ensemble.subnetwork.TrainOpSpec(op, hooks=[hook])

    spec = build([Linear(ensemble, "a")], ensembler=spy(ensemble, on_train=train))
    (weighted,) = spec.ensemble.weighted_subnetworks
    assert ([each.name for each in seen["trainable"]], spec.train_op.hooks) == ([weighted.weight.name], (hook,))
    assert seen["step"].name in [each.name for each in spec.variables]
    found = run([real_step, seen["step"], weighted.weight, weighted.subnetwork.logits], [spec.train_op.train_op])
    assert_matches(found, [0, 1, 1 + 0.1 * np.mean(Y**2) / 2, logits_of(1)])
    assert (v1.train.get_global_step() is real_step, len(v1.trainable_variables())) == (True, 2)


def test_nothing_stays_changed_after_an_error(ensemble, build):
    def fail(_):
        raise OSError

    step, own, functions = (
        v1.train.create_global_step(),
        v1.get_variable("own", []),
        (v1.train.get_global_step, v1.summary.scalar),
    )
    with pytest.raises(OSError):
        build([Linear(ensemble, "a")], ensembler=spy(ensemble, on_build=fail))
    assert (v1.train.get_global_step, v1.summary.scalar) == functions
    assert (v1.train.get_global_step() is step, v1.trainable_variables()[0] is own) == (True, True)


def test_strategies(ensemble):
    a, b, old = (Linear(ensemble, name) for name in ("a", "b", "old"))
    kinds = ensemble.ensemble.SoloStrategy, ensemble.ensemble.GrowStrategy, ensemble.ensemble.AllStrategy
    assert [[tuple(each) for each in kind().generate_ensemble_candidates([a, b], [old])] for kind in kinds] == [
        [("a_solo", (a,), ()), ("b_solo", (b,), ())],
        [("a_grow", (a,), (old,)), ("b_grow", (b,), (old,))],
        [("all", (a, b), (old,))],
    ]


@pytest.mark.parametrize("parts", [(None, 1, 1), (1, None, 1), (1, 1, None), ({"a": 1}, 1, 1), (1, 1, 1, [])], ids=str)
def test_a_bad_subnetwork_is_a_value_error(ensemble, parts):
    with pytest.raises(ValueError):
        ensemble.Subnetwork(*parts)
