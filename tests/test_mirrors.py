"""Packages come from where pip is told to get them."""

import os
import sys
import zipfile

import pytest

from harness.matrix import installer
from harness.matrix.mirrors import configured_mirror
from harness.workers.jobs import Job

WHEEL = "only_on_the_mirror-1.0-py3-none-any.whl"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """An index of one package, on a machine where nothing names an index."""
    folder = tmp_path / "simple" / "only-on-the-mirror"
    folder.mkdir(parents=True)
    with zipfile.ZipFile(folder / WHEEL, "w") as wheel:
        about = "only_on_the_mirror-1.0.dist-info"
        wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: only-on-the-mirror\nVersion: 1.0\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{about}/RECORD", "")
    (folder / "index.html").write_text(f'<a href="{WHEEL}">{WHEEL}</a>')
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    configured_mirror.cache_clear()
    yield folder.parent
    configured_mirror.cache_clear()


@pytest.mark.parametrize(
    ("settings", "variable"),
    [
        ("[global]\nindex-url = {index}\nquiet = 1", ""),
        ("[global]\nindex-url = {absent}\n[install]\nindex-url = {index}", ""),
        ("[install]\nindex-url = {absent}", "{index}"),
        ("[global]\nextra-index-url =\n  {absent}\n  {index}", ""),
        ("[global]\nno-index = true\nfind-links = {absent} {index}/only-on-the-mirror", ""),
    ],
)
def test_a_package_comes_from_pips_mirror(mirror, tmp_path, monkeypatch, settings, variable):
    places = {"index": mirror.as_uri(), "absent": (tmp_path / "absent").as_uri()}
    (tmp_path / "pip.conf").write_text(settings.format(**places))
    if variable:
        monkeypatch.setenv("PIP_INDEX_URL", variable.format(**places))
    pins = installer.resolve(["only-on-the-mirror"], ["--python", sys.executable], Job())
    installer.install(sys.executable, pins, Job(), ["--target", str(tmp_path / "layer")])
    assert (tmp_path / "layer" / "only_on_the_mirror-1.0.dist-info").is_dir()


def test_an_index_that_is_given_to_uv_wins(mirror, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", (mirror / "absent").as_uri())
    monkeypatch.setenv("UV_DEFAULT_INDEX", mirror.as_uri())
    assert installer.resolve(["only-on-the-mirror"], ["--python", sys.executable], Job()) == ["only-on-the-mirror==1.0"]
