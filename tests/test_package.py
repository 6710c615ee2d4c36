"""The rules of the package's shape that import-linter cannot see."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import uv

from harness.conformance.implementations import SYSTEMS
from maintenance.mutation import table

ROOT = Path(__file__).parents[1]
SOURCES = {path.relative_to(ROOT).as_posix(): path.read_text() for path in (ROOT / "harness").rglob("*.py")}


def test_private_tensorflow_is_imported_only_in_compat():
    private = re.compile(r"(from|import) tensorflow\.(python|core|compiler)")
    assert {name.split("/")[1] for name, text in SOURCES.items() if private.search(text)} == {"compat"}


def test_versions_are_tested_only_in_compat():
    branch = re.compile(
        r"(__version__|(version_of|keras_major)\(\w+\)|VERSION)\s*(\.(startswith|split|partition)|[<>=!]=|[<>] |in )"
    )
    assert {name.split("/")[1] for name, text in SOURCES.items() if branch.search(text)} == {"compat"}


def test_importing_the_package_imports_nothing_else():
    code = "import sys; before = set(sys.modules); import harness; print(*set(sys.modules) - before)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split() == ["harness"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([uv.find_uv_bin(), "build", "--quiet", "--wheel", "--out-dir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_carries_the_suites_inside_the_package(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"harness"}
    wanted = ["suites/expectations.toml", "suites/serialization/recordings/same_protos.json", "matrix/matrix.toml"]
    assert [name for name in [*wanted, "report/templates/page.html"] if f"harness/{name}" not in names] == []


NEWLY_IMPORTED = """
import importlib, sys
import numpy, tensorflow
sys.path.insert(0, sys.argv[1])
before = {name.partition(".")[0] for name in sys.modules}
for system in sys.argv[2:]:
    importlib.import_module("harness.reference." + system)
print(*{name.partition(".")[0] for name in sys.modules} - before - sys.stdlib_module_names)
"""


def test_the_reference_needs_only_tensorflow_and_numpy(wheel, python_of):
    command = [python_of("newest"), "-I", "-c", NEWLY_IMPORTED, wheel, *SYSTEMS]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.split() == ["harness"]


def test_each_seeded_fault_is_valid_code_in_one_place():
    faults = table.load()
    assert all(compile(fault.source, fault.id, "exec") and fault.old != fault.new for fault in faults)
    assert {system: sum(fault.system == system for fault in faults) >= 20 for system in SYSTEMS} == dict.fromkeys(
        SYSTEMS, True
    )
