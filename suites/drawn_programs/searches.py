"""Programs that search for an ensemble, with drawn members, ensemblers, strategies and ways to choose."""

import functools
import json
from dataclasses import dataclass

import tensorflow as tf

from ..ensemble.members import Linear, X
from .drawing import Call, Name, build
from .observed import events_in, exported, variables_of
from .tasks import Task, binary, multi_class, regression, single_task

v1 = tf.compat.v1
WEIGHTS = ("kernel", "mixture_weight", "bias", "global_step", "adanet_loss")


def mean_feature(features):
    return {"mean_x": v1.metrics.mean(features["x"])}


def member(draw, name):
    start, rate = round(draw.uniform(-1, 1), 2), draw.one_of(0.01, 0.03)
    return Call("Linear", name, start, rate, scale=draw.one_of(0.5, 1.0), complexity=draw.one_of(1.0, 3.0))


def mixing(draw):
    """The arguments of a ComplexityRegularizedEnsembler."""
    return draw.some_of(
        mixture_weight_type=["vector", "matrix"],
        mixture_weight_initializer=[Call("v1.constant_initializer", 0.3)],
        adanet_lambda=[0.05],
        adanet_beta=[0.02],
        use_bias=[True],
    )


@dataclass
class SearchProgram:
    task: Task
    search: Call
    steps: int

    @classmethod
    def drawn(cls, draw, number):
        task = single_task(draw, (len(X),), [regression, multi_class, binary][number % 3])
        task.head.keywords.pop("loss_fn", None)  # An export has none of the features that one may ask for.
        settings = mixing(draw)
        if draw.chance():
            settings |= {"warm_start_mixture_weights": True, "model_dir": Name("folder")}
        optimizer = Call("v1.train.GradientDescentOptimizer", 0.05)
        # Each round has rivals, since adanet averages the loss of a lone candidate only when it writes summaries.
        strategies = draw.one_of(["Grow"], ["All", "Grow"], ["Solo", "All"], ["Solo"])
        options = draw.some_of(
            evaluator=[Call("adanet.Evaluator", Name("batches"), steps=1, **draw.some_of(metric_name=["loss"]))],
            metric_fn=[mean_feature],
            adanet_loss_decay=[0.5],
            enable_ensemble_summaries=[False],
            enable_subnetwork_summaries=[False],
            export_subnetwork_logits=[True],
            export_subnetwork_last_layer=[False],
            max_iterations=[2],
        )
        if "evaluator" in options:  # Without one, adanet's `force_grow` does not bind the last round.
            options |= draw.some_of(force_grow=[True])
        search = Call(
            "adanet.Estimator",
            task.head,
            Call("adanet.subnetwork.SimpleGenerator", [member(draw, name) for name in ("first", "second")]),
            max_iteration_steps=2,
            ensemblers=[Call("adanet.ensemble.ComplexityRegularizedEnsembler", optimizer, **settings)],
            ensemble_strategies=[Call(f"adanet.ensemble.{name}Strategy") for name in strategies],
            **options,
        )
        return cls(task, search, draw.one_of(3, 4))

    def __str__(self):
        return f"{self.search}.train(max_steps={self.steps})"

    def run(self, ensemble, estimator, folder):
        def batches():
            return tf.data.Dataset.from_tensors(({"x": X, **self.task.features}, self.task.labels)).repeat()

        config = Call("estimator.RunConfig", checkpoint_save_graph_def=False)
        model = build(
            Call(
                self.search.path, *self.search.arguments, model_dir=str(folder), config=config, **self.search.keywords
            ),
            adanet=ensemble,
            estimator=estimator,
            batches=batches,
            folder=str(folder),
            Linear=functools.partial(Linear, ensemble),
        )
        model.train(batches, max_steps=self.steps)
        receiver = estimator.export.build_raw_serving_input_receiver_fn({"x": tf.constant(X)})
        return {
            "architectures": [_architecture(path) for path in sorted(folder.glob("architecture-*.json"))],
            "weights": {name: value for name, value in variables_of(model).items() if name.endswith(WEIGHTS)},
            "metrics": model.evaluate(batches, steps=1),
            "tags": _tags(folder),
            "export": exported(model.export_saved_model(str(folder / "export"), receiver), "predict", x=X[:2]),
        }


def _architecture(path):
    return {key: value for key, value in json.loads(path.read_text()).items() if key != "schema"}


def _tags(folder):
    """Without their steps, since adanet stores a scalar at the step before."""
    return list(events_in(folder))
