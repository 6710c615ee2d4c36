"""Conditions on versions, such as `>=2.16, !=2.18`."""

import math
import operator
import re
from dataclasses import dataclass

from packaging.version import Version

from harness.results.model import NIGHTLY

_CLAUSE = re.compile(r"(==|!=|<=|>=|<|>)?\s*(\d+(?:\.\d+)*)(?:\.\*)?")
_OPERATORS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}


@dataclass(frozen=True)
class Condition:
    """Each clause compares only the digits that it spells out, so `<=2.15` holds for 2.15.1."""

    clauses: tuple[tuple[str, tuple[int, ...]], ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Condition":
        """Return the condition that `text` states, or raise ValueError. An empty one always holds."""
        if not text.strip():
            return cls()
        clauses = []
        for clause in text.split(","):
            match = _CLAUSE.fullmatch(clause.strip())
            if not match:
                raise ValueError(f'{text!r} is not a version condition; write one like "2.15" or ">=2.16, <2.20"')
            clauses.append((match[1] or "==", tuple(map(int, match[2].split(".")))))
        if len({version for symbol, version in clauses if symbol == "=="}) > 1:
            raise ValueError(f"{text!r} can never hold, as a comma means 'and'; write a range, or several entries")
        return cls(tuple(clauses))

    def holds(self, version: str) -> bool:
        """Return whether `version` meets every clause. `nightly` is later than any version."""
        if not self.clauses:
            return True
        digits = (math.inf,) if version == NIGHTLY else (*Version(version).release, 0, 0)
        return all(_OPERATORS[symbol](digits[: len(bound)], bound) for symbol, bound in self.clauses)


def release_of(version: str) -> str:
    """Return `2.15` for `2.15.1`."""
    parsed = Version(version)
    return f"{parsed.major}.{parsed.minor}"
