"""The self-contained HTML page."""

from collections.abc import Sequence

import jinja2

from harness.report import models, plots, timings, wording
from harness.report.grid import rows_by_suite
from harness.results.changes import Changes
from harness.results.model import Run
from harness.results.status import Status

_TONES = {
    **dict.fromkeys(["faster", "same", "ok", "added"], "passed"),
    **dict.fromkeys(["inconclusive", "unsure"], "expected_failure"),
}
_MARKS = {"passed": "✓", "expected_failure": "known", "unsupported": "·", "unexpected_pass": "passes"}


def render(run: Run, changes: Changes | None = None, history: Sequence[Run] = ()) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # It takes longer than it saves on a page that is rendered once.
    )
    return environment.get_template("page.html").render(
        run=run,
        runtimes=run.runtimes,
        versions={part.runtime: part.versions for part in run.parts},
        suites=rows_by_suite(run),
        changes=changes,
        descriptions=models.descriptions(run),
        by_writer=models.by_writer(run),
        timing_headings=timings.HEADINGS,
        timings=timings.rows(run),
        sides=timings.sides_of(run),
        plots=list(plots.render(run, history)),
        verdict=wording.verdict(run),
        explanation=wording.explanation,
        mark=lambda status: _MARKS.get(status, status.replace("_", " ")),
        tone=lambda status: "problem" if Status.named(status).exit_code else _TONES.get(status, status),
    )
