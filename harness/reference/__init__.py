"""The reference implementation. It needs TensorFlow and NumPy, and nothing else."""

__all__ = ["install"]


def install() -> None:
    """Make `tf.estimator` and `tf.compat.v1.estimator` mean ours, on any runtime.

    Call it before the program looks those names up. `tfharness run` does so for a script that you would not edit.
    """
    # Here, so that importing one system does not import them all.
    from harness.compat import namespaces
    from harness.reference import estimator

    namespaces.publish_estimator(estimator)
