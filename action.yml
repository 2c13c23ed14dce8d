name: Set up Swiftlet
description: Installs Swiftlet, a Vulkan driver that needs no GPU, and a Vulkan loader, on Linux, Windows or macOS
inputs:
  packages:
    description: A folder with the runner's tarball or zip. Without it, the driver is built with Rust 1.95 or later.
    default: ""
outputs:
  manifest:
    description: The path of the driver's manifest
    value: ${{ steps.set-up.outputs.manifest }}
runs:
  using: composite
  steps:
    - id: set-up
      shell: bash
      env:
        PACKAGES: ${{ inputs.packages }}
      run: bash "${GITHUB_ACTION_PATH//\\//}/icd/packages/set-up-action" "${PACKAGES//\\//}"
