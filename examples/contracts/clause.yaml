name: clause
description: One number from one clause, with the sentence that states it.

include: [models.yaml]

inputs:
  text: str
  wanted: str

generators:
  readings:
    model: reader
    prompt:
      - role: system
        content: Copy the one sentence of the clause that answers, word for word, and give its number.
      - role: user
        content: |-
          Clause 9. Warranty
          The goods are new. The Seller repairs any defect for 24 months after delivery. Wear is excluded.

          Find the number of months of warranty.
      - role: assistant
        content: '{"quote": "The Seller repairs any defect for 24 months after delivery.", "number": 24}'
      - role: user
        content: "{{ text }}\n\nFind {{ wanted }}."
    schema:
      type: object
      properties: {quote: {type: string}, number: {type: integer}}
      required: [quote, number]
      additionalProperties: false
    response_format: json_schema
    quotes: {text: text, fields: [quote]}
    k: 8

agreements:
  finding:
    of: readings
    key: contract.quoted_number
    stop: {rule: lead, by: 2}

checks:
  agreed:
    expr: finding_tally['lead'] >= 2
    reason: no number leads the readings by two
    hard: true

questions:
  found: {expr: "True", returns: finding}
