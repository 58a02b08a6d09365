name: math
description: Solve a problem up to 40 times, and stop as soon as one answer is clearly ahead.

inputs:
  question: str

models:
  solver:
    url: ${SOLVI_URL:-}              # such as http://127.0.0.1:8080/v1
    recording: replies.jsonl         # simulated replies to the examples, used while there is no URL
    model: ${SOLVI_MODEL:-local}
    api_key_env: SOLVI_API_KEY
    max_tokens: 2048

generators:
  solutions:
    model: solver
    prompt: |
      {{ question }}
      Work it out step by step, and put the final answer in \boxed{}.
    parse: answers.final_answer
    k: 40

agreements:
  result:
    of: solutions
    key: solvi_cli.keys.math         # answers that are not plain numbers need the `math` extra
    stop: {rule: beta, confidence: 0.95}
    on_tie: abstain

questions:
  answer:
    text: Give the result without a person?
    # Not `result_agreement`: that share is of all 40, so it is low when the vote stops early.
    expr: result_tally["outcome"] == "majority" and result_tally["support"] >= 4
    returns: result
