"""Drops the attributes that the target does not know and that change no answer. It logs an error for each."""

from collections.abc import Iterator

from harness.findings import Finding, FindingKind
from harness.models.repair.draft import Draft
from harness.portability import snapshot
from harness.portability.attributes import plain
from harness.portability.inspection import HINTS

DROPPED_ATTRIBUTES = FindingKind("dropped_attributes", "Dropped attributes that change nothing: {names}.")


def drop_inert_attributes(draft: Draft) -> Iterator[Finding]:
    """Edit the draft, and yield what was changed."""
    newest = snapshot.load(snapshot.releases()[-1])
    dropped = set()
    for _, node in draft.nodes():
        if node.op not in draft.target.ops:
            continue
        for name in set(node.attr) - set(draft.target.ops[node.op]["attributes"]):
            defaults = newest.defaults(node.op)
            if name in defaults and (name in HINTS or plain(node.attr[name]) == defaults[name]):
                del node.attr[name]
                dropped.add(f"{node.op}.{name}")
    if dropped:
        yield DROPPED_ATTRIBUTES.at(names=", ".join(sorted(dropped)))
