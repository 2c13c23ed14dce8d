# Builds every package and tries it on its own platform. The result is an artifact; nothing is published.
name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: >-
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          --target aarch64-unknown-linux-gnu,x86_64-pc-windows-gnu,aarch64-apple-darwin
      - run: icd/packages/build dist
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist

  try:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, platform: x86_64-linux }
          - { runner: ubuntu-24.04-arm, platform: aarch64-linux }
          - { runner: windows-2022, platform: x86_64-windows }
          - { runner: macos-15, platform: aarch64-macos }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: packages
          path: dist
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: The wheel, before a Vulkan loader is installed
        run: |
          pip install --no-index --find-links dist swiftlet
          python -m swiftlet info
      - name: wgpu-py on the wheel
        if: runner.os != 'macOS'
        run: |
          pip install pytest wgpu
          pytest --swiftlet icd/packages/tests
      - name: The npm package
        env:
          PLATFORM: ${{ matrix.platform }}
        run: |
          npm install --no-save ./dist/swiftlet-*-"$PLATFORM"-npm.tgz
          npx --no swiftlet info
      - name: The action, with the tarball or zip
        uses: ./
        with:
          packages: dist
      - run: swiftlet run -- swiftlet info
