"""One tf.estimator script for a laptop and for a cluster. TF_CONFIG says which task a process is, if any."""

import sys

import numpy as np
import tensorflow as tf

SHOP = tf.feature_column.categorical_column_with_hash_bucket("shop", 100)
COLUMNS = [tf.feature_column.numeric_column("price"), tf.feature_column.embedding_column(SHOP, 4)]


def sales(seed):
    """Made-up offers, which sell if they are cheap for their shop."""
    random = np.random.default_rng(seed)
    shop, price = random.integers(0, 4, 2048), random.uniform(-1, 1, 2048).astype("float32")
    features = {"shop": np.array(["north", "east", "south", "west"])[shop], "price": price}
    return tf.data.Dataset.from_tensor_slices((features, (price < shop / 2 - 0.75).astype("int64")))


def train_input_fn(config):
    own_share = sales(0).shard(config.num_worker_replicas, config.global_id_in_cluster)
    return own_share.repeat().shuffle(1024).batch(64)


def main(model_dir):
    tf.get_logger().setLevel("INFO")
    config = tf.estimator.RunConfig(model_dir, save_checkpoints_steps=500)
    model = tf.estimator.DNNClassifier([16], COLUMNS, optimizer="Adam", config=config)
    receiver = tf.estimator.export.build_parsing_serving_input_receiver_fn(
        tf.feature_column.make_parse_example_spec(COLUMNS)
    )
    exporter = tf.estimator.FinalExporter("final", receiver)
    metrics, exports = tf.estimator.train_and_evaluate(
        model,
        tf.estimator.TrainSpec(train_input_fn, max_steps=3000),
        tf.estimator.EvalSpec(lambda: sales(1).batch(256), exporters=exporter, start_delay_secs=0, throttle_secs=30),
    )
    if metrics:  # Only the task that evaluates has them.
        print(f"accuracy {metrics['accuracy']:.3f}")
        print(f"exported {exports[0].decode()}")


if __name__ == "__main__":
    main(sys.argv[1])
