name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile default --no-self-update
      # The public test data is kept outside this repository; docs/architecture.md lists it.
      - if: vars.TEST_DATA_REPOSITORY != ''
        uses: actions/checkout@v6
        with:
          repository: ${{ vars.TEST_DATA_REPOSITORY }}
          path: target/test-data
          persist-credentials: false
      - if: vars.TEST_DATA_REPOSITORY != ''
        run: bash .ci/run
        env:
          EVIGATE_SHARED: ${{ github.workspace }}/target/test-data
      - if: vars.TEST_DATA_REPOSITORY == ''
        run: cargo fmt --check && cargo clippy --locked --all-targets -- -D warnings && cargo test --locked

  macos:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal --no-self-update
      - run: cargo +stable test --locked
