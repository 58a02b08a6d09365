#!/usr/bin/env bash
# Solve three problems, and show how few of the 40 samples each one needed.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

solvi run "$here/../../specs/math/spec.yaml" "$here/problems.jsonl" \
  --facts --trace "$work/traces.jsonl" |
  jq -r '"\(.id): \(.answers.answer.value), after \(.facts.result_tally.drawn) samples"'
solvi replay "$work/traces.jsonl" | jq -c '{ok, decisions}'
