#!/usr/bin/env bash
# Builds the evigate that this script was checked out with, for the job's later steps.
set -euo pipefail

flags=(--locked --root "$RUNNER_TEMP/evigate" --target-dir "$RUNNER_TEMP/evigate-build")
if [[ ${VERIFY_ONLY:-false} == true ]]; then
  flags+=(--no-default-features)
fi

# From here, the toolchain file and Cargo settings of the repository under test have no say.
cd "$(dirname "${BASH_SOURCE[0]}")/../../.."
cargo install --path . "${flags[@]}"
echo "$RUNNER_TEMP/evigate/bin" >>"$GITHUB_PATH"
