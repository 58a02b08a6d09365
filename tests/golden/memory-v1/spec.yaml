questions:
  team:
    options: [a, b]
    decider:
      about: email
      call: router.probabilities
      min_confidence: 0.6
      memory: {mode: answer}
    guarantee: {max_risk: 0.2}
