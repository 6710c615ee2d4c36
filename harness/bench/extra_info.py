"""A benchmark's `extra_info`, which is the user's to fill with anything."""

import json
import math
import numbers
from collections.abc import Mapping

from harness.findings import Json


def counts_in(extra_info: object) -> dict[str, float]:
    """Return the finite numbers of its `counts`. Whatever else has that name is not meant for us."""
    counts = extra_info.get("counts") if isinstance(extra_info, Mapping) else None
    if not isinstance(counts, Mapping):
        return {}
    return {
        str(name): float(count)
        for name, count in counts.items()
        if isinstance(count, numbers.Real) and math.isfinite(count)
    }


def as_json(extra_info: object) -> Json:
    """Return it with each value that JSON cannot hold as text."""
    if isinstance(extra_info, Mapping):
        return {str(name): _value_as_json(value) for name, value in extra_info.items()}
    return _value_as_json(extra_info)


def _value_as_json(value: object) -> Json:
    try:
        return json.loads(json.dumps(value, allow_nan=False, default=repr))
    except (TypeError, ValueError):  # A key that is no string, a cycle, or NaN.
        return repr(value)
