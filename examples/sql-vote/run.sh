#!/usr/bin/env bash
# Pick a query for each question by the rows that its candidates return.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

solvi run "$here/../../specs/sql-vote/spec.yaml" "$here/candidates.jsonl" \
  --facts --trace "$work/traces.jsonl" |
  jq -r '"\(.id): \(.facts.sql_tally.outcome), \(.answers.answer | .value // .why)"'
solvi replay "$work/traces.jsonl" | jq -c '{ok, decisions}'
