#!/usr/bin/env bash
# The weekly loop: route, review in a spreadsheet, monitor the promise, and renew it when it breaks.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The calibration and the memory are kept beside the spec, so work on a copy.
cp "$here"/../../specs/routing/{spec.yaml,router.py} "$work"
cd "$work"
echo "    guarantee: {max_risk: 0.02, spot_check: 0.5}" >> spec.yaml

week() {
  echo "Week $1: $2"
  python3 "$here/desk.py" emails "$1" > emails.jsonl
  solvi run emails.jsonl > results.jsonl || test $? = 3   # 3: some emails need a person
  solvi review --export review.csv
  python3 "$here/desk.py" answer "$1" review.csv
  solvi correct traces.jsonl --from review.csv --by support
  { solvi monitor || test $? = 1; } |                     # 1: the promise is broken
    jq -c '.questions.team | {answered, checked, wrong, broken, drift}'
}

calibrate() {
  solvi calibrate "$@" | jq -r '.team.guarantee'
}

echo "A labelled sample of ordinary traffic (synthetic, model-labelled) gives the first promise."
calibrate "$here/labelled.csv" --label team

week 1 "people answer the escalations, and check half of the answers."

echo "The memory learns their answers, and the promise is renewed to cover what it supplies."
solvi calibrate-memory --tune | jq -c '.team | {cases, answered, answered_error}'
calibrate --trace traces.jsonl

week 2 "fewer emails need a person."
week 3 "the technical team takes over the accounts. Spot checks show it, and the promise is withdrawn."

echo "The reviews since the change give a promise that is true again, for fewer answers."
solvi calibrate --trace traces.jsonl | jq -c '.team | {answered, guarantee}'

echo "Every decision replays, each with the threshold and the memory as they were."
solvi replay traces.jsonl | jq -c '{ok, decisions}'
