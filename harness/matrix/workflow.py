"""The GitHub Actions workflow, made from the matrix: `nox -s workflow`."""

import json
from pathlib import Path

from harness.matrix import runtimes
from harness.results.files import write_text

PATH = Path(".github/workflows/conformance.yml")


def render() -> str:
    listed = runtimes.listed()
    values = {
        "RUNTIMES": json.dumps([runtime.name for runtime in listed]),
        "SHARDS": json.dumps([f"{index + 1}/{runtimes.ci_shards()}" for index in range(runtimes.ci_shards())]),
        "PYTHON": json.dumps(listed[-1].python),
    }
    text = Path(__file__).with_name("workflow.yml.in").read_text(encoding="utf-8")
    for name, value in values.items():
        text = text.replace(f"@{name}@", value)
    return text


if __name__ == "__main__":
    write_text(PATH, render())
