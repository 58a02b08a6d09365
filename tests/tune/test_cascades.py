"""`solvi tune` on cascades."""

import random
import re
from collections import Counter

import numpy as np
import pytest
from chat_stub import ChatStub, completion

from solvi_cli.tune.cascade_search import Members, search_chains
from solvi_cli.tune.promise import Promise, Terms
from solvi_cli.tune.results import Results

SPEC = """
    # Routes a ticket.
    inputs: {said: dict, notes: {type: path, default: notes.txt}}
    checks: {is_open: {expr: "notes.read_text() not in said", hard: true}}
    questions:
      team:
        options: [a, b]
        decider:
          about: said
          cascade:
            - {call: models.ask, with: {name: coin}, cost: 0.01}  # useless
            # Our own classifier.
            - call: models.ask
              with: {name: small}
              cost: 0.1
              min_confidence: 0.5
            - {call: models.ask, with: {name: large}, cost: 1}
"""
MODELS = """
    def ask(said, name):
        with open("calls.log", "a") as log: print(name, file=log)
        return {"a": said[name], "b": 1 - said[name]}
"""


def tickets(count, seed=0):
    rng = random.Random(seed)
    for number in range(count):
        p = rng.betavariate(0.3, 0.3)
        label = "a" if rng.random() < p else "b"
        large = 0.9 if (label == "a") == (rng.random() < 0.97) else 0.1
        said = {"coin": rng.random(), "small": p, "large": large}
        if number % 50 == 7:
            del said["small"]
        if number % 50 == 8:
            said["closed"] = 1
        yield {"id": number, "said": said, "expected": {"team": label}}


@pytest.fixture
def routing(solvi):
    solvi.write("spec.yaml", SPEC)
    solvi.write("models.py", MODELS)
    solvi.write("notes.txt", "closed")
    solvi.write("rows.jsonl", list(tickets(300)))
    return solvi


def test_the_tuned_spec_runs_from_another_folder_exactly_as_predicted(routing):
    result = routing("tune", "rows.jsonl", "--within", "0.06", "-o", "out/deep/tuned.yaml")
    found, text = result.json["team"], (routing.folder / "out/deep/tuned.yaml").read_text()
    calls = Counter((routing.folder / "calls.log").read_text().split())
    assert calls == {"coin": 294, "small": 294, "large": 294}
    assert [stage["member"] for stage in found["settings"]["cascade"]] == [1, 2]
    assert found["saving"] > 0.35 and "at most 6 points below" in found["promise"]
    assert all(comment in text for comment in re.findall("#.*", SPEC))

    scores = routing(
        "evaluate", "deep/tuned.yaml", "../rows.jsonl", cwd=routing.folder / "out"
    ).json
    assert scores["cost"] == pytest.approx(found["tuned"]["spent"])
    for count in "right", "wrong", "escalated":
        assert scores["questions"]["team"][count] == found["tuned"][count]
    assert routing("replay", "out/traces.jsonl").json["ok"]


def test_too_few_rows_keep_the_reference_and_cost_nothing(routing):
    routing.write("rows.jsonl", list(tickets(40)) * 5)  # copies are no evidence
    found = routing("tune", "rows.jsonl", "-o", "tuned.yaml").json["team"]
    assert found["saving"] == 0 and found["promise"].startswith("40 rows: too few")
    routing.write("no-ids.jsonl", [{"said": row["said"]} for row in tickets(40)] * 5)
    found = routing("tune", "no-ids.jsonl").json["team"]
    assert found["saving"] == 0 and "only 40 different inputs" in found["promise"]
    assert not (routing.folder / "calls.log").exists()
    routing("run", "tuned.yaml", "rows.jsonl")
    assert set((routing.folder / "calls.log").read_text().split()) == {"large"}


def test_a_spent_budget_writes_nothing_and_the_cache_keeps_what_was_paid(routing):
    tune = ("tune", "rows.jsonl", "--within", "0.1", "--cache", "cache", "-o", "tuned.yaml")
    routing.write("rows.jsonl", list(tickets(100)))
    stopped = routing(*tune, "--max-cost", "30")
    assert stopped.code == 4 and not (routing.folder / "tuned.yaml").exists()
    code, shown = routing.in_terminal(*tune, "--html", "page.html")
    assert code == 0 and "saves" in shown and "T tuned" in shown
    assert (routing.folder / "calls.log").read_text().count("large") == 98
    assert '"type":"plot"' in (routing.folder / "page.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("rows.jsonl", "-o", "spec.yaml"), "tune reads this file"),
        (("rows.jsonl", "-o", "-"), "name a .yaml file"),
        (("rows.jsonl", "--within", "2"), "such as 0.02"),
        (("some.jsonl",), "some.jsonl:2: this row has no label for 'team'"),
        (("rules.yaml", "rows.jsonl"), "has nothing to tune"),
    ],
)
def test_mistakes_are_refused_before_any_call(routing, arguments, message):
    routing.write("some.jsonl", [*tickets(1), {"said": {}}])
    routing.write("rules.yaml", "questions: {team: {expr: said}}")
    result = routing("tune", *arguments)
    assert (result.code, message in result.stderr) == (2, True)
    assert not (routing.folder / "calls.log").exists()


