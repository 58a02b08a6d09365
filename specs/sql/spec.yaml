name: sql
description: Write five queries for a question, and return one, with its rows, if most agree.

inputs:
  question: str
  database: {type: path, default: shop.sqlite}     # a file or a URL; it is only read
  min_agreement: {type: float, default: 0.6}

models:
  writer:
    url: ${SOLVI_URL:-}              # such as http://127.0.0.1:8080/v1
    recording: replies.jsonl         # answers the example questions while there is no URL
    model: ${SOLVI_MODEL:-local}
    api_key_env: SOLVI_API_KEY
    max_tokens: ${SOLVI_MAX_TOKENS:-400}

facts:
  engine: solvi_cli.sql.engine
  schema: solvi_cli.sql.schema
  result: solvi_cli.sql.result     # the rows that were voted on

generators:
  candidates:
    model: writer
    k: 5
    prompt:
      - role: system
        content: |-
          You write {{ engine }} queries. Reply with one SELECT statement and nothing else.
          {{ schema }}
      - role: user
        content: |-
          {{ question }}
          {%- if feedback %}

          Earlier attempts were not accepted:
          {%- for reason in feedback %}
          - {{ reason }}
          {%- endfor %}
          Write a new query, with a JOIN if it needs columns of two tables: {{ question }}
          {%- endif %}
    parse: solvi_cli.parsers.code_block

agreements:
  sql:
    of: candidates
    key: solvi_cli.keys.sql_rows
    prefer: solvi_cli.keys.returns_rows

checks:
  most_agree:
    call: queries.most_agree
    hard: true
    then: {answer: no, rows: no}

questions:
  answer:
    text: Return the query without a person?
    expr: "True"
    returns: sql
  rows:
    text: Return its rows without a person?
    expr: "True"
    returns: result

refine:
  question: answer
  rounds: 3
