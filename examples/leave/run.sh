#!/usr/bin/env bash
# Decide five requests for leave, add up the approved pay, and ask why one went to a person.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Exit 3 says that a person is needed.
solvi run "$here/../../specs/leave/spec.yaml" "$here/requests.jsonl" > results.jsonl || test $? = 3
jq -r '[.id, (.answers.decision | .answer // "-", .why)] | @tsv' results.jsonl
jq -cs '{approved_pay: map(.answers.decision | select(.answer == "approve") | .value | tonumber) | add}' results.jsonl

jq -r 'select(.answers.decision.status == "abstain") | .record' results.jsonl |
  xargs -n 1 solvi explain traces.jsonl |
  jq -c '{id, checks: .checks | map(select(.result == "false"))}'
solvi replay traces.jsonl | jq -c '{ok, decisions}'
