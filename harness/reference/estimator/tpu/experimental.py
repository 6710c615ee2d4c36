"""`tf.compat.v1.estimator.tpu.experimental`, which is refused."""

from harness.reference._unsupported import unsupported

__all__ = ["EmbeddingConfigSpec"]

EmbeddingConfigSpec = unsupported(
    "tf.estimator.tpu.experimental.EmbeddingConfigSpec", "Use tf.feature_column.embedding_column, on a CPU or a GPU."
)
