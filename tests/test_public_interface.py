"""What programs may rely on. A release may add to tests/public, and may not change or remove a line of it."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness.cli.main import COMMANDS, parser_for
from harness.conformance.implementations import SYSTEMS

ROOT = Path(__file__).parents[1]


def listed(name):
    return (ROOT / "tests" / "public" / name).read_text().splitlines()


def help_of(command, capsys):
    with pytest.raises(SystemExit):
        parser_for(COMMANDS).parse_args([*command.split(), "--help"])
    return capsys.readouterr().out


def test_python_names(python_of):
    command = [python_of("newest"), "-B", ROOT / "tests" / "public_names.py", *SYSTEMS]
    done = subprocess.run(command, env={**os.environ, "PYTHONPATH": str(ROOT)}, capture_output=True, text=True)
    assert done.stdout.splitlines() == listed("python.txt"), done.stderr


def test_commands_and_their_flags(capsys):
    flags = {name: re.findall(r"^  (-[-\w]+)", help_of(name, capsys), re.MULTILINE) for name in COMMANDS}
    assert [" ".join([name, *sorted(own)]) for name, own in flags.items()] == listed("commands.txt")


def test_nox_sessions(sessions):
    assert sorted(sessions) == listed("sessions.txt")


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_each_help_has_an_example_that_parses(command, capsys):
    (example,) = re.findall(r"^example: tfharness (.*)", help_of(command, capsys), re.MULTILINE)
    assert parser_for(COMMANDS).parse_args(shlex.split(example)).command == (command or "conformance")
