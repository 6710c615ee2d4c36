"""The self-contained HTML page."""

import jinja2

from harness.report import causes, models, plots, timings, trend_plot, wording
from harness.report.grid import rows_by_suite
from harness.report.history import CASE_HEADINGS, TREND_HEADINGS, case_row, trend_row
from harness.report.upgrade import Upgrades
from harness.report.upgrade_view import upgrade_view
from harness.results.changes import Changes
from harness.results.history import History
from harness.results.joined import taken_apart
from harness.results.model import Run
from harness.results.model_verdicts import Outcome, model_verdicts
from harness.results.status import Evidence, Status

_MARKS = {
    Status.PASSED: "✓",
    Status.EXPECTED_FAILURE: "known",
    Status.UNSUPPORTED: "·",
    Status.UNEXPECTED_PASS: "passes",
}
_TONES = {
    Evidence.RIGHT: "passed",
    Evidence.WRONG: "expected_failure",
    Evidence.DOUBTFUL: "expected_failure",
    Evidence.NONE: "unsupported",
}
_OUTCOME_TONES = {
    Outcome.BREAKS: "problem",
    Outcome.CHANGES: "problem",
    Outcome.ALREADY_BROKEN: "expected_failure",
    Outcome.NOT_JUDGED: "unsupported",
    Outcome.FINE: "passed",
}


def render(run: Run, changes: Changes | None = None, history: History | None = None) -> str:
    """Return the page of `run`, and of the kept runs before it."""
    history = history or History()
    benchmarks = taken_apart(run)[-1]
    return _template("page.html").render(
        move=upgrade_view(Upgrades([run])),
        run=run,
        runtimes=run.runtimes,
        versions={part.runtime: part.versions for part in run.parts},
        suites=rows_by_suite(run),
        changes=changes,
        descriptions=models.descriptions(run),
        model_verdicts=model_verdicts(run),
        outcome_tones=_OUTCOME_TONES,
        by_loader=models.by_loader(run),
        by_writer=models.by_writer(run),
        timing_headings=timings.PAGE_HEADINGS,
        timings=timings.rows(benchmarks),
        sides=timings.sides_of(benchmarks),
        plots=list(plots.render(benchmarks, history.benchmark_runs)),
        profiled=causes.changed(benchmarks),
        moves=causes.moves,
        flame_of=causes.flame_of,
        trend_headings=TREND_HEADINGS,
        trends=[
            (each, trend_row(each), trend_plot.TrendPlot.of(each)) for each in history.trends if len(each.points) > 2
        ],
        plot_size=(trend_plot.WIDTH, trend_plot.HEIGHT),
        case_headings=CASE_HEADINGS,
        case_histories=[case_row(case) for case in history.cases],
        error_plot=plots.error_plot,
        verdict=wording.verdict(run, changes),
        has_failed=wording.has_failed(run, changes),
        explanation=wording.explanation,
        mark=_mark,
        tone=_tone,
    )


def render_upgrade(upgrades: Upgrades, start: str, end: str) -> str:
    """Return a page that has only the moves between runtimes, and opens on one."""
    return _template("upgrade_page.html").render(move=upgrade_view(upgrades, start, end))


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # It takes longer than it saves on a page that is rendered once.
    )
    return environment.get_template(name)


def _mark(status: Status) -> str:
    """Return the text of a cell."""
    return _MARKS.get(status, status.replace("_", " "))


def _tone(status: Status) -> str:
    """Return the CSS class that colours a status."""
    if status.exit_code:
        return "problem"
    return _TONES[status.evidence]
