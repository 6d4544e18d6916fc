# Builds and tests the command and the wheel on each platform. A tag also gets a draft release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  platform:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
          - { runner: windows-11-arm, target: aarch64-pc-windows-msvc }
    env:
      CARGO_INCREMENTAL: 0
      TARGET: ${{ matrix.target }}
      EXE: ${{ contains(matrix.target, 'windows') && '.exe' || '' }}
    steps:
      - uses: actions/checkout@v5
      - uses: dtolnay/rust-toolchain@stable
        with:
          targets: ${{ matrix.target }}
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Test the source
        run: cargo test --workspace --locked --target "$TARGET" --no-fail-fast

      - name: Build and try the command
        run: |
          cargo build --release --locked --target "$TARGET"
          name=hmcc-$TARGET
          mkdir dist "$name"
          cp -R "target/$TARGET/release/hmcc$EXE" README.md LICENSE-* docs examples "$name"
          scripts/try-install "$PWD/$name/hmcc$EXE"
          tar -czf "dist/$name.tar.gz" "$name"

      # On Linux this builds in a container with an old glibc, which must not reuse the host's objects.
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --out dist --target-dir target/wheel

      - name: Try the wheel
        run: |
          python -m pip install dist/*.whl
          scripts/try-install hmcc python

      # These tests use terminals, signals and permissions as Unix has them.
      - name: Test the wheel
        if: runner.os != 'Windows'
        run: |
          python -m pip install --constraint .ci/constraints.txt --requirement crates/python/tests/requirements.txt
          python -m pytest crates/python/tests

      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  source:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: dtolnay/rust-toolchain@stable
      - name: Check that the tag names the version
        if: github.ref_type == 'tag'
        run: grep --line-regexp --fixed-strings "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: scripts/check-installs
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v5
        with:
          name: source
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: [platform, source]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          path: dist
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --notes "See CHANGELOG.md."
