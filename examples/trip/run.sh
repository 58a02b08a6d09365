#!/usr/bin/env bash
# Plan two trips, and print each one's itinerary.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

solvi search "$here/../../specs/trip/spec.yaml" "$here/problems.jsonl" --trace "$work/traces.jsonl" |
  jq -r '.id, (.answers.valid.value[] | "  days \(.first_day)-\(.last_day): \(.city)")'
solvi replay "$work/traces.jsonl" | jq -c '{ok, decisions}'
