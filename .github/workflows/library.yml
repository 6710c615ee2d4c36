# For a library's own repository, which calls it with `uses:`. docs/library.md has the recipe.
name: library

on:
  workflow_call:
    inputs:
      harness:
        description: Where pip gets tf-export-harness, such as git+https://HOST/OWNER/tf-export-harness@TAG
        type: string
        required: true
      folder:
        description: The folder whose pyproject.toml has [tool.tfharness]
        type: string
        default: .

permissions:
  contents: read

env:
  HARNESS: ${{ inputs.harness }}

jobs:
  settings:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    outputs:
      runtimes: ${{ steps.read.outputs.runtimes }}
      has-benchmarks: ${{ steps.read.outputs.has-benchmarks }}
    steps:
      - uses: actions/checkout@v6
      - id: read
        working-directory: ${{ inputs.folder }}
        shell: python
        run: |
          import json, os, pathlib, sys, tomllib
          project = tomllib.loads(pathlib.Path("pyproject.toml").read_text(encoding="utf-8-sig"))
          settings = project.get("tool", {}).get("tfharness", {})
          if not settings.get("tf") or not settings.get("suites"):  # Or the harness would run its own suites.
              sys.exit("Under [tool.tfharness], list the runtimes as `tf`, and name the folder of tests as `suites`.")
          runtimes = settings["tf"]
          with open(os.environ["GITHUB_OUTPUT"], "a") as output:
              print(f"runtimes={json.dumps(runtimes if isinstance(runtimes, list) else [runtimes])}", file=output)
              print(f"has-benchmarks={json.dumps(bool(settings.get('benchmarks')))}", file=output)

  cases:
    name: TF ${{ matrix.runtime }}
    needs: settings
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        runtime: ${{ fromJSON(needs.settings.outputs.runtimes) }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # A build may take its version from a tag.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install "$HARNESS"
      - run: tfharness conformance --tf "$RUNTIME"
        working-directory: ${{ inputs.folder }}
        env:
          RUNTIME: ${{ matrix.runtime }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: library-part-${{ strategy.job-index }}
          path: ${{ inputs.folder }}/reports/latest

  benchmarks:
    needs: settings
    if: ${{ github.event_name == 'pull_request' && needs.settings.outputs.has-benchmarks == 'true' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install "$HARNESS"
      # HEAD is the pull request merged into its base, so the two sides differ in nothing else.
      - run: tfharness bench --baseline git:HEAD~1 --candidate git:HEAD
        working-directory: ${{ inputs.folder }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: library-part-benchmarks
          path: ${{ inputs.folder }}/reports/latest

  summary:
    needs: [settings, cases, benchmarks]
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
          pattern: library-part-*
          path: reports/parts
      - run: pip install "$HARNESS"
      - run: tfharness report reports/parts --tf "$RUNTIMES"
        env:
          RUNTIMES: ${{ join(fromJSON(needs.settings.outputs.runtimes), ',') }}
      - run: cat reports/latest/summary.md >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: library-report
          path: reports/latest
      - name: Fail if the benchmarks did, even with no report
        if: ${{ needs.benchmarks.result == 'failure' }}
        run: exit 1
