"""A small run with one of everything that a report shows."""

from harness.results.model import Part, Result, Run

HOSTILE = '</pre><script>window.ran = 1</script> ``` | & " \x1b[31m \x00'


def row(name, statuses, implementation="reference", **fields):
    case = f"suite/test_a.py::{name}"
    return [
        Result(f"{case}[{implementation}]", runtime, status, case=case, implementation=implementation, **fields)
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
