"""The project's tasks. Arguments after `--` go to the command: `nox -s conformance -- -k finalizers`."""

import nox

nox.needs_version = ">=2025.2.9"
nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
nox.options.error_on_missing_interpreters = True
nox.options.sessions = ["lint", "tests"]

_AGAINST_UPSTREAM = ("--baseline", "impl:upstream", "--candidate", "impl:reference")  # The same after `--` win.
_OLDEST_PYTHON, *_, _NEWEST_PYTHON = nox.project.python_versions(nox.project.load_toml("pyproject.toml"))


def _install(session: nox.Session, *groups: str) -> None:
    session.env["UV_COMPILE_BYTECODE"] = "1"  # The tests start many interpreters.
    session.install("--editable", ".", *nox.project.dependency_groups(nox.project.load_toml("pyproject.toml"), *groups))


def _tfharness(session: nox.Session, *words: str) -> None:
    _install(session)
    session.run("tfharness", *words, *session.posargs)


def _maintain(session: nox.Session, task: str) -> None:
    _install(session, "maintenance")
    session.run("python", "-m", f"maintenance.{task}", *session.posargs)


@nox.session
def conformance(session: nox.Session) -> None:
    """Run the suites on 2.12, 2.15 and the newest runtime, or on those in HARNESS_TF."""
    _tfharness(session, "conformance")


@nox.session(python=[_OLDEST_PYTHON, _NEWEST_PYTHON])
def pythons(session: nox.Session) -> None:
    """Run a little of each main job from the oldest and the newest Python that the package claims."""
    _install(session)
    out = session.create_tmp()
    on_newest = ("--tf", "newest", "--out", out)
    session.run("tfharness", "conformance", "-k", "test_counters", *on_newest)
    session.run("tfharness", "grid", "--model", "dense", *on_newest)
    quickly = ("-k", "serializing_a_function", "--budget", "1", "--out", out)
    session.run("tfharness", "bench", *_AGAINST_UPSTREAM, *quickly)


@nox.session
def clusters(session: nox.Session) -> None:
    """Run the cases that start TensorFlow servers, each in a network namespace, on 2.15 and the newest runtime."""
    one_at_a_time = ("--jobs", "1", "--timeout", "900")
    _tfharness(session, "conformance", "--suites", "suites/clusters", "--tf", "2.15,newest", *one_at_a_time)


@nox.session(name="bench-cpu")
def bench_cpu(session: nox.Session) -> None:
    """Time the reference against upstream, on TF 2.15."""
    _tfharness(session, "bench", *_AGAINST_UPSTREAM)


@nox.session(name="bench-gpu")
def bench_gpu(session: nox.Session) -> None:
    """The same on a GPU. It fails if there is none."""
    _tfharness(session, "bench", "--device", "gpu", *_AGAINST_UPSTREAM)


@nox.session
def programs(session: nox.Session) -> None:
    """Run programs that are built on published Estimator libraries, on upstream and on the reference."""
    _maintain(session, "programs")


@nox.session
def grid(session: nox.Session) -> None:
    """Write models on each runtime, and read them on each."""
    _tfharness(session, "grid")


@nox.session
def report(session: nox.Session) -> None:
    """Merge or compare stored results."""
    _tfharness(session, "report")


@nox.session
def tests(session: nox.Session) -> None:
    """Test the harness itself."""
    _install(session, "test", "maintenance")
    session.run("pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadgroup", *session.posargs)


@nox.session
def browser(session: nox.Session) -> None:
    """Test the HTML report in the Chromium or Chrome on the PATH."""
    _install(session, "test", "browser")
    session.run("pytest", "--override-ini=addopts=", "tests/browser", *session.posargs)


@nox.session
def install(session: nox.Session) -> None:
    """Test the commands as installed from a wheel and from git, outside the checkout, and the builds of `--with`."""
    _install(session, "test")
    side_by_side = ("--numprocesses=2", "--dist=loadgroup")
    session.run("pytest", "--override-ini=addopts=", *side_by_side, "tests/install", *session.posargs)


@nox.session
def manual(session: nox.Session) -> None:
    """Run the `tfharness` commands of the docs."""
    _install(session, "test")
    session.run("pytest", "--override-ini=addopts=", "--numprocesses=2", "tests/manual", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """Check style, types and the import rules."""
    _install(session, "test", "lint", "maintenance")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports")


@nox.session
def mutation(session: nox.Session) -> None:
    """Seed faults in the reference, and see that the suites catch them and cover its branches."""
    _maintain(session, "mutation")


@nox.session
def scale(session: nox.Session) -> None:
    """Measure how the time and the memory of the commands about models grow with the work."""
    _maintain(session, "scale")


@nox.session
def power(session: nox.Session) -> None:
    """Seed changes in published models, and measure how many `diff` catches with no requests given."""
    _maintain(session, "power")


@nox.session(name="keras-files")
def keras_files(session: nox.Session) -> None:
    """Score `inspect`, `check` and `repair` on every model of the sweep, as files of Keras 2."""
    _maintain(session, "keras_files")


@nox.session(name="add-release")
def add_release(session: nox.Session) -> None:
    """Add a TensorFlow release to the matrix, and report what changed: `nox -s add-release -- 2.23`."""
    _maintain(session, "add_release")


@nox.session
def locks(session: nox.Session) -> None:
    """Lock each runtime's packages anew, for every platform."""
    _maintain(session, "locks")


@nox.session
def snapshots(session: nox.Session) -> None:
    """Store each runtime's ops, kernels and protos, for `tfharness inspect`."""
    _maintain(session, "snapshots")


@nox.session
def workflow(session: nox.Session) -> None:
    """Write the GitHub Actions workflow from the matrix."""
    _maintain(session, "workflow")


@nox.session
def commands(session: nox.Session) -> None:
    """Write docs/commands.md and docs/statuses.md from the code."""
    _maintain(session, "statuses")
    _maintain(session, "commands")


@nox.session
def publish(session: nox.Session) -> None:
    """Remake reports/published."""
    _maintain(session, "publish")
