name: ci

on:
  push:
    branches: [main]
  pull_request:

jobs:
  tensorflow:
    uses: OWNER/tf-export-harness/.github/workflows/library.yml@main
    with:
      harness: git+https://github.com/OWNER/tf-export-harness@main
