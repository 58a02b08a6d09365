"""`solvi evaluate`."""

import re

import pytest
from chat_stub import ChatStub, Response, completion, failure

SPEC = """
    questions:
      team:
        options: [billing, tech]
        decider: {about: text, call: router.guess, cost: 0.5, min_confidence: 0.7}
"""
ROUTER = """
    def guess(text):
        p = {"refund": 0.9, "crash": 0.1}.get(text, 0.6)
        return {"billing": p, "tech": 1 - p}
"""
LABELLED = """
    id,text,Language,team
    a,refund,de,billing
    b,refund,en,billing
    c,refund,en,tech
    d,crash,en,tech
    e,hm,de,billing
    f,hm,,tech
"""
EVALUATE = ("evaluate", "spec.yaml", "labelled.csv", "--label", "team")


@pytest.fixture
def routing(solvi):
    solvi.write("spec.yaml", SPEC)
    solvi.write("router.py", ROUTER)
    solvi.write("labelled.csv", LABELLED)
    solvi.write("old.yaml", "questions: {team: {options: [billing, tech], expr: \"'billing'\"}}")
    return solvi


def test_it_counts_outcomes_options_groups_and_costs_beside_another_spec(routing):
    result = routing(*EVALUATE, "--by", "language", "--against", "old.yaml")
    found, team = result.json, result.json["questions"]["team"]
    assert (result.code, found["rows"], found["requests"], found["cost"]) == (0, 6, 6, 3.0)
    assert (team["right"], team["wrong"], team["escalated"], team["error"]) == (3, 1, 2, 0.25)
    assert team["intervals"]["accuracy"] == pytest.approx([0.1876, 0.8124], abs=1e-4)
    assert team["confusion"] == {"billing": {"billing": 2}, "tech": {"billing": 1, "tech": 1}}
    assert (team["options"]["tech"]["recall"], team["options"]["tech"]["precision"]) == (1 / 3, 1)
    assert team["by"] == {
        "(none)": {"right": 0, "wrong": 0, "escalated": 1},
        "de": {"right": 1, "wrong": 0, "escalated": 1},
        "en": {"right": 2, "wrong": 1, "escalated": 0},
    }
    counts = {"right": 3, "wrong": 3, "escalated": 0}
    assert team["against"] == counts | {"won": ["d"], "lost": ["e"], "p": 1.0}

    explained = routing("explain", "traces.jsonl", "c").json
    assert explained["record"] == team["wrong_rows"][0]["record"]
    assert routing("replay", "traces.jsonl", "traces.against.jsonl").json["decisions"] == 12
    assert routing("run", "labelled.csv", "--resume").stderr.count("reused") == 0


def test_gates_fail_with_exit_1_in_every_view(routing):
    gates = ("--max-error", "0.2", "--min-accuracy", "0.5", "--not-worse", "--against", "old.yaml")
    files = ("--markdown", "s.md", "--junit", "j.xml", "--html", "p.html")
    code, shown = routing.in_terminal(*EVALUATE, *gates, *files, "--by", "language")
    shown = re.sub(r"\x1b\[[\d;]*m", "", shown)
    assert code == 1 and re.search(r"--max-error 0.2 +failed +25.0% of the answers", shown)
    assert re.search(r"--min-accuracy 0.5 +passed", shown) and "18.8% to 81.2%" in shown
    assert (routing.folder / "s.md").read_text().startswith("### solvi evaluate: failed")
    assert 'tests="3" failures="1"' in (routing.folder / "j.xml").read_text()
    assert '"type":"matrix"' in (routing.folder / "p.html").read_text()


def test_many_lost_rows_are_significantly_worse_and_no_answer_passes_no_gate(routing):
    routing.write("rows.jsonl", [{"text": "hm", "expected": "billing"}] * 8)
    gates = ("--not-worse", "--max-error", "0.5")
    result = routing("evaluate", "rows.jsonl", "--against", "old.yaml", *gates)
    assert result.json["questions"]["team"]["against"]["p"] == pytest.approx(2 / 2**8)
    assert (result.code, [gate["ok"] for gate in result.json["gates"]]) == (1, [False, False])


def test_rows_that_cannot_be_judged_are_not_paid_for_and_fail_it(routing):
    routing.write("labelled.csv", "text,team\nrefund,billing\nrefund,biling\ncrash,\n")
    result = routing(*EVALUATE)
    assert (result.code, result.json["bad_rows"], result.json["requests"]) == (2, 2, 1)
    assert "labelled.csv:3: the label" in result.stderr and ":4: this row has no" in result.stderr

    for flags in (), ("--label", "teem"):
        result = routing("evaluate", "labelled.csv", *flags)
        assert result.code == 2 and result.stderr.endswith("did you mean --label team?\n")


