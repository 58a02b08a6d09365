"""An exception in the user's code says where it was raised, to people and never to a model."""

from chat_stub import ChatStub

RULES = """
import json
import helpers

def total(line):
    return helpers.amount(line)

def fee(line):
    return line["amount"]

def parsed(line):
    return json.loads("{")

def fits(text):
    return int(text) < 5
"""


def test_why_gives_the_line_and_explain_the_users_own_frames(solvi):
    solvi.write("rules.py", RULES)
    solvi.write("helpers.py", "def amount(line):\n    return line['amount']")
    solvi.write(
        "spec.yaml",
        """
        facts:
          total: rules.total
          fee: {call: rules.fee, recorded: true, timeout: 60}
          plain: {expr: "line['amount']"}
          parsed: rules.parsed
        questions:
          a: {expr: total > 0}
          b: {expr: fee > 0}
          c: {expr: plain > 0}
          d: {expr: parsed > 0}
        """,
    )
    result = solvi.run({"id": "r", "line": {}})
    a, b, c, d = (answer["why"] for answer in result.json["answers"].values())
    assert "total: KeyError: 'amount' (helpers.py:2)" in a
    assert "fee: KeyError: 'amount' (rules.py:8)" in b
    assert ("KeyError" in c, ".py" in c, "(rules.py:11)" in d) == (True, False, True)
    errors = {e["cause"]: e["frames"] for e in solvi("explain", "traces.jsonl", "r").json["errors"]}
    assert errors["total: KeyError: 'amount'"] == [
        {"file": "rules.py", "line": 5, "function": "total"},
        {"file": "helpers.py", "line": 2, "function": "amount"},
    ]
    solvi.write("cases.jsonl", [{"line": {}, "expected": {"a": "yes"}}])
    assert "(helpers.py:2)" in solvi("test").json["failures"][0]["why"]
    assert "rules.py:5, in total" in solvi.in_terminal("explain", "traces.jsonl", "r")[1]


def test_moving_a_line_changes_no_prompt(solvi):
    solvi.write("rules.py", RULES)
    solvi.write("helpers.py", "")
    with ChatStub() as stub:
        stub.will_reply("many", "3")
        solvi.write(
            "spec.yaml",
            f"""
            models: {{m: {{url: "{stub.url}"}}}}
            generators: {{text: {{model: m, prompt: "How many?"}}}}
            checks: {{fits: {{call: rules.fits, hard: true}}}}
            questions: {{ok: {{expr: "True", returns: text}}}}
            refine: {{question: ok, proposer: text, rounds: 2}}
            """,
        )
        assert solvi.run({}).answer["value"] == "3"
    assert "ValueError" in stub.prompts[1] and "rules.py" not in stub.prompts[1]
    solvi.write("rules.py", "# A comment moves every line.\n" + RULES)
    assert solvi("replay").json["mismatches"] == []
