"""A small run with one of everything that a report shows."""

from harness.findings import Finding
from harness.results.model import Part, Result, Run
from harness.results.subject import Case, Model, Signature

HOSTILE = '</pre><script>window.ran = 1</script> ``` | & " \x1b[31m \x00'


def row(name, statuses, implementation="reference", **fields):
    subject = Case("suite/test_a.py", name, implementation=implementation)
    return [
        Result(subject, runtime, status, **fields)
        for runtime, status in zip(["2.9", "2.15", "2.22"], statuses.split(), strict=True)
    ]


RUN = Run(
    "conformance",
    [
        *row("test_steady", "passed passed passed"),
        *row("test_steady", "passed passed unsupported", "upstream"),
        *row("test_breaks_<b>", "passed failed failed", detail=HOSTILE, rerun="tfharness conformance --case x"),
        *row("test_better", "passed passed passed"),
        *row(
            "test_better",
            "expected_failure expected_failure unsupported",
            "upstream",
            reason="Old.",
            workaround="Wait.",
        ),
    ],
    [Part(runtime) for runtime in ("2.22", "2.15", "2.9")],
)


def model(name, **statuses_by_loader):
    """The results of `check` on one model. Each loader has a status for 2.15, and may have one for 2.22."""
    results = []
    for loader, statuses in statuses_by_loader.items():
        subject = Signature(Model(name, f"base/{name}"), "serve", loader)
        for runtime, status in zip(["2.15", "2.22"], statuses.split(), strict=False):
            findings = [Finding(status, f"It is <b>{status}</b>.", "Fix it.")] if status != "ok" else []
            results.append(Result(subject, runtime, status).with_findings(findings))
    return results


FLEET = Run(
    "check",
    [
        *model("search", python="ok ok", cpp="ok ok"),
        *model("pinned", cpp="load_failed load_failed"),
        *model("ads/ctr", python="ok differs", cpp="ok differs"),
        *model("ranker/7", python="ok ok", cpp="ok load_failed"),
    ],
)
