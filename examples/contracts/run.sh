#!/usr/bin/env bash
# Take a folder of three PDFs, one of 200 pages, to a workbook with quotes and page numbers.
# The last contract contradicts itself, so it needs a person (exit 3).
# Name a file to keep the workbook. Set SOLVI_URL to ask a server in place of the recorded replies.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python "$here/make_contracts.py" "$work/contracts"
solvi run "$here/spec.yaml" "$work/contracts" --trace "$work/traces.jsonl" \
  -o "${1:-$work/terms.xlsx}" || test $? = 3
jq -r 'select(.answers) | .id as $id | .answers.read
  | if .status == "ok" then .evidence[] | [$id, "page \(.page)", (.quote | gsub("\\s+"; " "))]
    else [$id, "escalated", .why] end | @tsv' "$work/traces.jsonl" | sort -sk1,1
rm -r "$work/contracts"
solvi replay "$work/traces.jsonl" | jq -c '{ok, decisions}'
