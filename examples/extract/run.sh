#!/usr/bin/env bash
# Read the tables of three invoices. The last does not add up, so it needs a person (exit 3).
# Set SOLVI_URL to ask a server in place of the recorded replies.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

{ solvi run "$here/../../specs/extract/spec.yaml" "$here/invoices.jsonl" \
  --trace "$work/traces.jsonl" || test $? = 3; } |
  jq -r '.id as $id | if .refine.accepted
    then .answers.answer.value[] | [$id, .cells[0], .amount]
    else [$id, "escalated", .refine.rounds[0].reasons[0]] end | @tsv'
solvi replay "$work/traces.jsonl" | jq -c '{ok, decisions}'
