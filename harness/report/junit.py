"""JUnit XML, with one test suite for each runtime."""

from collections import Counter
from xml.etree import ElementTree

from harness.report.wording import explanation, printable
from harness.results.model import RUN_ID, Result, Run
from harness.results.status import ExitCode

_TOTALS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render(run: Run) -> str:
    """Return the XML of `run`. Only a result that shows a right behaviour counts as a pass."""
    totals = _totals(run.results)
    del totals["skipped"]  # The schema that Jenkins checks against allows it on a suite, and not on the root.
    root = ElementTree.Element("testsuites", {"name": printable(run.command), **totals})
    for runtime in dict.fromkeys(result.runtime for result in run.results):
        results = [result for result in run.results if result.runtime == runtime]
        name = RUN_ID
        if runtime:
            name = printable(f"TF {runtime}")
        suite = ElementTree.SubElement(root, "testsuite", {"name": name, **_totals(results)})
        for result in results:
            names = {"classname": f"{name}: {printable(result.suite)}", "name": printable(result.id)}
            case = ElementTree.SubElement(suite, "testcase", names, time=f"{result.seconds:.3f}")
            if tag := _tag(result):
                text = explanation(result)
                ElementTree.SubElement(case, tag, type=result.status, message=text.partition("\n")[0]).text = text
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _tag(result: Result) -> str | None:
    if result.exit_code == ExitCode.FAILURE:
        return "failure"
    if result.exit_code:
        return "error"
    if not result.behaves:
        return "skipped"
    return None


def _totals(results: list[Result]) -> dict[str, str]:
    tags = Counter(map(_tag, results))
    return {"tests": str(len(results)), **{name: str(tags[tag]) for name, tag in _TOTALS.items()}}
