"""A three-round AdaNet search with Keras layers as members: `tfharness run search.py OUT`."""

import sys

import adanet
import numpy as np
import tensorflow as tf

v1 = tf.compat.v1


def points(seed):
    """Made-up data. The label is a sum over three inputs, and each member sees only one of them."""
    x = np.random.default_rng(seed).uniform(-1, 1, (512, 3)).astype("float32")
    y = np.sin(3 * x[:, :1]) + 2 * x[:, 1:2] ** 2 + x[:, 2:] - 2 / 3
    return tf.data.Dataset.from_tensor_slices(({"x": x}, y)).batch(64)


class OneInput(adanet.subnetwork.Builder):
    def __init__(self, column):
        self.column = column

    @property
    def name(self):
        return f"input_{self.column}"

    def build_subnetwork(self, features, logits_dimension, training, iteration_step, summary, previous_ensemble):
        hidden = tf.keras.layers.Dense(16, activation="tanh")(features["x"][:, self.column, None])
        return adanet.Subnetwork(hidden, tf.keras.layers.Dense(logits_dimension)(hidden), complexity=1.0)

    def build_subnetwork_train_op(self, subnetwork, loss, var_list, labels, iteration_step, summary, previous_ensemble):
        return v1.train.AdamOptimizer(0.05).minimize(loss, var_list=var_list)


def main(model_dir):
    tf.keras.utils.set_random_seed(1)  # Keras draws its layers' seeds from Python, and not from the graph.
    search = adanet.Estimator(
        tf.estimator.RegressionHead(),
        adanet.subnetwork.SimpleGenerator([OneInput(column) for column in range(3)]),
        max_iteration_steps=300,
        max_iterations=3,
        ensemblers=[
            adanet.ensemble.ComplexityRegularizedEnsembler(lambda: v1.train.AdamOptimizer(0.05), use_bias=True)
        ],
        evaluator=adanet.Evaluator(lambda: points(1)),
        config=tf.estimator.RunConfig(model_dir, tf_random_seed=1),
    )
    # The winner of the first round is the best single member.
    for label, max_steps in (("best single member", 300), ("ensemble", 900)):
        search.train(lambda: points(0).repeat(), max_steps=max_steps)
        print(f"{label}: held-out loss {search.evaluate(lambda: points(2))['loss']:.3f}")
    for member in search.describe_ensemble(lambda: points(2))["members"]:
        print(f"round {member['round']}: {member['builder']} with weight {member['weight']:.2f}")

    receiver = tf.estimator.export.build_parsing_serving_input_receiver_fn(
        {"x": tf.io.FixedLenFeature([3], tf.float32)}
    )
    served = tf.saved_model.load(search.export_saved_model(f"{model_dir}/export", receiver))
    request = tf.train.Example(features={"feature": {"x": {"float_list": {"value": [0.5, 0.75, 0.0]}}}})
    answer = served.signatures["serving_default"](inputs=tf.constant([request.SerializeToString()]))["outputs"]
    print(f"served {answer[0, 0]:.2f} for a true {np.sin(3 * 0.5) + 2 * 0.75**2 - 2 / 3:.2f}")


if __name__ == "__main__":
    main(sys.argv[1])
