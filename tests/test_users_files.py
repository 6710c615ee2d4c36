"""A command neither destroys nor exposes what is the user's."""

import os
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest

from harness.cli.main import main
from harness.matrix.extras import Extra
from harness.models.inputs.examples import serialize_example
from harness.models.inputs.files import save_requests
from harness.models.inputs.privacy import without_text_of
from harness.models.repair.permissions import restrict
from harness.results import store
from harness.results.errors import BadInputError
from harness.results.files import write_text
from harness.results.secrets import without_credentials

STORED = Path(__file__).parent / "stored/1/results"
PYTESTS_XML = '<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="pytest" tests="1" failures="0" errors="0">\n'


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(autouse=True)
def usual_umask():
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("index.html", "<!doctype html><title>My site</title>"),
        ("summary.md", "## Notes on tfharness"),
        ("results.json", '{"schema": 1, "accuracy": 0.9}'),
        ("junit.xml", PYTESTS_XML + '  <testsuite name="pytest">'),
        ("summary.md", ""),
    ],
)
def test_a_report_replaces_no_file_of_the_users(tmp_path, capsys, name, text):
    (tmp_path / name).write_text(text)
    assert main(["report", str(STORED / "check.json"), "--out", str(tmp_path)]) == 2
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {name: text}
    assert f"{name}, which tfharness did not write" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["upgrade.md", "upgrade.html"])
def test_an_upgrade_page_replaces_only_an_upgrade_page(tmp_path, name):
    words = ["report", str(STORED / "grid.json"), "--from", "2.15", "--out", str(tmp_path)]
    assert [main(words), main(words)] == [0, 0]
    (tmp_path / name).write_text("Our plan")
    assert (main(words), (tmp_path / name).read_text()) == (2, "Our plan")


def test_a_report_replaces_that_of_any_command_and_keeps_other_files(tmp_path):
    (tmp_path / "benchmarks-baseline.json").write_text('{"benchmarks": []}')
    files = [file for file in sorted(STORED.iterdir()) if file.stem != "bench"]
    for file in files:
        main(["report", str(file), "--out", str(tmp_path)])
        assert store.load(tmp_path / "results.json").command == file.stem
    assert (tmp_path / "benchmarks-baseline.json").read_text() == '{"benchmarks": []}'


def test_a_users_file_is_noticed_before_the_work(project):
    project.write("cases/test_it.py", "def test_it(): open('ran', 'w')")
    project.write("site/index.html", "Mine")
    assert project.conformance("--out", "site").code == 2
    assert not (project.folder / "ran").exists()


def test_a_file_that_is_rewritten_keeps_its_permissions_and_its_links(tmp_path):
    (tmp_path / "known.toml").touch(0o600)
    (tmp_path / "link.toml").symlink_to("known.toml")
    write_text(tmp_path / "link.toml", "new")
    assert ((tmp_path / "known.toml").read_text(), mode_of(tmp_path / "known.toml")) == ("new", 0o600)


def test_saved_inputs_lose_no_line_and_real_ones_are_private(tmp_path):
    one, two = {"x": np.float32([1])}, {"x": np.float32([2])}
    save_requests(tmp_path / "generated", {"serve": [one]}, are_real=False)
    save_requests(tmp_path / "generated", {"serve": [one, two]}, are_real=False)
    with pytest.raises(BadInputError, match="would replace"):
        save_requests(tmp_path / "generated", {"serve": [two]}, are_real=False)
    assert len((tmp_path / "generated").read_text().splitlines()) == 2
    save_requests(tmp_path / "real", {"serve": [one]}, are_real=True)
    assert [mode_of(tmp_path / name) for name in ("generated", "real")] == [0o644, 0o600]


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://ci:secret@host.test/a.whl", "https://****@host.test/a.whl"),
        ("https://ci:se@cr/et@host.test/a.whl", "https://****@host.test/a.whl"),
        ("git+https://secret@host.test/a.git@v1", "git+https://****@host.test/a.git@v1"),
        ("https://host.test/a.whl?Signature=secret&a=1#sha256=00", "https://host.test/a.whl?****#sha256=00"),
        ("git+https://ci:secret@host.test/a.git@v1", "git+https://****@host.test/a.git@v1"),
        ("git+ssh://git@host.test/a.git@v1", "git+ssh://git@host.test/a.git@v1"),
    ],
)
def test_a_command_that_is_printed_has_no_credentials(address, shown):
    assert Extra.parse(f"a @ {address}").flags == ("--with", f"a @ {shown}")
    assert without_credentials(f"Failed to fetch `{address}`: 401") == f"Failed to fetch `{shown}`: 401"


def test_an_error_has_no_credentials(capsys):
    assert main(["conformance", "--json", "--with", "https://ci:secret@host.test/a.whl"]) == 2
    assert "secret" not in "".join(capsys.readouterr())


def test_an_error_quotes_no_text_of_a_real_request():
    example = serialize_example({"card": ("string", [b"4000-0001"])})
    request = {"name": np.array([b"Ada"], object), "examples": np.array([example], object)}
    assert without_text_of(request, "`card` is 4000-0001 for Ada") == "`card` is **** for ****"
    assert without_text_of({"row": np.array([b"ada@host,42"], object)}, "Not a number: ada@host").endswith("****@****")


@pytest.mark.parametrize(
    ("modes", "expected"),
    [
        ({}, (0o755, 0o644, 0o644, 0o644)),
        ({"store/model": 0o700}, (0o700, 0o600, 0o600, 0o600)),
        ({"store": 0o750}, (0o750, 0o640, 0o640, 0o640)),
        ({"store/model/weights": 0o400}, (0o755, 0o644, 0o600, 0o600)),
        ({"words": 0o600}, (0o755, 0o600, 0o644, 0o600)),
    ],
)
def test_a_repaired_copy_has_only_the_readers_of_its_originals(tmp_path, modes, expected):
    source, copy = tmp_path / "store/model", tmp_path / "draft"
    source.mkdir(parents=True)
    for file in (source / "saved_model.pb", source / "weights", tmp_path / "words"):
        file.touch()
    shutil.copytree(source, copy)
    (copy / "words").touch()
    for name, mode in modes.items():
        (tmp_path / name).chmod(mode)
    restrict(copy, source, [tmp_path / "words"], tmp_path / "repaired")
    assert tuple(mode_of(copy / name) for name in ("", "saved_model.pb", "weights", "words")) == expected
