#!/usr/bin/env bash
# The whole loop: emails escalate, a person corrects them, and the memory then answers under a promise.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The memory is kept beside the spec, so work on a copy.
cp "$here"/../../specs/routing/{spec.yaml,router.py} "$work"
cd "$work"

route() {  # exit 3 says that a person is needed
  { solvi run "$here/emails.jsonl" || test $? = 3; } |
    jq -r '[.id, (.answers.team | .answer // "-", .why)] | @tsv'
}

echo "1. The decider answers one email, and escalates the rest."
route

echo "2. A person corrects two, and confirms the one that was answered."
solvi correct traces.jsonl e2 --answer shipping --by support | jq -c '{answer, was}'
solvi correct traces.jsonl e4 --answer billing --by support | jq -c '{answer, was}'
solvi correct traces.jsonl e1 --right --by support | jq -c '{answer, was}'

echo "3. Three cases can promise nothing."
solvi calibrate-memory | jq -c '.team | {cases, guarantee}'

echo "4. With a sample of ordinary traffic (synthetic, model-labelled), they can."
solvi memory add "$here/labelled.csv" --label team --source rule | jq -c '.team | {added, n}'
solvi calibrate-memory --tune | jq -c '.team | {cases, proposed, risk, guarantee}'

echo "5. The memory now answers where the decider is unsure. The legal threat still goes to a person."
route

echo "6. Every decision replays, each with the memory as it was."
solvi replay traces.jsonl | jq -c '{ok, decisions}'
