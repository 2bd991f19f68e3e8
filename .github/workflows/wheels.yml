# Builds a wheel on each system, and checks that it gives the model bytes that Linux does.
name: Wheels

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.system }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          args: --locked --release -m crates/python/Cargo.toml -o dist
          manylinux: "2014"
      - run: python -m pip install dist/*.whl
      - run: tallyboost train examples/penguins.csv --target species -o dist/penguins.tally
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: dist

  same-bytes:
    needs: wheel
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
      - run: for model in */penguins.tally; do cmp ubuntu-24.04/penguins.tally "$model"; done
