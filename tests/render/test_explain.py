"""`solvi explain`: a decision whole, from the trace alone."""

import json
import re

import pytest
from chat_stub import ChatStub, completion

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!--[red]{{ 1 }}\x1b[2J"
SPEC = """
name: "<i>invoices</i>"
models:
  reader: {url: "${URL}", model: small, price: {input: 1000, output: 2000}}
generators:
  drafts:
    model: reader
    k: 3
    prompt: "Copy the total from: {{ text }}"
    quotes: {text: text, fields: [total]}
agreements:
  found: {of: drafts}
checks:
  agreed: {expr: found_agreement == 1, hard: true, reason: "only {{ found_tally.support }} agree"}
questions:
  use: {text: "Use it unseen?", expr: "True", returns: found}
refine: {proposer: drafts, rounds: 2}
"""
PLAIN = """
checks:
  small: {expr: n % 10 > 0, hard: true, reason: "{{ n }} is round"}
questions:
  even: {expr: n % 2 == 0}
"""


@pytest.fixture
def refined(solvi):
    """Sample 2 first gives a total that is not in the text, and is right when asked again."""

    def respond(body):
        wrong = body.get("seed") == 2 and len(body["messages"]) == 1
        return json.dumps({"total": f"7 {MARKUP}" if wrong else "42 euros"})

    solvi.write("spec.yaml", SPEC)
    with ChatStub(respond) as stub:
        row = {"id": MARKUP, "text": f"You owe 42 euros today. {MARKUP}"}
        record = solvi.run(row, env={"URL": stub.url}).json["record"]
    (solvi.folder / "spec.yaml").unlink()
    return record


def uncoloured(text):
    return re.sub(r"\x1b\[[\d;]*m", "", text)


def test_explain_holds_every_round_reply_vote_and_quote(solvi, refined):
    found = solvi("explain", "traces.jsonl", refined[:8]).json
    first, second = found["rounds"]
    (prompt,), (vote,) = first["prompts"], first["votes"]
    assert prompt["messages"][0]["content"].startswith("Copy the total from: You owe")
    good, _, bad = prompt["samples"]
    assert json.loads(bad["text"]) == {"total": f"7 {MARKUP}"}
    assert "not in the text" in bad["rejected"]
    assert [good["quotes"][0][key] for key in ("before", "quote")] == ["You owe ", "42 euros"]
    assert (vote["groups"], second["votes"][0]["groups"]) == ([[0, 1]], [[0, 1, 2]])
    assert [ask["checks"][0]["result"] for ask in (first, second)] == ["false", "passed"]
    assert first["checks"][0]["reasons"] == ["only 2 agree"]
    tokens = {"replies": 6, "input_tokens": 60, "output_tokens": 30}
    assert found["cost"] == {**tokens, "cost": pytest.approx(0.12)}


def test_a_terminal_shows_it_all_and_obeys_none_of_it(solvi, refined):
    code, shown = solvi.in_terminal("explain", "traces.jsonl", refined, columns=200)
    text = uncoloured(shown)
    assert (code, "\x1b" in text, "<!--[red]{{ 1 }}\\x1b[2J" in text) == (0, False, True)
    said = ["Use it unseen?", "Round 1 of 2  not accepted", "replies 0, 1", "You owe «42 euros»"]
    said += [
        "2 of 3 agree, and 1 could not vote",
        "false  only 2 agree",
        "Round 2 of 2  accepted",
        "0.12 (",
    ]
    assert re.search(".*".join(map(re.escape, said)), text, re.DOTALL), text


def test_a_narrow_terminal_loses_no_text(solvi):
    solvi.write("spec.yaml", PLAIN)
    solvi.run({"n": 1, "a_long_name_for_one_field_of_the_row": "Z" * 500})
    assert solvi.in_terminal("explain", "traces.jsonl", "1", columns=50)[1].count("Z") == 500


def test_a_deciders_prompt_neighbours_promise_and_correction_are_shown(solvi):
    with ChatStub(completion("spam", probabilities={"spam": 0.9, "ham": 0.1})) as stub:
        spec = f"""
        models: {{m: {{url: "{stub.url}", model: m}}}}
        questions:
          kind:
            options: [spam, ham]
            decider: {{about: mail, model: m, memory: {{}}}}
            guarantee: {{max_risk: 0.2}}
        """
        solvi.write("spec.yaml", spec)
        solvi.write("seen.jsonl", [{"mail": f"offer {n}", "expected": "spam"} for n in range(9)])
        assert solvi("memory", "add", "spec.yaml", "seen.jsonl", "--source", "human").code == 0
        assert solvi("calibrate", "spec.yaml", "seen.jsonl").code == 0
        answer = solvi.run({"id": "m1", "mail": "a new offer"}).answer
    assert solvi("correct", "traces.jsonl", "m1", "--answer", "ham", "--by", "desk").code == 0
    text = " ".join(solvi("explain", "traces.jsonl", "m1", "--text").stdout.split())
    said = ['""" a new offer """', "reply spam", "90.0%", "corrected ham for kind, by desk"]
    said += [answer["guarantee"]["promise"], *(n["id"] for n in answer["memory"]["neighbours"])]
    assert [words for words in said if words not in text] == []
    assert solvi("report").code == 0
    assert "by desk" in (solvi.folder / "report.html").read_text()


def test_an_edited_decision_is_not_explained(solvi):
    solvi.write("spec.yaml", PLAIN)
    solvi.run({"n": 1}, {"n": 3})
    trace = solvi.folder / "traces.jsonl"
    trace.write_text(trace.read_text().replace('"n":3', '"n":"forged"'))
    assert solvi("explain", "traces.jsonl", "2").code == 2


def test_the_report_holds_the_same_and_names_nothing_to_fetch(solvi, refined):
    assert solvi("report", "traces.jsonl", "-o", "out/page.html").json["explained"] == 1
    page = (solvi.folder / "out/page.html").read_text().replace("http://www.w3.org/2000/svg", "")
    assert "Round 2 of 2" in page
    assert not re.search(r"https?:|url\(|@import|<(img|iframe)\b|<i>invoices", page)
