questions:
  spam:
    expr: "True"
    guarantee: {signal: score, max_risk: 0.05, per: language}