def test_a_column_of_labels_finds_its_question_whatever_its_case(solvi):
    solvi.write("spec.yaml", "questions: {is_long: {expr: len(text) > 3}, empty: {expr: not text}}")
    solvi.write("labelled.csv", "Text,Is long\nletter,yes\n")
    result = solvi("evaluate", "labelled.csv", "--label", "Is long")
    assert (result.code, result.json["questions"]["is_long"]["right"]) == (0, 1)


def test_guessing_where_the_other_spec_asks_a_person_is_worse(routing):
    compare = ("evaluate", "old.yaml", "rows.jsonl", "--against", "spec.yaml", "--not-worse")
    routing.write("rows.jsonl", rows := [{"text": "hm", "expected": "tech"}] * 8)
    assert routing(*compare).json["gates"][0]["why"].startswith("neither spec is right")
    routing.write("rows.jsonl", [*rows, {"text": "refund", "expected": "billing"}])
    result = routing(*compare)
    assert result.code == 1
    assert result.json["gates"][0]["why"].startswith("0 won and 0 lost, p = 1; 8 more wrong")


VOTE = """
    models: {m: {url: "${URL}", retries: 0, price: {input: 1000, output: 2000}}}
    generators: {tries: {model: m, prompt: "{{ sum }}", k: 3}}
    agreements: {result: {of: tries}}
    checks: {agreed: {expr: result_agreement == 1, hard: true, then: {send: no}}}
    questions:
      send:
        expr: "True"
        returns: result
"""


def test_correct_judges_returned_values_for_both_specs_and_an_outage_resumes(solvi):
    solvi.write("spec.yaml", VOTE + "        correct: {expr: float(result) == float(gold)}\n")
    solvi.write("old.yaml", VOTE.replace("== 1", "> 0.5"))
    sums = {"right": 2, "wrong": 3, "split": 2, "down": 2}
    solvi.write("rows.jsonl", [{"id": name, "sum": name, "gold": n} for name, n in sums.items()])

    def respond(body):
        if (prompt := body["messages"][0]["content"]) == "down" and is_down:
            return failure(500)
        return completion("7" if prompt == "split" and body.get("seed") == 2 else "2.0")

    with ChatStub(respond) as stub:
        is_down, env = True, {"URL": stub.url}
        first = solvi("evaluate", "rows.jsonl", env=env)
        assert (first.code, first.json["rows"], first.json["outages"]) == (4, 3, 1)
        is_down, asked = False, len(stub.requests)
        found = solvi("evaluate", "rows.jsonl", "--resume", "--against", "old.yaml", env=env).json
        assert len(stub.requests) - asked == 3 + 12
    send = found["questions"]["send"]
    assert (send["right"], send["wrong"], send["escalated"]) == (2, 1, 1)
    assert (send["against"]["right"], send["against"]["lost"]) == (3, ["split"])
    assert (found["requests"], found["input_tokens"], found["cost"]) == (12, 120, 0.24)


def test_rows_can_be_grouped_by_their_label(routing):
    groups = routing(*EVALUATE, "--by", "team").json["questions"]["team"]["by"]
    assert groups["tech"] == {"right": 1, "wrong": 1, "escalated": 1}


@pytest.mark.parametrize("copies", [False, True])
def test_the_cost_is_the_servers_bill_with_probes_and_discarded_copies(solvi, copies):
    def respond(body):
        is_probe, seed = body["messages"][0]["content"] != "sum", body.get("seed", 0)
        seeds = [seed if copies else seed + index for index in range(body.get("n", 1))]
        choices = [{"message": {"content": f"word {s}" if is_probe else "2"}} for s in seeds]
        usage = {"prompt_tokens": 10, "completion_tokens": 3 * len(seeds)}
        return Response({"choices": choices, "usage": usage})

    solvi.write("rows.jsonl", [{"task": "sum", "expected": {"send": {"value": "2"}}}])
    with ChatStub(respond) as stub:
        spec = f"""
            models:
              writer: {{url: "{stub.url}", model: m, price: {{input: 1000000, output: 1000000}}}}
            generators:
              samples: {{model: writer, prompt: "{{{{ task }}}}", k: 5}}
            agreements:
              result: {{of: samples}}
            questions:
              send: {{expr: "True", returns: result}}
        """
        solvi.write("spec.yaml", spec)
        found = solvi("evaluate", "rows.jsonl").json
    billed = sum(10 + 3 * body.get("n", 1) for body in stub.bodies)
    assert found["cost"] == found["input_tokens"] + found["output_tokens"] == billed
    assert found["requests"] == 5 and "went to probes" in found["notes"][0]
