# Made by `nox -s workflow` from harness/matrix/matrix.toml and maintenance/workflow.yml.in. Edit those.
name: conformance

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

# Only a pull request's run is outdated by the next. A push must not end a run on a GPU, or leave a gap in the history.
concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    name: ${{ matrix.sessions }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        sessions: [lint tests browser, install manual]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        id: python
        with:
          python-version: "3.11"
      - uses: actions/cache@v5
        with:
          path: ~/.cache/tf-export-harness
          key: checks-${{ strategy.job-index }}-${{ runner.os }}-${{ runner.arch }}-${{ steps.python.outputs.python-version }}-${{ hashFiles('harness/matrix/locks/*.txt') }}
      - run: pip install "nox[uv]"
      - run: nox -s ${{ matrix.sessions }}

  conformance:
    name: TF ${{ matrix.runtime }} (${{ matrix.shard }})
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        runtime: ["2.12", "2.13", "2.14", "2.15", "2.16", "2.17", "2.18", "2.19", "2.20", "2.21", "2.22"]
        shard: ["1/1"]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        id: python
        with:
          python-version: "3.11"
      - uses: actions/cache@v5
        with:
          path: ~/.cache/tf-export-harness
          key: runtime-${{ runner.os }}-${{ runner.arch }}-${{ steps.python.outputs.python-version }}-${{ hashFiles(format('harness/matrix/locks/{0}.txt', matrix.runtime)) }}
      - run: pip install "nox[uv]"
      - run: nox -s conformance -- --full --tf ${{ matrix.runtime }} --shard ${{ matrix.shard }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: results-${{ strategy.job-index }}
          path: reports/latest/results.json

  pythons:
    name: Python ${{ matrix.python }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        python: ["3.10", "3.15"]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: pip install "nox[uv]"
      - run: nox -s pythons-${{ matrix.python }}

  programs:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install "nox[uv]"
      - run: nox -s programs

  clusters:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install "nox[uv]"
      # Ubuntu gives an ordinary user no network namespace without this.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: nox -s clusters

  report:
    needs: conformance
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v8
        with:
          pattern: results-*
          path: results
      - run: pip install "nox[uv]"
      - run: nox -s report -- results --tf all
      - run: cat reports/latest/summary.md >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: reports/latest

  benchmarks:
    if: ${{ github.event_name != 'workflow_dispatch' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install "nox[uv]"
      - run: nox -s bench-cpu -- --baseline "git:$BASE" --candidate git:HEAD
        env:
          BASE: ${{ github.event.pull_request.base.sha || github.event.before }}
      - run: cat reports/latest/summary.md >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: benchmarks
          path: reports/latest

  history:
    needs: [report, benchmarks]
    if: ${{ !cancelled() && github.event_name == 'push' }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/cache/restore@v5
        with:
          path: reports/runs
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: history-
      - uses: actions/download-artifact@v8
        with:
          pattern: "{report,benchmarks}"
          path: latest
      - name: Keep these runs. Those of cases are large, so only the last 20 stay.
        run: |
          mkdir -p reports/runs
          for part in report benchmarks; do
            if [ -f "latest/$part/results.json" ]; then
              cp "latest/$part/results.json" "reports/runs/$(date -u +%FT%H%M%S)-$part.json"
            fi
          done
          find reports/runs -name '*-report.json' | sort | head -n -20 | xargs -r rm
      - uses: actions/cache/save@v5
        with:
          path: reports/runs
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
      # Exit code 1 repeats what the other jobs have failed on.
      - run: pip install . && { tfharness report reports/runs || [ $? -eq 1 ]; }
      - run: cat reports/latest/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        with:
          name: history
          path: reports/latest

  example-library:
    uses: ./.github/workflows/library.yml
    with:
      harness: .
      folder: examples/library

  # Only by hand: a self-hosted runner must not run strangers' pull requests.
  gpu:
    if: ${{ github.event_name == 'workflow_dispatch' }}
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install "nox[uv]"
      - run: nox -s bench-gpu -- --out reports/gpu/benchmarks
      - run: nox -s conformance -- --device gpu --tf 2.15,newest --out reports/gpu/cases
        if: ${{ !cancelled() }}
      - run: cat reports/gpu/*/summary.md >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: gpu
          path: reports/gpu
