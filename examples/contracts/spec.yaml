name: contracts
description: Three terms of each contract, each with the sentence that states it and its page.

inputs:
  file: document

facts:
  clauses: contract.clauses
  texts: contract.texts
  wanted: contract.wanted
  terms: contract.terms

uses:
  findings:
    spec: clause.yaml
    each: {text: texts, wanted: wanted}
    max_items: 40

checks:
  complete: {call: contract.complete, hard: true}
  consistent: {call: contract.consistent, hard: true}

questions:
  read:
    text: Use these terms without a person?
    expr: "True"
    returns: terms
