"""The statuses of results. Each knows its exit code and what it shows, so a new one is one line here."""

from enum import Enum, IntEnum, auto


class ExitCode(IntEnum):
    """What a command exits with."""

    SUCCESS = 0
    FAILURE = 1
    BAD_INPUT = 2
    NO_ENVIRONMENT = 3
    INTERRUPTED = 130


class Evidence(Enum):
    """What a status shows about the thing under test, whatever was expected of it."""

    RIGHT = auto()
    WRONG = auto()
    DOUBTFUL = auto()  # It was tried, and that settled nothing. `--strict` fails on it.
    NONE = auto()  # It was not tried.


class Status(str, Enum):
    """The outcome of a case, a benchmark or a model. Reports list statuses in this order."""

    exit_code: ExitCode
    evidence: Evidence

    PASSED = "passed", ExitCode.SUCCESS, Evidence.RIGHT
    EXPECTED_FAILURE = "expected_failure", ExitCode.SUCCESS, Evidence.WRONG
    UNSUPPORTED = "unsupported", ExitCode.SUCCESS, Evidence.NONE
    FASTER = "faster", ExitCode.SUCCESS, Evidence.RIGHT
    SAME = "same", ExitCode.SUCCESS, Evidence.RIGHT
    INCONCLUSIVE = "inconclusive", ExitCode.SUCCESS, Evidence.DOUBTFUL
    OK = "ok", ExitCode.SUCCESS, Evidence.RIGHT
    UNSURE = "unsure", ExitCode.SUCCESS, Evidence.DOUBTFUL
    ADDED = "added", ExitCode.SUCCESS, Evidence.RIGHT
    REPAIRED = "repaired", ExitCode.SUCCESS, Evidence.RIGHT

    FAILED = "failed", ExitCode.FAILURE, Evidence.WRONG
    UNEXPECTED_PASS = "unexpected_pass", ExitCode.FAILURE, Evidence.RIGHT
    CRASHED = "crashed", ExitCode.FAILURE, Evidence.WRONG
    TIMED_OUT = "timed_out", ExitCode.FAILURE, Evidence.WRONG
    SLOWER = "slower", ExitCode.FAILURE, Evidence.WRONG
    MISSING = "missing", ExitCode.FAILURE, Evidence.WRONG
    BREAKS = "breaks", ExitCode.FAILURE, Evidence.WRONG
    DIFFERS = "differs", ExitCode.FAILURE, Evidence.WRONG
    LOAD_FAILED = "load_failed", ExitCode.FAILURE, Evidence.WRONG
    RUN_FAILED = "run_failed", ExitCode.FAILURE, Evidence.WRONG
    CONVERT_FAILED = "convert_failed", ExitCode.FAILURE, Evidence.WRONG
    NO_INPUTS = "no_inputs", ExitCode.FAILURE, Evidence.WRONG
    REFUSED = "refused", ExitCode.FAILURE, Evidence.WRONG
    CHANGED = "changed", ExitCode.FAILURE, Evidence.WRONG
    DIVERGES = "diverges", ExitCode.FAILURE, Evidence.WRONG
    UNREPAIRABLE = "unrepairable", ExitCode.FAILURE, Evidence.WRONG

    BAD_INPUT = "bad_input", ExitCode.BAD_INPUT, Evidence.NONE
    ENVIRONMENT_FAILED = "environment_failed", ExitCode.NO_ENVIRONMENT, Evidence.NONE

    def __new__(cls, word: str, exit_code: ExitCode, evidence: Evidence) -> "Status":
        status = str.__new__(cls, word)
        status._value_ = word
        status.exit_code = exit_code
        status.evidence = evidence
        return status

    def __str__(self) -> str:
        return str(self.value)

    @classmethod
    def named(cls, word: str) -> "Status":
        """Return the status that is stored as `word`, or raise ValueError."""
        for status in cls:
            if status.value == word:
                return status
        raise ValueError(f"{word!r} is not a status")


CASE_FAULTS = (Status.FAILED, Status.CRASHED, Status.TIMED_OUT)
"""The ways in which a case can fail, and so what an expectation can excuse."""

MODEL_RUNS = (Status.OK, Status.DIFFERS, Status.INCONCLUSIVE)
"""The statuses of a model that loaded and answered."""

MODEL_DOES_NOT_RUN = (Status.LOAD_FAILED, Status.RUN_FAILED, Status.CONVERT_FAILED, Status.CRASHED, Status.TIMED_OUT)
"""The statuses of a model that was tried, and could not answer."""
