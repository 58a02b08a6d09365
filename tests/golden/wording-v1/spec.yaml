# Decided by the first release, which said "every check passed" and "it leans to" of the row `tied`.
models:
  writer: {call: rules.reply}
generators:
  draft: {model: writer, prompt: "Sum up {{ amount }}"}
checks:
  positive: {expr: amount > 0, hard: true}
  cheap: {expr: amount < 100}
questions:
  pay: {expr: cheap}
  team:
    options: [billing, bugs, sales]
    decider: {about: draft, call: rules.probabilities, min_confidence: 0.6}
refine: {proposer: draft, question: team, rounds: 2}
