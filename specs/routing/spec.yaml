name: routing
description: Send each support email to a team, escalate when unsure, and learn from corrections.

inputs:
  email: str

checks:
  no_legal_threat:
    call: router.no_legal_threat
    hard: true

questions:
  team:
    text: Which team should handle this email?
    options: [billing, technical, shipping, account]
    decider:
      about: email
      call: router.probabilities    # or `model: NAME`, with a server under `models:`
      min_confidence: 0.6
      memory:
        file: team.memory.jsonl
        mode: answer
