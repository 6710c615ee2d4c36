"""The project's tasks. Arguments after `--` go to the command: `nox -s conformance -- -k finalizers`."""

import nox

nox.needs_version = ">=2025.2.9"
nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
nox.options.error_on_missing_interpreters = True
nox.options.sessions = ["lint", "tests"]


def _install(session: nox.Session, *groups: str) -> None:
    session.env["UV_COMPILE_BYTECODE"] = "1"  # The tests start many interpreters.
    session.install("--editable", ".", *nox.project.dependency_groups(nox.project.load_toml("pyproject.toml"), *groups))


@nox.session
def conformance(session: nox.Session) -> None:
    """Run the suites on 2.12, 2.15 and the newest runtime, or on those in HARNESS_TF."""
    _install(session)
    session.run("tfharness", "conformance", *session.posargs)


@nox.session
def report(session: nox.Session) -> None:
    """Merge or compare stored results."""
    _install(session)
    session.run("tfharness", "report", *session.posargs)


@nox.session
def tests(session: nox.Session) -> None:
    """Test the harness itself."""
    _install(session, "test")
    session.run("pytest", *session.posargs)


@nox.session
def browser(session: nox.Session) -> None:
    """Test the HTML report in the Chromium or Chrome on the PATH."""
    _install(session, "test", "browser")
    session.run("pytest", "--override-ini=addopts=", "tests/browser", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """Check style, types and the import rules."""
    _install(session, "test", "lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports")


@nox.session
def workflow(session: nox.Session) -> None:
    """Write the GitHub Actions workflow from the matrix."""
    _install(session)
    session.run("python", "-m", "harness.matrix.workflow")


def _bench(session: nox.Session, device: str) -> None:
    _install(session)
    sides = ["--baseline", "impl:upstream", "--candidate", "impl:reference"]  # The same options after `--` win.
    session.run("tfharness", "bench", "--device", device, *sides, *session.posargs)


@nox.session(name="bench-cpu")
def bench_cpu(session: nox.Session) -> None:
    """Time the reference against upstream, on TF 2.15."""
    _bench(session, "cpu")


@nox.session(name="bench-gpu")
def bench_gpu(session: nox.Session) -> None:
    """The same on a GPU. It fails if there is none."""
    _bench(session, "gpu")


@nox.session
def grid(session: nox.Session) -> None:
    """Write models on each runtime, and read them on each."""
    _install(session)
    session.run("tfharness", "grid", *session.posargs)
