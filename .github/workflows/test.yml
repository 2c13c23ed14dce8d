name: Test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  everything:
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: .ci/run

  arm-linux:
    runs-on: ubuntu-24.04-arm
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: tests/run

  windows-and-macos:
    strategy:
      fail-fast: false
      matrix:
        runner: [windows-2022, macos-15]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - if: runner.os == 'macOS'
        run: brew install glslang spirv-tools vulkan-tools
      - if: runner.os == 'Windows'
        run: |
          vcpkg install --triplet x64-windows 'glslang[tools]' 'spirv-tools[tools]'
          tools=$VCPKG_INSTALLATION_ROOT/installed/x64-windows/tools
          cp "$tools/glslang/glslang.exe" "$tools/glslang/glslangValidator.exe"
          printf '%s\n' "$tools/glslang" "$tools/spirv-tools" >>"$GITHUB_PATH"
      - run: cargo test --workspace --exclude swiftlet-fuzz --locked
