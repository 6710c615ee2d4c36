"""A summary for a pull request."""

import re
from collections.abc import Iterator, Sequence

from harness.report import causes, models, timings
from harness.report.consequences import Consequence, Effect, Upgrade
from harness.report.history import tables
from harness.report.sides import named_sides, untimed
from harness.report.wording import explanation, place, printable, verdict
from harness.results.changes import Changes
from harness.results.history import History
from harness.results.joined import taken_apart
from harness.results.model import Result, Run
from harness.results.model_verdicts import ModelVerdict, Outcome, model_verdicts
from harness.results.subject import Score

# GitHub takes 65,536 characters in a comment.
_MOST_SHOWN = 20
_LONGEST_DETAIL = 2000
_MOST_MODELS_SHOWN = 60
_MOST_MOVES_SHOWN = 100


def render(run: Run, changes: Changes | None = None, history: History | None = None) -> str:
    """Return the summary of `run`. Users' text stands in code spans and fences, so it stays text."""
    blocks = [f"## {_code(f'tfharness {run.command}')}: {verdict(run, changes)}"]
    first, *joined = taken_apart(run)
    if joined:
        blocks.append(f"### Cases: {verdict(first, changes)}")
    blocks += _account(first, changes)
    for benchmarks in joined:
        blocks += [f"### Benchmarks: {verdict(benchmarks)}", *_account(benchmarks)]
    for title, (headings, *rows) in tables(history or History()).items():
        blocks += [f"### {title}", _table_of_text(headings, rows[:_MOST_SHOWN]), _how_many_more(rows)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _account(run: Run, changes: Changes | None = None) -> Iterator[str]:
    verdicts = model_verdicts(run)
    yield from [_what_ran(run), *_models(verdicts), _counts(run), _loaders(run), _scores(run), _timings(run)]
    if moves := causes.rows(run):
        yield _table_of_text(causes.HEADINGS, moves[:_MOST_MOVES_SHOWN])
        yield _how_many_more(moves, _MOST_MOVES_SHOWN)
    if changes:
        yield from _changes(changes)
    problems = [result for result in run.problems if len(verdicts) < 2 or not result.model]
    yield from _problems([*run.doubts_about_itself, *problems, *untimed(run)])


def _what_ran(run: Run) -> str:
    """Return a sentence that names both sides of a comparison, or the commit of a run of cases."""
    if sides := named_sides(run):
        return " ".join(f"The {role} is {_code(name)}." for role, name in sides.items())
    commits = sorted({part.commit[:12] for part in run.parts if part.commit})
    return f"At commit {_code(', '.join(commits))}." if commits else ""


def render_upgrade(upgrade: Upgrade) -> str:
    """Return a page about one move between runtimes."""
    blocks = [
        f"# From TensorFlow {_prose(upgrade.start)} to {_prose(upgrade.end)}",
        f"Made by `tfharness report` from {upgrade.evidence}.",
    ]
    for effect in Effect:
        blocks.append(f"## {effect.value}")
        blocks += [block for consequence in upgrade.of(effect) for block in _entry(consequence)]
        if not upgrade.of(effect):
            blocks.append(_prose(upgrade.why_none(effect)))
    return "\n\n".join(blocks) + "\n"


def _entry(consequence: Consequence) -> Iterator[str]:
    yield f"### {_code(consequence.subject)}"
    yield f"First on {_prose(consequence.first_on)}. {_prose(consequence.cause)}"
    if consequence.example:
        yield _fenced(printable(consequence.example.strip()), "python")
    lines = []
    if consequence.old:
        lines.append(f"- **A value:** it was {_code(consequence.old)}, and is {_code(consequence.new)}.")
    elif consequence.new:
        lines.append(f"- **The failure:** {_code(consequence.new)}")
    if consequence.remedy:
        lines.append(f"- **Remedy:** {_prose(consequence.remedy)}")
    if consequence.proof:
        lines.append(f"- **Its proof:** {_code(consequence.proof)}")
    if consequence.has_unnamed_subjects and consequence.cases:
        lines.append(f"- **Found in:** {_code(', '.join(consequence.subjects))}")
    if lines:
        yield "\n".join(lines)


def _fenced(text: str, language: str) -> str:
    fence = _ticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _prose(text: str) -> str:
    """Return a sentence in which nothing is markup. What it has in backticks stays a code span."""
    pieces = re.split(r"`([^`]+)`", " ".join(printable(text).split()))
    for place_in_text, piece in enumerate(pieces):
        if place_in_text % 2:
            pieces[place_in_text] = _code(piece)
        else:
            pieces[place_in_text] = re.sub(r"[\\`*_<>\[\]|&~$]", r"\\\g<0>", piece)
    return "".join(pieces)


def _models(verdicts: Sequence[ModelVerdict]) -> Iterator[str]:
    rows = []
    for model in verdicts[:_MOST_MODELS_SHOWN]:
        outcome = model.outcome.of_one
        if model.outcome in (Outcome.BREAKS, Outcome.CHANGES):
            outcome = f"**{outcome}**"
        texts = (model.name, model.where, model.cause, model.remedy)
        name, *account = (text and _cell(text) for text in texts)
        rows.append([name, outcome, *account])
    if rows:
        yield _table(["Model", "Verdict", "Where", "What", "Remedy"], ["---"] * 5, *rows)
        yield _how_many_more(verdicts, _MOST_MODELS_SHOWN)


def _loaders(run: Run) -> str:
    if table := models.by_loader(run):
        headings, *rows = table
        return _table(headings, ["---"] * len(headings), *([_cell(row[0]), *row[1:]] for row in rows))
    return ""


def _scores(run: Run) -> str:
    """Return the scores of the grid, also those that pass. The rest of a score's detail lists cells."""
    rows = []
    for result in run.results:
        if isinstance(result.subject, Score):
            rows.append([_prose(result.id), _prose(result.detail.partition("\n")[0]), result.status])
    if not rows:
        return ""
    return _table(["Score", "Count", "Status"], ["---"] * 3, *rows)


def _counts(run: Run) -> str:
    statuses = list(run.counts())
    rows = []
    for runtime in run.runtimes:
        counts = run.counts(runtime)
        rows.append([_cell(runtime), *(str(counts.get(status, "")) for status in statuses)])
    return _table(["Runtime", *statuses], ["---", *["---:"] * len(statuses)], *rows)


def _timings(run: Run) -> str:
    rows = [[_cell(row.name), row.status, *row.figures] for row in timings.rows(run)]
    if not rows:
        return ""
    return _table(timings.HEADINGS, ["---"] * len(timings.HEADINGS), *rows)


def _changes(changes: Changes) -> Iterator[str]:
    for kind, changed in changes.by_kind().items():
        yield f"### {len(changed)} {kind}"
        yield "\n".join(
            f"- {_code(place(change.id, change.runtime))}: {change.before} to {change.after}"
            for change in changed[:_MOST_SHOWN]
        )
        yield _how_many_more(changed)


def _problems(problems: Sequence[Result]) -> Iterator[str]:
    for result in problems[:_MOST_SHOWN]:
        yield f"**{result.status}** {_code(place(result.id, result.runtime))}"
        text = explanation(result)
        if len(text) > _LONGEST_DETAIL:
            text = f"{text[: _LONGEST_DETAIL // 2]}\n[...]\n{text[-_LONGEST_DETAIL // 2 :]}"
        yield _fenced(text, "text")
    yield _how_many_more(problems)


def _how_many_more(items: Sequence[object], shown: int = _MOST_SHOWN) -> str:
    if len(items) <= shown:
        return ""
    return f"And {len(items) - shown} more, in the HTML report."


def _table(*rows: Sequence[str]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _table_of_text(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return _table(headings, ["---"] * len(headings), *([text and _cell(text) for text in row] for row in rows))


def _cell(text: str) -> str:
    return _code(text).replace("|", "\\|")


def _code(text: str) -> str:
    ticks = _ticks(text, 1)
    return f"{ticks} {' '.join(printable(text).split())} {ticks}"


def _ticks(text: str, least: int) -> str:
    """Return a run of backticks that nothing in `text` can close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
