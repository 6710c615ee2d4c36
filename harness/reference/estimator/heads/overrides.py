"""The refusal of a subclass whose override would have no effect."""

from harness.reference._unsupported import refuse


def refuse_overrides(head: object, *names: str) -> None:
    """Refuse a head whose class defines one of these members, which Estimator's head uses and ours does not."""
    for name in names:
        if hasattr(type(head), name):
            refuse(f"Overriding {name} in {type(head).__name__}", "Override the public method that uses it.")
