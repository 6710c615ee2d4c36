"""The statuses of results. Each has its exit code, what it shows and its meaning, which docs/statuses.md prints."""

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
    """The case passes, or a score of the grid is within its limit."""
    EXPECTED_FAILURE = "expected_failure", ExitCode.SUCCESS, Evidence.WRONG
    """The case fails, and an expectation says why."""
    UNSUPPORTED = "unsupported", ExitCode.SUCCESS, Evidence.NONE
    """The runtime or the implementation lacks what the case or the loader needs. It is never counted as a pass."""
    FASTER = "faster", ExitCode.SUCCESS, Evidence.RIGHT
    """The benchmark takes less time on the candidate, by more than the least effect."""
    SAME = "same", ExitCode.SUCCESS, Evidence.RIGHT
    """The two sides were compared and agree: in time for `bench`, and within the tolerance for `diff` and `explain`."""
    SMALL = "small", ExitCode.SUCCESS, Evidence.RIGHT
    """If the benchmark's time has changed, it is by less than twice the least effect."""
    INCONCLUSIVE = "inconclusive", ExitCode.SUCCESS, Evidence.DOUBTFUL
    """It ran, and that settled nothing: a timing was too noisy, or too little of a model could be compared."""
    OK = "ok", ExitCode.SUCCESS, Evidence.RIGHT
    """`check` compared the answers and they agree, `inspect` knows of no obstacle, or `repair` found nothing to fix."""
    UNSURE = "unsure", ExitCode.SUCCESS, Evidence.DOUBTFUL
    """`inspect` found something that depends on the server, or that only a run can settle."""
    ADDED = "added", ExitCode.SUCCESS, Evidence.RIGHT
    """NEW has a signature, an output or an asset that OLD lacks."""
    REPAIRED = "repaired", ExitCode.SUCCESS, Evidence.RIGHT
    """The repaired copy is written. The findings list each change."""

    FAILED = "failed", ExitCode.FAILURE, Evidence.WRONG
    """The case or the benchmark fails, a score of the grid is past its limit, or an expectation matches no case."""
    UNEXPECTED_PASS = "unexpected_pass", ExitCode.FAILURE, Evidence.RIGHT
    """The case passes, and an expectation says that it fails."""
    CRASHED = "crashed", ExitCode.FAILURE, Evidence.WRONG
    """The worker died. That costs one result, and a new worker takes the rest."""
    TIMED_OUT = "timed_out", ExitCode.FAILURE, Evidence.WRONG
    """The worker took longer than `--timeout`. That costs one result, and a new worker takes the rest."""
    SLOWER = "slower", ExitCode.FAILURE, Evidence.WRONG
    """The benchmark regressed on the candidate: in time, in its first call, in a count or in peak memory."""
    MISSING = "missing", ExitCode.FAILURE, Evidence.WRONG
    """The benchmark is absent on one side."""
    BREAKS = "breaks", ExitCode.FAILURE, Evidence.WRONG
    """`inspect` predicts that a loader fails for some valid input. It exits 1 only for a runtime named with `--tf`."""
    DIFFERS = "differs", ExitCode.FAILURE, Evidence.WRONG
    """The answers differ from the first runtime's, the first loader's or a Keras writer's, or will by `inspect`."""
    LOAD_FAILED = "load_failed", ExitCode.FAILURE, Evidence.WRONG
    """The model does not load. The findings name the op or the attribute, and the remedy."""
    RUN_FAILED = "run_failed", ExitCode.FAILURE, Evidence.WRONG
    """The model loads, and a call fails or gives NaN for an ordinary request."""
    CONVERT_FAILED = "convert_failed", ExitCode.FAILURE, Evidence.WRONG
    """The model could not be converted to LiteRT or ONNX. The findings name the op and the remedy."""
    NO_INPUTS = "no_inputs", ExitCode.FAILURE, Evidence.WRONG
    """No generated input worked anywhere. Give real requests with `--inputs`."""
    REFUSED = "refused", ExitCode.FAILURE, Evidence.WRONG
    """The model writes files or holds Python code, and `--allow-writes` or `--allow-code` was not given."""
    CHANGED = "changed", ExitCode.FAILURE, Evidence.WRONG
    """`diff` found a difference that would break a client of OLD."""
    DIVERGES = "diverges", ExitCode.FAILURE, Evidence.WRONG
    """In `explain`, the answers differ or NEW lacks the signature."""
    UNREPAIRABLE = "unrepairable", ExitCode.FAILURE, Evidence.WRONG
    """A cause has no repair, or the copy could not be proved. The findings say which, and nothing is written."""

    BAD_INPUT = "bad_input", ExitCode.BAD_INPUT, Evidence.NONE
    """An option or a file is wrong, `--case` names nothing, or the run tested nothing, or nothing of an `--impl`."""
    ENVIRONMENT_FAILED = "environment_failed", ExitCode.NO_ENVIRONMENT, Evidence.NONE
    """A runtime could not be had, its results are absent, or the harness failed on one item. The others still run."""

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
