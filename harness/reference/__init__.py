"""The reference implementation. It needs TensorFlow and NumPy, and nothing else."""

__all__ = ["install"]


def install() -> None:
    """Make `tf.estimator`, `tf.compat.v1.estimator`, `tf.keras.estimator` and `import adanet` mean ours.

    So do the private paths that libraries import, such as `tensorflow_estimator.python.estimator.head`, and the
    names that left with Estimator, such as `tf.data.experimental.CheckpointInputPipelineHook`. Call it before
    the program looks those names up. `tfharness run` does so for a script that you would not edit. It adds a folder to
    PYTHONPATH, by which the Python processes that this one starts get the same names.

    Example:
        >>> import harness.reference
        >>> harness.reference.install()
        >>> import tensorflow as tf
        >>> config = tf.estimator.RunConfig(save_checkpoints_steps=100)
    """
    # Here, so that importing one system does not import them all.
    from harness.reference.aliases import children, modules

    modules.publish_all()
    children.pass_on()
