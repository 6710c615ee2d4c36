"""JUnit XML, with one test suite for each runtime."""

from collections import defaultdict
from xml.etree import ElementTree

from harness.report.wording import explanation, place, printable
from harness.results.changes import Changes
from harness.results.model import Result, Run
from harness.results.status import ExitCode, Status
from harness.results.subject import RUN_ID, WholeRun

_TOTALS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render(run: Run, changes: Changes | None = None, strict: bool = False) -> str:
    """Return the XML of `run`. Whatever fails the command is a failure, and only a right behaviour is a pass."""
    suites: dict[str, list[tuple[Result, str | None]]] = defaultdict(list)
    for result in run.results:
        name = printable(f"TF {result.runtime}") if result.runtime else RUN_ID
        suites[name].append((result, _tag(result, strict and changes is None)))
    for change in changes.failures(strict) if changes else []:
        subject = WholeRun(place(change.id, change.runtime))
        suites["changes"].append((Result(subject, "", Status.FAILED, f"{change.before} to {change.after}"), "failure"))

    totals = _totals([tag for cases in suites.values() for _, tag in cases])
    del totals["skipped"]  # The schema that Jenkins checks against allows it on a suite, and not on the root.
    root = ElementTree.Element("testsuites", {"name": printable(run.command), **totals})
    for name, cases in suites.items():
        suite = ElementTree.SubElement(root, "testsuite", {"name": name, **_totals([tag for _, tag in cases])})
        for result, tag in cases:
            names = {"classname": f"{name}: {printable(result.subject.suite)}", "name": printable(result.id)}
            case = ElementTree.SubElement(suite, "testcase", names, time=f"{result.seconds:.3f}")
            if tag:
                text = explanation(result)
                ElementTree.SubElement(case, tag, type=result.status, message=text.partition("\n")[0]).text = text
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _tag(result: Result, strict: bool) -> str | None:
    if result.exit_code > ExitCode.FAILURE:
        return "error"
    if result.exit_code or (strict and result.is_doubtful):
        return "failure"
    return None if result.behaves else "skipped"


def _totals(tags: list[str | None]) -> dict[str, str]:
    return {"tests": str(len(tags)), **{name: str(tags.count(tag)) for name, tag in _TOTALS.items()}}
