#!/usr/bin/env bash
# Meet as many friends as one day allows.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

solvi search "$here/../../specs/meetings/spec.yaml" "$here/problems.jsonl" --trace "$work/traces.jsonl" |
  jq -r '.search | "\(.value) friends (exact: \(.exact))", (.best[] | "  \(.start)-\(.end) \(.person)")'
solvi replay "$work/traces.jsonl" | jq -c '{ok, decisions}'
