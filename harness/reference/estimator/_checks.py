"""Checks of the arguments that several classes take."""


def check_limits(steps: int | None, max_steps: int | None) -> None:
    if steps is not None and max_steps is not None:
        raise ValueError("Training has two limits. Give `steps` or `max_steps`.")
    require_positive(steps=steps, max_steps=max_steps)


def require_positive(**counts: float | None) -> None:
    for name, count in counts.items():
        if count is not None and count <= 0:
            raise ValueError(f"{name} is {count}. Give a number above 0, or None.")
