#!/usr/bin/env bash
# Serve the tool gate, and put an agent's calls to it with curl, from Node and over MCP.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
spec=$here/../../specs/tool-gate/spec.yaml
work=$(mktemp -d)
cd "$work"

# It prints its address and its token once it answers.
exec 3< <(exec solvi serve "$spec" --port 0 2> server.log)
server=$!
trap 'kill $server; wait $server; rm -rf "$work"' EXIT
read -r started <&3 && jq -e .url <<< "$started" > /dev/null || { cat server.log; exit 1; }
GATE_URL=$(jq -r .url <<< "$started")
GATE_TOKEN=${SOLVI_TOKEN:-$(jq -r .token <<< "$started")}
export GATE_URL GATE_TOKEN

echo "curl:"
curl --silent --fail-with-body "$GATE_URL/v1/run" \
  --header "Authorization: Bearer $GATE_TOKEN" \
  --data '{"user_text": "Please refund $49.90 for order A-1042.",
           "tool": "refund", "arguments": {"order": "A-1042", "amount": 49.9}}' |
  jq -c .answers.decision

echo "Node:"
node "$here/agent.mjs"

echo "MCP:"
python "$here/mcp_client.py" "$spec"

solvi replay traces.jsonl | jq -c '{ok, decisions}'
