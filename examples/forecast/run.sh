#!/usr/bin/env bash
# Draw two forecasts 64 times each. One splits into two camps, and is held back.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

solvi run "$here/../../specs/forecast/spec.yaml" "$here/situations.jsonl" \
  --facts --trace "$work/traces.jsonl" |
  jq -c '{id, publish: .answers.publish.answer, detail: (.answers.publish | .value // .why)}'
solvi replay "$work/traces.jsonl" | jq -c '{ok, decisions}'
