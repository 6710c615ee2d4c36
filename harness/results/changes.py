"""What broke, what was fixed and what vanished between two runs."""

from dataclasses import dataclass, field

from harness.results.model import Result, Run


@dataclass(frozen=True)
class Change:
    id: str
    runtime: str
    before: str
    after: str


@dataclass(frozen=True)
class Changes:
    broke: list[Change] = field(default_factory=list)
    fixed: list[Change] = field(default_factory=list)
    vanished: list[Change] = field(default_factory=list)

    def by_kind(self) -> dict[str, list[Change]]:
        return vars(self)


def changes_since(before: Run, after: Run) -> Changes:
    """Compare runtime by runtime. Two runs of one runtime each are compared even if the runtimes differ."""
    renamed = dict(zip(before.runtimes, after.runtimes, strict=False))
    if len(before.runtimes) != 1 or len(after.runtimes) != 1:
        renamed = {}
    old = {(result.id, renamed.get(result.runtime, result.runtime)): result for result in before.results}
    new = {(result.id, result.runtime): result for result in after.results}
    changes = Changes()
    for key in {**new, **old}:
        was, now = old.get(key), new.get(key)
        if was and now and _is_another_benchmark(was, now):
            changes.vanished.append(Change(*key, was.status, "a changed benchmark"))
        elif kind := _kind(was, now):
            changes.by_kind()[kind].append(
                Change(*key, was.status if was else "absent", now.status if now else "absent")
            )
    return changes


def _is_another_benchmark(was: Result, now: Result) -> bool:
    prints = {result.measures.get("fingerprint") for result in (was, now)}
    return len(prints - {None}) == 2


def _kind(was: Result | None, now: Result | None) -> str | None:
    behaved, behaves = was and was.behaves, now and now.behaves
    failed, fails = (result is not None and result.exit_code == 1 for result in (was, now))
    if behaved is False and behaves:
        return "fixed"
    if (behaved and behaves is False) or (fails and not failed):
        return "broke"
    return "vanished" if behaved is not None and behaves is None else None
