name: evigate
description: Judges signed evidence, writes the job summary and reports, and fails unless the status is PASS.

inputs:
  gate:
    description: The plan's gate, which is matrix, trace or browser.
    default: matrix
  evidence:
    description: The evidence folder.
    required: true
  trust:
    description: The trust file. Take it from a place that the change under test cannot edit.
    required: true
  subject:
    description: The build to promote, as a file or a sha256 digest. Without it the build is not checked.
    default: ""
  baseline:
    description: A signed earlier verification that this run must not fall behind.
    default: ""
  out:
    description: The folder for verification.json and the reports.
    default: evigate-report

outputs:
  status:
    description: PASS, FAIL, INSUFFICIENT_DATA or ERROR.
    value: ${{ steps.gate.outputs.status }}

runs:
  using: composite
  steps:
    - name: Build evigate, unless an earlier step has
      shell: bash
      env:
        VERIFY_ONLY: "true"
      run: command -v evigate || bash "$GITHUB_ACTION_PATH/../setup/install.sh"

    # Inputs reach the script as variables, so none of them is ever read as shell code.
    - name: Judge the evidence
      id: gate
      shell: bash
      env:
        INPUT_GATE: ${{ inputs.gate }}
        INPUT_EVIDENCE: ${{ inputs.evidence }}
        INPUT_TRUST: ${{ inputs.trust }}
        INPUT_SUBJECT: ${{ inputs.subject }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_OUT: ${{ inputs.out }}
      run: bash "$GITHUB_ACTION_PATH/gate.sh"
