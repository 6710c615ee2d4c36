import nox

nox.options.default_venv_backend = "none"  # tfharness builds the environments.


@nox.session
def tests(session):
    session.run("tfharness", "conformance", "--out", "reports/parts/tests", *session.posargs)


@nox.session
def benchmarks(session):
    sides = ["--baseline", "git:main", "--candidate", "git:HEAD"]
    session.run("tfharness", "bench", *sides, "--out", "reports/parts/benchmarks", *session.posargs)


@nox.session
def summary(session):
    session.run("tfharness", "report", "reports/parts")
