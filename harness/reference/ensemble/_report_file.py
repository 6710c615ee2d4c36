"""The reports of the rounds that are over, in the JSON that adanet reads and writes."""

import json
from collections.abc import Sequence

import tensorflow as tf

from harness.compat.files import write_atomically
from harness.reference.ensemble._reports import MaterializedReport

_FILENAME = "iteration_reports.json"


def read_reports(folder: str, before_round: int) -> list[MaterializedReport]:
    """Return the reports of the rounds before that one, the oldest first. Raises ValueError for a damaged file."""
    path = tf.io.gfile.join(folder, _FILENAME)
    if not tf.io.gfile.exists(path):
        return []
    try:
        with tf.io.gfile.GFile(path, "rb") as file:
            rounds = json.load(file)
        return [
            MaterializedReport(stored["iteration_number"], **report)
            for stored in rounds
            for report in stored["subnetwork_reports"]
            if stored["iteration_number"] < before_round
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} does not hold a search's reports ({error!r}). Restore it.") from None


def write_reports(folder: str, number: int, reports: Sequence[MaterializedReport]) -> None:
    """Record the reports of round `number`, in the place of any that a killed run left for it."""
    by_round: dict[int, list[dict[str, object]]] = {}
    for report in [*read_reports(folder, before_round=number), *reports]:
        fields = report._asdict()
        by_round.setdefault(fields.pop("iteration_number"), []).append(fields)
    rounds = [{"iteration_number": key, "subnetwork_reports": stored} for key, stored in by_round.items()]
    write_atomically(tf.io.gfile.join(folder, _FILENAME), json.dumps(rounds, default=_as_text))


def _as_text(value: object) -> str:
    """Return the text of a value that JSON has no type for, such as the bytes of a string tensor."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)
