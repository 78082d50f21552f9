#!/usr/bin/env bash
# Runs one gate. The exit code is the gate's: 0 only for PASS.
set -uo pipefail

finish() {
  local statuses=(PASS FAIL INSUFFICIENT_DATA)
  local status=${statuses[$1]:-ERROR}
  echo "status=$status" >>"$GITHUB_OUTPUT"
  if [[ $status != PASS ]]; then
    echo "::error title=evigate::The status is $status. Do not promote this build."
  fi
  exit "$1"
}

# Any other word would run another command, and `--help` exits with 0.
case $INPUT_GATE in
  matrix | trace | browser) ;;
  *)
    echo "error: the input 'gate' is matrix, trace or browser" >&2
    finish 3
    ;;
esac

out=${INPUT_OUT:-evigate-report}
mkdir -p -- "$out" || finish 3

flags=(
  "--trust=$INPUT_TRUST"
  "--out=$out/verification.json"
  "--report=html=$out/report.html"
  "--report=markdown=$out/report.md"
  "--report=sarif=$out/report.sarif"
  "--report=junit=$out/junit.xml"
)
[[ -z $INPUT_SUBJECT ]] || flags+=("--subject=$INPUT_SUBJECT")
[[ -z $INPUT_BASELINE ]] || flags+=("--baseline=$INPUT_BASELINE")

rm -f -- "$out/report.md"
evigate "$INPUT_GATE" "${flags[@]}" -- "$INPUT_EVIDENCE"
code=$?
[[ ! -f $out/report.md ]] || cat -- "$out/report.md" >>"$GITHUB_STEP_SUMMARY"
finish "$code"
