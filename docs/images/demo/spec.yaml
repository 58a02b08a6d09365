# Text-to-SQL with a simulated model: a trace to take a picture of.
name: text-to-sql (simulated model)
inputs:
  question: str
  database: {type: path, default: ../../../specs/sql/shop.sqlite}
models:
  writer: {call: simulation.reply, price: {input: 2.5, output: 10}}
generators:
  queries:
    model: writer
    k: 5
    prompt: "Write one SQLite query: {{ question }}\n{{ feedback | join('; ') }}"
agreements:
  sql: {of: queries, key: solvi_cli.keys.sql_rows}
checks:
  read_only:
    expr: not question.startswith("Delete")
    reason: the request would change data
    hard: true
    then: {answer: no}
  most_agree:
    expr: sql_agreement >= 0.6
    reason: "only {{ sql_tally.support }} of {{ sql_tally.k }} queries return the same rows"
    hard: true
questions:
  answer: {text: "Return the query without a person?", expr: "True", returns: sql}
refine: {rounds: 2}
