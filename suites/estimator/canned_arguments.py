"""Feature columns, and the arguments for each family of canned estimator."""

import tensorflow as tf

columns = tf.feature_column

SIZE = columns.numeric_column("size")
COLOUR = columns.categorical_column_with_vocabulary_list("colour", ["red", "green", "blue"])
DENSE = [SIZE, columns.embedding_column(COLOUR, 2)]
WIDE = [COLOUR, columns.bucketized_column(SIZE, [1.5])]
ARGUMENTS = {
    "Baseline": {"optimizer": "RMSProp"},
    "Linear": {"feature_columns": [SIZE, *WIDE], "sparse_combiner": "mean"},
    "DNN": {"hidden_units": [3, 2], "feature_columns": DENSE, "optimizer": "Adam", "activation_fn": tf.tanh},
    "DNNLinearCombined": {
        "linear_feature_columns": WIDE,
        "dnn_feature_columns": DENSE,
        "dnn_hidden_units": [3],
        "dnn_activation_fn": tf.tanh,
        "batch_norm": True,
    },
}
