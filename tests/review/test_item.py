"""What an item shows to help its reviewer, and editing the value that it proposes."""

from decimal import Decimal

import pytest
from chat_stub import ChatStub

from solvi_cli.errors import SolviError
from solvi_cli.review.editing import form_of, from_form

INNER = """
    models: {reader: {url: "${URL}", model: small}}
    generators:
      fee: {model: reader, prompt: "{{ text }}", quotes: {text: text, fields: [quote]}}
    questions: {found: {expr: "True", returns: fee}}
"""
OUTER = """
    facts:
      clauses: {expr: "contract.split('; ') + ['An annex says that the fee is due.']"}
    uses:
      fees: {spec: inner.yaml, each: {text: clauses}}
    checks: {single: {expr: len(fees) == 1, hard: true}}
    questions: {sign: {expr: "True"}}
"""
RECORD = {"name": "7", "total": 2**70, "paid": False, "due": None, "lines": [{"sum": 1.0}], "x": []}


def test_the_quotes_of_inner_decisions_are_marked(solvi):
    solvi.write("inner.yaml", INNER)
    solvi.write("spec.yaml", OUTER)
    with ChatStub(lambda body: '{"quote": "fee is due"}') as stub:
        solvi.run({"contract": "A fee is due in May; no fee is due later"}, env={"URL": stub.url})
    screen = solvi("review", stdin="q\n").stderr
    assert "A «fee is due» in May; no «fee is due» later" in screen
    assert "An annex says that the «fee is due»." in screen  # it is no piece of the input


def test_a_form_keeps_each_fields_kind():
    form = dict(form_of(RECORD))
    assert from_form(RECORD, list(form.values())) == RECORD
    typed = form | {"name": "8", "paid": "true", "due": "in May", "lines · 1 · sum": "2.5"}
    changes = {"name": "8", "paid": True, "due": "in May", "lines": [{"sum": Decimal("2.5")}]}
    assert from_form(RECORD, list(typed.values())) == RECORD | changes
    with pytest.raises(SolviError, match="total takes a number"):
        from_form(RECORD, list((form | {"total": "1,50"}).values()))
