name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  CARGO_TERM_COLOR: always
  RUSTUP_TOOLCHAIN: "1.100"

jobs:
  cassandra:
    name: Every check, on Cassandra
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      CHARYBDIS_SERVER: cassandra
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "25"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: .ci/run

  scylladb:
    name: Live tests, on ScyllaDB ${{ matrix.tag }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { tag: "6.2", vectors: false }
          - { tag: "2025.1", vectors: false }
          - { tag: "2025.4", vectors: true }
          - { tag: "2026.1", vectors: true }
          - { tag: "2026.2", vectors: true }
          - { tag: latest, vectors: true }
    env:
      CHARYBDIS_SCYLLA_TAG: ${{ matrix.tag }}
      CHARYBDIS_IDLE_SECONDS: "600"
      HAS_VECTORS: ${{ matrix.vectors }}
    steps:
      - uses: actions/checkout@v4
      # The tests that kill nodes or log in start a Cassandra of their own.
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "25"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: sudo sysctl --write fs.aio-max-nr=1048576
      - run: docker pull "scylladb/scylla:$CHARYBDIS_SCYLLA_TAG"
      - name: Check that the test kit chose the container
        run: cargo test --locked --workspace --test scylla -- --skip '::' | grep '^The server was ScyllaDB'
      - name: Run the live suites and the examples
        run: |
          # These run on three Cassandra nodes whatever the server is.
          left_out=(--skip nodes:: --skip replicas:: --skip frozen::)
          # These four create vector columns, which ScyllaDB has from 2025.2.
          if [[ $HAS_VECTORS == false ]]; then
            left_out+=(--skip every_type_comes_back --skip the_server_sorts --skip the_printed_structs_compile)
            left_out+=(--skip our_bytes_are_pinned)
          fi
          cargo test --locked --workspace --no-fail-fast --examples \
            --test bulk --test deltas --test faults --test imitation --test reads --test schema --test values --test writes \
            -- "${left_out[@]}"
      - name: Run the tests that only ScyllaDB can run
        if: matrix.tag == 'latest'
        run: cargo test --locked --workspace --test scylla
