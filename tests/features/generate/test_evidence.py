"""A returned value comes with the places of its quotes, and a bad quote costs only its field."""

import json

from chat_stub import ChatStub

TEXT = "Acme Ltd pays 30 days after\ndelivery.\fTea 3.00\nTea 3.00"
LOCAL = """
from solvi_cli.values.document import Document

def paged(text):
    return Document.of_pages(text.split("\\f"))
"""
GOOD = {"party": "Acme Ltd", "term": "30 days after delivery", "rows": ["Tea 3.00"] * 2}


def decide(solvi, replies, returns, generator=(), **sections):
    solvi.write("local.py", LOCAL)
    quotes = {"text": "paged", "fields": list(GOOD)}
    with ChatStub(lambda body: json.dumps(replies[body.get("seed", 0)])) as stub:
        spec = {
            "models": {"m": {"url": stub.url}},
            "facts": {"paged": "local.paged", "count": {"expr": "len(read['rows'])"}},
            "generators": {
                "read": {"model": "m", "prompt": "?", "quotes": quotes, **dict(generator)}
            },
            "questions": {name: {"expr": "True", "returns": name} for name in returns},
            **sections,
        }
        solvi.write("spec.yaml", json.dumps(spec))
        result = solvi.run({"text": TEXT}, flags=["--facts"]).json
    assert solvi("replay").code == 0
    return result


def test_evidence_has_each_quotes_place_and_page_also_for_a_computed_value(solvi):
    answers = decide(solvi, [GOOD], ["read", "count", "text"])["answers"]
    assert answers["read"]["evidence"] == [
        {"field": "party", "quote": "Acme Ltd", "start": 0, "end": 8, "page": 1},
        {"field": "term", "quote": "30 days after\ndelivery", "start": 14, "end": 36, "page": 1},
        {"field": "rows.0", "quote": "Tea 3.00", "start": 38, "end": 46, "page": 2},
        {"field": "rows.1", "quote": "Tea 3.00", "start": 47, "end": 55, "page": 2},
    ]
    assert answers["count"]["evidence"][0]["field"] == "read.party"
    assert "evidence" not in answers["text"]


def test_a_bad_quote_costs_its_fields_vote_or_all_if_no_vote_covers_it(solvi):
    replies = [GOOD | {"party": "Acme Inc"}, GOOD | {"term": "60 days"}, GOOD | {"rows": ["Jam"]}]
    votes = {
        "each": {"of": "read", "fields": list(GOOD)},
        "some": {"of": "read", "fields": ["party", "term"]},
        "whole": {"of": "read"},
    }
    result = decide(solvi, replies, votes, {"k": 3}, agreements=votes)
    answers, facts = result["answers"], result["facts"]
    assert (answers["each"]["value"], facts["each_tally"]["support"]) == (GOOD, 2)
    assert [quote["start"] for quote in answers["each"]["evidence"]] == [0, 14, 38, 47]
    assert "Acme Inc" in facts["each_tally"]["fields"]["party"]["candidates"][0]["why"]
    assert [vote["support"] for vote in facts["some_tally"]["fields"].values()] == [1, 1]
    assert (answers["whole"]["status"], facts["read"]) == ("abstain", [None] * 3)
