"""The facts behind a result, as data. Sentences are made from them, and are never parsed back.

This is the lowest layer, so that the portability rules, which the reference uses too, can yield findings.
"""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

Json: TypeAlias = "bool | int | float | str | list[Json] | dict[str, Json] | None"


@dataclass(frozen=True)
class Finding:
    """One fact behind a result. `FindingKind.at` makes one.

    Attributes:
        kind: What a program groups by, such as `unknown_op`. A kind keeps its name in later releases.
        message: The fact as a sentence.
        remedy: What the user can do about it.
        is_warning: Whether it only adds a doubt, and is not the reason for the result's status.
        signature, input, output, node, op, file: Where it is, as far as each applies.
        facts: Its figures and other particulars.
    """

    kind: str
    message: str
    remedy: str = ""
    is_warning: bool = False
    signature: str = ""
    input: str = ""
    output: str = ""
    node: str = ""
    op: str = ""
    file: str = ""
    facts: dict[str, Json] = field(default_factory=dict)

    def as_warning(self) -> "Finding":
        """Return the same fact, as one that does not decide the status."""
        return dataclasses.replace(self, is_warning=True)


@dataclass(frozen=True)
class FindingKind:
    """A kind of finding, declared beside the code that finds it.

    `message` and `remedy` are `str.format` templates over a finding's place and facts:

        UNKNOWN_OP = FindingKind("unknown_op", "Op {op} is unknown there.", "Serve it on {oldest} or later.")
        UNKNOWN_OP.at(op="DecodeWebP", node="preprocess/decode", oldest="2.20")
    """

    name: str
    message: str
    remedy: str = ""
    is_warning: bool = False

    def at(
        self,
        *,
        signature: str = "",
        input: str = "",
        output: str = "",
        node: str = "",
        op: str = "",
        file: str = "",
        **facts: Json,
    ) -> Finding:
        """Return a finding of this kind, at a place and with its facts."""
        place = {"signature": signature, "input": input, "output": output, "node": node, "op": op, "file": file}
        return Finding(
            kind=self.name,
            message=self.message.format(**place, **facts),
            remedy=self.remedy.format(**place, **facts),
            is_warning=self.is_warning,
            facts=facts,
            **place,
        )


def describe(findings: Iterable[Finding], separator: str = "\n") -> str:
    """Return the findings' messages and then their remedies, with each sentence said once."""
    findings = list(findings)
    sentences = [finding.message for finding in findings] + [finding.remedy for finding in findings]
    return separator.join(sentence for sentence in dict.fromkeys(sentences) if sentence)
