"""The docs stay true."""

import os
import re
import shlex
import subprocess
import sys
from unittest import mock

import pytest

from harness.cli.main import COMMANDS, parser_for
from harness.results.status import Status
from maintenance import commands as reference_of_commands
from maintenance import statuses as reference_of_statuses

from .docs import PAGES, ROOT, blocks, commands
from .projects import PROGRAM


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def leads(file, heading):
        target = page.parent / file if file else page
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if heading and target.exists() else []
        return target.exists() and heading in [
            "",
            *(re.sub(r"[^\w-]", "", t.lower().replace(" ", "-")) for t in titles),
        ]

    assert [link for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()) if not leads(*link)] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"docs/{page.name}" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("generator", [reference_of_commands, reference_of_statuses], ids=lambda each: each.PATH.name)
def test_a_generated_page_is_current(generator):
    assert generator.PATH.read_text() == generator.render(), "Run `nox -s commands`."


def test_the_generated_page_has_every_status_and_every_kind_of_finding():
    source = "".join(file.read_text() for file in (ROOT / "harness").rglob("*.py"))
    kinds = set(re.findall(r'FindingKind\(\s*"(\w+)"', source))
    listed = set(re.findall(r"^\| `(\w+)`", reference_of_statuses.PATH.read_text(), re.MULTILINE))
    assert listed == kinds | {status.value for status in Status}


def test_every_argument_has_help():
    assert "| None |" not in reference_of_commands.render()


def test_python_examples_run(python_of, tmp_path):
    """Those of the pages about Estimator code are run as such code is, and the others in a plain interpreter."""
    about_estimators = [page for page in PAGES if page.stem in ("canned", "ensemble")]
    others = [page for page in PAGES if page not in about_estimators]
    variables = {**os.environ, "PYTHONPATH": str(ROOT)}
    for command, pages in (([python_of("newest")], others), ([PROGRAM, "run", "--tf", "newest"], about_estimators)):
        (tmp_path / "examples.py").write_text("\n".join(blocks("python", pages)))
        done = subprocess.run([*command, "examples.py"], cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("line", [line for line in commands() if re.search(r"\bnox -s", line)])
def test_a_nox_command_names_a_session_that_takes_its_arguments(line, sessions):
    name, *rest = shlex.split(line.partition("nox -s")[2], comments=True)
    session = mock.Mock(posargs=rest[1:], env={})
    sessions[name](session)
    program, *words = session.run.call_args.args
    if program == "tfharness":
        assert parser_for(COMMANDS).parse_args(words).execute
    else:
        command = [sys.executable, *(["-m", program] if program != "python" else []), *words, "--help"]
        assert "usage:" in subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout


def test_the_command_for_bare_pytest_runs(python_of):
    (line,) = [line for line in commands() if "-m pytest" in line]
    reduced = [*shlex.split(line)[1:], "-p", "no:cacheprovider", "-k", "test_mode_keys"]
    done = subprocess.run([python_of("newest"), "-B", *reduced], cwd=ROOT, capture_output=True, text=True)
    assert "1 passed, 1 skipped" in done.stdout


def test_no_other_kind_of_command_goes_untested():
    """tests/manual runs `tfharness`. tests/install and test_package.py install the package."""
    assert [line for line in commands() if not re.search(r"^tfharness |nox -s |-m pytest |pip install ", line)] == []
