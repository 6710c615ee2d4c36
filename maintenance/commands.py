"""The reference of the commands, made from their parsers: `nox -s commands`."""

import argparse
from collections.abc import Iterator

from harness.cli.main import COMMANDS, parser_for
from harness.results.files import write_text
from maintenance import task

PATH = task.ROOT / "docs" / "commands.md"
_HEAD = """# Commands

`nox -s commands` makes this page from the parsers. `tfharness COMMAND --help` says the same.
[Exit codes](conformance.md#exit-codes) are alike for all commands."""


def render() -> str:
    """Return the page."""
    (subcommands,) = [action for action in parser_for(COMMANDS)._actions if action.dest == "command"]
    assert isinstance(subcommands.choices, dict)
    blocks = [block for name, parser in subcommands.choices.items() for block in _section(name, parser)]
    return "\n\n".join([_HEAD, *blocks]) + "\n"


def _section(name: str, parser: argparse.ArgumentParser) -> Iterator[str]:
    yield f"## {name}"
    yield str(parser.description)
    examples = [line.removeprefix("example:").strip() for line in str(parser.epilog).strip().splitlines()]
    yield "\n".join(["```text", *examples, "```"])
    arguments = [action for action in parser._actions if action.dest != "help"]
    rows = [f"| `{_usage(action)}` | {str(action.help) % vars(action)} |" for action in arguments]
    yield "\n".join(["| Argument | Meaning |", "| --- | --- |", *rows])


def _usage(action: argparse.Action) -> str:
    """Return an argument as it is typed, such as `--tf LIST` or `MODEL...`."""
    value = str(action.metavar or action.dest.upper())
    if action.choices:
        value = " or ".join(action.choices)
    if action.nargs in ("*", "+", argparse.REMAINDER) and "..." not in value:
        value += "..."
    if action.nargs == 0:
        value = ""
    return " ".join([*action.option_strings, value]).strip()


if __name__ == "__main__":
    write_text(PATH, render())
