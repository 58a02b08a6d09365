name: extract
description: Read an invoice's table. Each row is a quote, and the rows must add up to the total.

inputs:
  document: str

models:
  reader:
    url: ${SOLVI_URL:-}              # such as http://127.0.0.1:8080/v1
    recording: replies.jsonl         # answers the example documents while there is no URL
    model: ${SOLVI_MODEL:-local}
    api_key_env: SOLVI_API_KEY
    max_tokens: ${SOLVI_MAX_TOKENS:-1000}

generators:
  copied:
    model: reader
    prompt:
      - role: system
        content: >-
          Copy lines from an invoice exactly as they are written. Put each line that charges for
          something in "rows", and the line with the total in "total".
      - role: user
        content: |-
          Invoice 12
          Item | Qty | Amount
          Stapler | 1 | 8.00
          Tape | 2 | 3.50
          Total | 11.50
          Thank you.
      - role: assistant
        content: '{"rows": ["Stapler | 1 | 8.00", "Tape | 2 | 3.50"], "total": "Total | 11.50"}'
      - role: user
        content: "{{ document }}"
    schema: invoice.Copied
    response_format: json_schema
    quotes: {text: document, fields: [rows, total]}

facts:
  table: invoice.table

checks:
  whole_rows: {call: invoice.whole_rows, hard: true, then: {answer: no}}
  adds_up: {call: invoice.adds_up, hard: true, then: {answer: no}}

questions:
  answer:
    text: Use the table without a person?
    expr: "True"
    returns: table

refine:
  proposer: copied
  rounds: 2
