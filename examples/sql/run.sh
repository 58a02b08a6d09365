#!/usr/bin/env bash
# Turn questions into queries and their rows, and show how many rounds each took.
# Set SOLVI_URL to ask a server in place of the recorded replies.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

solvi run "$here/../../specs/sql/spec.yaml" "$here/questions.jsonl" --trace "$work/traces.jsonl" |
  jq -r '"-- \(.id), \(.refine.rounds | length) round(s)\n\(.refine.proposal // .refine.escalation)",
    (.answers.rows.value.rows[]? | @tsv)'
solvi replay "$work/traces.jsonl" | jq -c '{ok, decisions}'
