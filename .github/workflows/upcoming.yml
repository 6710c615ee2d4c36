# What the matrix does not hold yet: the newest release as pip gives it today, and the nightly.
name: upcoming

on:
  schedule:
    - cron: "23 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  conformance:
    name: ${{ matrix.name }}
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: newest, packages: tensorflow tf-keras }
          - { name: nightly, packages: --pre tf-nightly tf-keras-nightly }
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install "nox[uv]"
      - run: uv venv upcoming && uv pip install --compile-bytecode --python upcoming ${{ matrix.packages }}
      - run: nox -s conformance -- --full --python upcoming/bin/python
      - run: cat reports/latest/summary.md >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report-${{ matrix.name }}
          path: reports/latest
