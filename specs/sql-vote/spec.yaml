name: sql-vote
description: Pick one of several given SQL queries by the rows that they return. No model is asked.

inputs:
  candidates: list
  database: {type: path, default: shop.sqlite}     # a file or a URL; it is only read
  min_agreement: {type: float, default: 0}

agreements:
  sql:
    of: candidates
    key: solvi_cli.keys.sql_rows
    prefer: solvi_cli.keys.returns_rows

checks:
  enough_agree:
    expr: sql_agreement >= min_agreement
    reason: "only {{ sql_tally.support }} of {{ sql_tally.k }} queries return the same rows"
    hard: true
    then: {answer: no}

questions:
  answer:
    text: Return the query without a person?
    expr: "True"
    returns: sql
