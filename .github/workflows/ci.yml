name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, npm run check:targets, npm run check:wine, npm run check:arm]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/toolchains
      - if: matrix.command == '.ci/run'
        uses: mamba-org/setup-micromamba@v2
      - run: ${{ matrix.command }}
