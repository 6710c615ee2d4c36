"""The `explain` command that `check` and `diff` print beside a difference."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from harness.findings import FindingKind
from harness.results.model import Result

if TYPE_CHECKING:  # Reports import this file, and `inspect` must not wait for what builds a runtime.
    from harness.models.runs.runner import RunSettings

EXPLAIN_COMMAND = FindingKind("explain_command", "", "To find the op at fault: {command}")


def explain_command(models: Sequence[str], inputs: Path | None, settings: "RunSettings") -> str:
    """Return the command that explains two models on one target, or one model on two, as `settings` compared them."""
    targets = settings.targets
    words = [f"./{model}" if model.startswith("-") else model for model in models]
    # A target's flags are the two words that name it, and then those of its packages, which all targets share.
    if runtimes := [target.flags[1] for target in targets if target.flags[:1] == ("--tf",)]:
        words += ["--tf", ",".join(runtimes)]
    words += [word for target in targets if target.flags[:1] == ("--python",) for word in target.flags[:2]]
    words += targets[0].flags[2:]
    words += [word for module in dict.fromkeys(settings.imports) for word in ("--import", module)]
    if inputs:
        words += ["--inputs", str(inputs)]
    for output, override in settings.tolerances.items():
        words.append(f"--tolerance={output}:{override}")
    if settings.allow_writes:
        words.append("--allow-writes")
    if settings.allow_code:
        words.append("--allow-code")
    return shlex.join(["tfharness", "explain", *words])


def differs_against(result: Result) -> list[str]:
    """Return what a result's values differ from: `OLD`, a runtime or a loader."""
    return [str(finding.facts["against"]) for finding in result.findings if finding.kind == "values_differ"]


def with_command(result: Result, command: str) -> Result:
    """Return a result that ends with the command that explains it."""
    return result.with_findings([*result.findings, EXPLAIN_COMMAND.at(command=command)])
