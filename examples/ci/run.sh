#!/usr/bin/env bash
# A change to a rule passes the cases, is stopped by `diff`, and goes through once it is approved.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

echo "1. The released spec, and the decisions that it made."
solvi init | jq -c .files
mkdir baseline && cp spec.yaml rules.py baseline
solvi run baseline/spec.yaml "$here/requests.jsonl" --trace baseline/traces.jsonl > /dev/null
"$here/gates.sh"

echo "2. The budget for cover is cut. No case notices, but a past decision flips."
sed 's/2500.00/1100.00/' baseline/spec.yaml > spec.yaml
if "$here/gates.sh"; then exit 1; fi
cat reports/diff.md

echo "3. Someone approves that flip."
{ solvi diff baseline/traces.jsonl spec.yaml || test $? = 1; } | jq -c '.flipped[]' > approved.jsonl
"$here/gates.sh"
