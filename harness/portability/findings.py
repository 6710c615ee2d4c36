"""What a rule finds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """`status` is `breaks`, `unsure`, or `ok` for what is only worth a warning."""

    status: str
    text: str
    remedy: str = ""
