"""Stand-ins for the names of `tf.estimator` that are not supported. Each raises when it is used, with a remedy."""

from harness.reference._unsupported import unsupported


def canned(name: str) -> type:
    """Return the stand-in for a canned estimator."""
    return unsupported(f"The canned estimator tf.estimator.{name}", "Write its model_fn, with a head.")


def other(name: str, remedy: str) -> type:
    """Return the stand-in for any other name in `tf.estimator`."""
    return unsupported(f"tf.estimator.{name}", remedy)
