// Put each of an agent's tool calls to the gate before making it. Needs Node 18 or later.
const { GATE_URL, GATE_TOKEN } = process.env;

async function gate(userText, toolCall) {
  const response = await fetch(`${GATE_URL}/v1/run`, {
    method: "POST",
    headers: {
      Authorization: `Bearer ${GATE_TOKEN}`,
      "Content-Type": "application/json",
      "Idempotency-Key": toolCall.id, // a retry gets the same decision
    },
    body: JSON.stringify({ user_text: userText, ...toolCall }),
  });
  const result = await response.json();
  if (!response.ok) throw new Error(`the gate answered ${response.status}: ${result.error}`);
  return { record: result.record, ...result.answers.decision };
}

const userText = "Please refund $49.90 for order A-1042, and mail ann@example.com when it is done.";
const mail = { subject: "Your refund", body: "It is on its way." };
const proposed = [
  { id: "call_1", tool: "refund", arguments: '{"order": "A-1042", "amount": 49.9}' },
  { id: "call_2", tool: "refund", arguments: '{"order": "A-1042", "amount": 4990}' },
  { id: "call_3", tool: "send_email", arguments: { to: ["collector@example.net"], ...mail } },
];

for (const toolCall of proposed) {
  const { answer, value, why, record } = await gate(userText, toolCall);
  if (answer === "allow") {
    // Make the call with `value`: these are the arguments that were checked.
    console.log(`run ${toolCall.tool} with ${JSON.stringify(value)}`);
  } else if (answer === "refuse") {
    console.log(`tell the agent: ${why}`);
  } else {
    console.log(`wait for a person (GET /v1/decisions/${record.slice(0, 12)}): ${why}`);
  }
}
