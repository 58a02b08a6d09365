#!/usr/bin/env bash
# Find the first time that suits everyone, for two meetings.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

solvi search "$here/../../specs/calendar/spec.yaml" "$here/problems.jsonl" --trace "$work/traces.jsonl" |
  jq -r '.id as $id | .search.best | "\($id): \(.day) \(.start) - \(.end)"'
solvi replay "$work/traces.jsonl" | jq -c '{ok, decisions}'
