"""What programs may rely on: every call that worked with a release still works.

Each folder of tests/public lists the interface of a release, and never changes. The files beside those folders list
today's, so that nothing becomes public by accident.
"""

import inspect
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness.cli.main import COMMANDS, parser_for
from harness.conformance.implementations import SYSTEMS

ROOT = Path(__file__).parents[1]
PUBLIC = ROOT / "tests" / "public"
RELEASES = sorted(path for path in PUBLIC.iterdir() if path.is_dir())


def listed(name, folder=PUBLIC):
    return (folder / name).read_text().splitlines()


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


def signatures(lines):
    """By full name. None stands for a name that is listed without parameters."""
    by_name, owner = {}, ""
    for line in lines:
        name, _, parameters = line.partition("(")
        if name.startswith(" "):
            name = owner + name.strip()
        else:
            owner = name
        function = eval(f"lambda {parameters[:-1].replace('=', '=...')}: None")
        by_name[name] = inspect.signature(function) if parameters else None
    return by_name


def calls(signature):
    """The shortest and the longest, by position and by name. Each argument is the name of its parameter."""
    kinds = inspect.Parameter
    named = [
        each for each in signature.parameters.values() if each.kind not in (kinds.VAR_POSITIONAL, kinds.VAR_KEYWORD)
    ]
    for given in ([each for each in named if each.default is each.empty], named):
        for by_position in ([kinds.POSITIONAL_ONLY], [kinds.POSITIONAL_ONLY, kinds.POSITIONAL_OR_KEYWORD]):
            yield (
                [each.name for each in given if each.kind in by_position],
                {each.name: each.name for each in given if each.kind not in by_position},
            )
    if any(each.kind is kinds.VAR_KEYWORD for each in signature.parameters.values()):
        yield [], {"anything": "anything", **{each.name: each.name for each in named}}
    if any(each.kind is kinds.VAR_POSITIONAL for each in signature.parameters.values()):
        yield [*(each.name for each in named if each.kind is not kinds.KEYWORD_ONLY), "anything"], {}


def takes_every_call(today, released):
    if released is None or today is None:
        return released is None
    try:
        bound = [today.bind(*positional, **named).arguments for positional, named in calls(released)]
    except TypeError:
        return False
    return all(value == name for arguments in bound for name, value in arguments.items() if isinstance(value, str))


def broken_names(today, released):
    today, released = signatures(today), signatures(released)
    return [name for name in released if name not in today or not takes_every_call(today[name], released[name])]


@pytest.mark.parametrize(
    ("today", "is_a_break"),
    [
        ("f(a, b=, c=)", False),
        ("f(a=, b=, *, c=)", False),
        ("f(a, b=, **kwargs)", False),
        ("f(a, b)", True),
        ("f(a, c=, b=)", True),
        ("f(a, b=, *, c)", True),
        ("f(a, *, b=)", True),
        ("f(renamed, b=)", True),
        ("f(a)", True),
        ("f", True),
        ("g(a, b=)", True),
    ],
)
def test_only_a_change_that_breaks_a_call_is_a_break(today, is_a_break):
    assert bool(broken_names([today], ["f(a, b=)"])) == is_a_break


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_releases_calls_flags_and_sessions_still_work(release):
    def flags(lines):
        return {(words[0], flag) for words in map(str.split, lines) for flag in words}

    assert broken_names(listed("python.txt"), listed("python.txt", release)) == []
    assert flags(listed("commands.txt", release)) <= flags(listed("commands.txt"))
    assert set(listed("sessions.txt", release)) <= set(listed("sessions.txt"))


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_each_help_has_an_example_that_parses(command, capsys):
    (example,) = re.findall(r"^example: tfharness (.*)", help_of(command, capsys), re.MULTILINE)
    assert parser_for(COMMANDS).parse_args(shlex.split(example)).command == (command or "conformance")
