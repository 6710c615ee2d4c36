"""The reference implementation. It needs TensorFlow and NumPy, and nothing else."""

__all__ = ["install"]


def install() -> None:
    """Make `tf.estimator`, `tf.compat.v1.estimator`, `tf.keras.estimator` and `import adanet` mean ours.

    Call it before the program looks those names up. `tfharness run` does so for a script that you would not edit.

    Example:
        >>> import harness.reference
        >>> harness.reference.install()
        >>> import tensorflow as tf
        >>> config = tf.estimator.RunConfig(save_checkpoints_steps=100)
    """
    # Here, so that importing one system does not import them all.
    from harness.compat import namespaces
    from harness.reference import ensemble, estimator, keras_conversion

    namespaces.publish_estimator(estimator)
    namespaces.publish_keras_estimator(keras_conversion)
    namespaces.publish(ensemble, "adanet")