def test_without_labels_or_prices_each_answer_of_a_chat_model_gets_its_own_threshold(solvi):
    spec = """
        models: {small: {url: "${URL}"}, large: {url: "${URL}"}}
        questions:
          spam: {decider: {about: text, cascade: [{model: small}, {model: large}]}}
    """
    solvi.write("spec.yaml", spec)
    solvi.write("rows.jsonl", [{"text": f"<{n}>"} for n in range(80)])

    def respond(body):
        """The small model is right when it says no, and sure of a yes that is a coin toss."""
        n = int(re.search(r"<(\d+)>", body["messages"][0]["content"])[1])
        yes = 0.999 if n % 2 else 0.1 + n / 400
        if body["model"] == "large":
            yes = 0.9 if n % 4 == 1 else 0.1
        shares = dict(sorted({"yes": yes, "no": 1 - yes}.items(), key=lambda pair: -pair[1]))
        return completion(next(iter(shares)), probabilities=shares)

    with ChatStub(respond) as stub:
        env = {"URL": stub.url}
        found = solvi("tune", "rows.jsonl", "--within", "0.1", "-o", "t.yaml", env=env).json["spam"]
        assert len(stub.requests) == 160
        solvi("run", "t.yaml", "rows.jsonl", env=env)
        dear = sum(body["model"] == "large" for body in stub.bodies[160:])
    assert found["settings"]["cascade"][0]["min_confidence"]["yes"] > 0.999
    assert (found["saving"], found["tuned"]["spent"], dear) == (0.5, 40, 40)
    assert "${URL}" in (solvi.folder / "t.yaml").read_text()


def test_it_says_what_the_saving_hides_and_why_there_is_none(solvi):
    spec = """
        questions:
          fraud:
            decider:
              about: n
              cascade: [{call: models.small, cost: 1}, {call: models.large, cost: 9}]
    """
    models = {"small": "0.1", "large": "float(n < 4)", "broken": "1 / 0"}
    solvi.write("models.py", "".join(f"def {f}(n): return {p}\n" for f, p in models.items()))
    solvi.write("rows.jsonl", [{"n": n} for n in range(100)])

    def tune(old="", new=""):
        solvi.write("spec.yaml", spec.replace(old, new))
        return solvi("tune", "rows.jsonl", "--within", "0.1", "--cache", "cache")

    found = tune().json["fraud"]
    assert found["saving"] == pytest.approx(8 / 9)
    assert "4 of the 4 rows that the reference answers with 'yes'" in found["notes"][0]
    assert tune("cost: 1", "cost: 3").json["fraud"]["saving"] == pytest.approx(6 / 9)
    assert tune("cost: 9", "cost: 0").json["fraud"]["saving"] == 0
    found = tune("models.small", "models.broken").json["fraud"]
    assert found["promise"].startswith("nothing cheaper")
    assert re.match("models.broken answered no row: .*ZeroDivisionError", found["notes"][0])
    assert "to a person on every row" in tune("models.large", "models.broken").stderr


def test_searching_thousands_of_chains_breaks_the_promise_no_more_often_than_it_may():
    """The cheap members lose in proportion to their doubt, so many chains lie near the limit."""
    rng, size, promise = np.random.default_rng(0), 40_000, Promise(0.03, 0.9)
    confidence = np.vstack([0.5 + rng.random((3, size)) / 2, np.ones(size)])
    differs = rng.random((4, size)) < (1 - confidence) * [[1], [0.9], [0.8], [0]]
    dear_wrong = np.where(differs.any(axis=0), rng.random(size) < 0.3, False)
    wrong = dear_wrong ^ differs
    loss, cost = (
        wrong - dear_wrong.astype(float),
        np.array([[0.02], [0.05], [0.1], [1]]) + 0 * wrong,
    )

    def answering(chain, rows):
        accepts = [confidence[member, rows] >= threshold for member, threshold in chain]
        return np.array([stage.member for stage in chain])[np.argmax(accepts, axis=0)], rows

    def results(is_wrong):
        return Results(np.repeat(is_wrong[:, None, None], 4, axis=2), None)

    losses = []
    for _ in range(150):
        searched, tested = np.split(rng.integers(size, size=600), [120])
        members = Members(*(of[:, searched] for of in (confidence, cost, differs, loss)))
        chosen, reference = None, results(dear_wrong[tested])
        for chain in search_chains(members, promise.within):
            tried = results(wrong[answering(chain, tested)])
            if not promise.is_shown(tried, reference, [Terms(True, False)], np.arange(480)):
                break
            chosen = chain
        losses.append(loss[answering(chosen, np.arange(size))].mean() if chosen else 0)
    assert np.mean(np.array(losses) > promise.within) <= 0.1 and np.median(losses) > 0.005
