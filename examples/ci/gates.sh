#!/usr/bin/env bash
# A job for any CI system. Run it in a folder with spec.yaml, cases.jsonl and baseline/.
# Every gate runs, even after one has failed, and each leaves its reports in reports/.
set -uo pipefail
status=0

gate() {
  solvi "$@" --junit "reports/$1.xml" --markdown "reports/$1.md" |
    jq -c --arg gate "$1" '{$gate, ok}' || status=1
}

touch approved.jsonl
gate test spec.yaml cases.jsonl --cache replies --offline
gate replay baseline/traces.jsonl --spec baseline/spec.yaml
gate diff baseline/traces.jsonl spec.yaml --allow approved.jsonl
exit "$status"
