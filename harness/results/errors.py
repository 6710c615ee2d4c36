"""The errors that a command reports without a traceback."""

from typing import ClassVar


class HarnessError(Exception):
    """A problem whose message names the cause and the remedy."""

    status: ClassVar[str]


class BadInputError(HarnessError):
    status = "bad_input"


class EnvironmentFailedError(HarnessError):
    status = "environment_failed"
