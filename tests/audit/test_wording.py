"""Sentences about a decision say what happened, also for what the first release stored."""

import shutil

from project import ROOT

VOTE = """
    agreements:
      sql: {of: queries, key: solvi_cli.keys.sql_rows}
      early: {of: numbers, stop: {rule: lead, by: 4}}
    inputs: {queries: list, numbers: list, database: {type: path, default: shop.sqlite}}
    questions: {q: {expr: early > 0, returns: sql}}
"""


def explained(solvi, row):
    return " ".join(solvi("explain", "traces.jsonl", row, "--text").stdout.split())


def test_a_false_soft_check_and_a_tie_are_named_in_new_and_released_decisions(solvi):
    shutil.copytree(ROOT / "tests/golden/wording-v1", solvi.folder, dirs_exist_ok=True)
    assert solvi("replay").json["ok"]
    found = solvi("explain", "traces.jsonl", "tied").json
    released = found["answers"]
    assert "leans" not in str(found["refine"])
    tied, clear = solvi("run", "spec.yaml", "rows.jsonl", "--no-trace").rows
    assert released == tied["answers"]
    assert released["pay"]["why"] == "soft check cheap is false"
    assert released["team"]["why"].endswith("it is tied between 'billing', 'bugs' and 'sales'")
    assert clear["answers"]["pay"]["why"] == "every check passed"
    assert clear["answers"]["team"]["why"].endswith("it leans to 'bugs'")


def test_a_vote_is_told_by_its_candidates_and_by_those_that_were_drawn(solvi):
    shutil.copy(ROOT / "specs/sql/shop.sqlite", solvi.folder)
    solvi.write("spec.yaml", VOTE)
    solvi.run({"queries": ["SELECT 41 + 1", *["SELECT nothing"] * 4], "numbers": [7] * 40})
    text = explained(solvi, "1")
    assert "Vote sql only 1 of 5 could vote" in text
    assert "returned 1 row (chosen) SELECT 41 + 1" in text
    assert "Vote early all 4 agree; it stopped early, at 4 of 40" in text


def test_two_camps_are_said_in_words(solvi):
    solvi("run", ROOT / "specs/forecast", ROOT / "examples/forecast/situations.jsonl")
    text = explained(solvi, "rival")
    said = ["say up, but they split into two camps on price", "55% say -7 or less", "45% say 5 or"]
    assert [words for words in said if words not in text] == []
