"""`solvi check`: warnings about a spec that loads, and its graph."""

import re
from itertools import pairwise

import pytest

QUESTION = "questions:\n  q: {expr: x > 0}\n"
MODEL = "models:\n  m: {url: 'http://127.0.0.1:9/v1', model: m}\n"
VOTE = "agreements:\n  pick: {of: xs}\nquestions:\n  q: {expr: 'True', returns: pick}\n"


def check(solvi, spec, *flags):
    solvi.write("spec.yaml", spec)
    return solvi("check", *flags)


@pytest.mark.parametrize(
    ("spec", "kind", "line", "said"),
    [
        ("facts:\n  idle: {expr: x}\n" + QUESTION, "unused", 2, "'idle'"),
        ("inputs:\n  x: int\n  y: int\n" + QUESTION, "unused", 3, "'y'"),
        (MODEL + QUESTION, "unused", 2, "model 'm'"),
        (QUESTION + "refine: {accept: yes}", "unused", 3, "'feedback'"),
        (VOTE, "unread-share", 2, "pick_agreement"),
        (
            "checks:\n  a: {expr: x, hard: true, then: {q: no}}\n"
            "  b: {expr: x, hard: true, then: {q: yes}}\n" + QUESTION,
            "unranked",
            5,
            "precedence",
        ),
        ("facts:\n  x: clock.hour\n" + QUESTION, "unrecorded", 2, "recorded: true"),
        ("inputs:\n  x: {type: path, default: gone.db}\n" + QUESTION, "no-file", 2, "'x'"),
        (
            MODEL + "generators:\n  x: {model: m, prompt: hi, k: 3, temperature: 0}\n" + QUESTION,
            "identical-samples",
            4,
            "temperature 0",
        ),
    ],
)
def test_a_doubt_is_a_warning_with_its_line(solvi, spec, kind, line, said):
    solvi.write("clock.py", "import datetime\ndef hour(): return datetime.datetime.now().hour")
    result = check(solvi, spec)
    (warning,) = result.json["warnings"]
    assert (result.code, warning["kind"], warning["where"]) == (0, kind, f"spec.yaml:{line}")
    assert said in warning["why"]


def test_strict_makes_a_warning_fail_and_a_bad_spec_always_does(solvi):
    assert check(solvi, QUESTION, "--strict").code == 0
    assert check(solvi, VOTE, "--strict").code == 1
    result = check(solvi, "questions:\n  q: {exrp: x}")
    assert (result.code, result.json["ok"], "spec.yaml:2" in result.stderr) == (2, False, True)


def test_a_calibration_is_missing_then_current_then_stale(solvi):
    spec = "questions:\n  q: {expr: x > 0, guarantee: {signal: x, max_risk: 0.2}}\n"
    assert "no calibration" in check(solvi, spec).json["warnings"][0]["why"]
    solvi.write("labelled.jsonl", [{"x": x, "expected": "yes"} for x in range(1, 30)])
    assert solvi("calibrate", "spec.yaml", "labelled.jsonl").code == 0
    assert solvi("check").json["warnings"] == []
    solvi.run({"x": 20})
    assert "stale" in check(solvi, spec.replace("x > 0", "x > 0.5")).json["warnings"][0]["why"]
    assert [(flip["was"], flip["now"]) for flip in solvi("diff").json["flipped"]] == [("yes", None)]


def test_the_graph_wires_every_part_and_quotes_every_name(solvi):
    spec = (
        MODEL
        + """
generators:
  drafts: {model: m, prompt: "{{ end }}", k: 3}
agreements:
  pick: {of: drafts, stop: {rule: settled}}
checks:
  agreed: {expr: pick_agreement > 0.5, hard: true, then: {'say "it"': no}}
questions:
  'say "it"': {expr: "True", returns: pick}
"""
    )
    graph = check(solvi, spec, "--graph").stdout
    names = dict(re.findall(r'^  (n\d+)\W+"([^"]*)"\W+$', graph, re.MULTILINE))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(n\d+) [-=].* (n\d+)$", graph, re.M)}
    asked = "say #34;it#34;"
    chain = ["end", "drafts", "pick", "agreed", asked]
    assert graph.startswith("flowchart LR\n")
    assert edges == {*pairwise(chain), ("pick", asked)}
