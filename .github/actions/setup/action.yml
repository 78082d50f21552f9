name: Set up evigate
description: Builds evigate from this action's own checkout, and puts it on the PATH.

inputs:
  verify-only:
    description: Set to true for the smaller binary that verifies evidence and cannot make any.
    default: "false"

runs:
  using: composite
  steps:
    - name: Build evigate
      shell: bash
      env:
        VERIFY_ONLY: ${{ inputs.verify-only }}
      run: bash "$GITHUB_ACTION_PATH/install.sh"
