"""`solvi tune` on votes."""

import random

import pytest
from chat_stub import ChatStub, Response, completion

from solvi_cli.evaluate.judge import Judge, with_row_fields
from solvi_cli.spec.loader import load_spec
from solvi_cli.tables.labelled import read_labelled
from solvi_cli.tune.cases import read_cases
from solvi_cli.tune.parts import groups_to_tune
from solvi_cli.tune.promise import Promise
from solvi_cli.tune.tuning import Tuning
from solvi_cli.tune.vote_search import VoteConfig

SPEC = """
    models:
      a: {call: models.solve, price: {output: 3}}
      b: {call: models.solve, price: {output: 1}}
      c: {call: models.solve, price: {output: 2}}
    generators:
      tries: {model: [a, b, c], k: 3, prompt: "{{ n }}"}  # nine in all
    agreements:
      result: {of: tries, key: solvi_cli.keys.number}
    questions:
      send:
        expr: "True"
        returns: result
        correct: {expr: float(result) == float(gold)}
"""
MODELS = """
    import random

    def solve(body):
        n = int(body["messages"][0]["content"].split()[0])
        rng = random.Random(f"{n} {body['model']} {body.get('seed')} {body['temperature']}")
        text = str(n + rng.randrange(3) * (n % 5 == 0 or rng.random() < 0.05))
        text = rng.choice([text, f"{text}.0", text, f"{text}.00", text, "?"])
        usage = {"completion_tokens": rng.randrange(50, 150)}
        return {"choices": [{"message": {"content": text}}], "usage": usage}
"""
CHECK = "    checks: {agreed: {expr: result_agreement >= 0.55, hard: true, then: {send: no}}}\n"


def project(solvi, spec, rows):
    solvi.write("spec.yaml", spec)
    solvi.write("models.py", MODELS)
    solvi.write("rows.jsonl", [{"n": n, "gold": n} for n in range(rows)])


def assert_as_predicted(solvi, found, **options):
    scores = solvi("evaluate", "tuned.yaml", "rows.jsonl", **options).json
    assert scores["cost"] == pytest.approx(found["tuned"]["spent"])
    for count in "right", "wrong", "escalated":
        assert scores["questions"]["send"][count] == found["tuned"][count]


def test_a_smaller_vote_asks_for_the_recorded_samples_and_comes_out_as_predicted(solvi):
    project(solvi, SPEC, rows=70)
    result = solvi("tune", "rows.jsonl", "--within", "0.1", "-o", "tuned.yaml", "--cache", "c")
    assert "630 requests" in result.stderr and result.json["send"]["saving"] > 0.4
    assert "# nine in all" in (solvi.folder / "tuned.yaml").read_text()
    assert_as_predicted(solvi, result.json["send"])

    offline = ("--cache", "c", "--offline")
    found = solvi("tune", "rows.jsonl", "--within", "0.15", "--no-labels", *offline).json["send"]
    assert found["saving"] > 0.4  # 7 and 7.0 are one answer
    assert found["tuned"]["right"] is None and "answers otherwise" in found["promise"]


def test_a_check_on_the_agreement_is_not_tuned_away(solvi):
    """One sample always agrees with itself, and is right more often than the vote that asks."""
    project(solvi, CHECK + SPEC.replace("k: 3", "k: 3, temperature: 1"), rows=100)
    solvi.write("models.py", MODELS.replace(', text, "?"', ""))
    found = solvi("tune", "rows.jsonl", "--within", "0.06", "-o", "tuned.yaml").json["send"]
    assert found["reference"]["escalated"] > 5 and found["saving"] > 0
    assert found["tuned"]["wrong"] <= found["reference"]["wrong"] + 4
    assert_as_predicted(solvi, found)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    questions:", f"{CHECK}    questions:"),
        ('expr: "True"', """expr: "result_tally['drawn_share'] > 0.6\""""),
        ("keys.number}", "keys.number, on_tie: abstain, prefer: {expr: \"'.' in candidate\"}}"),
        ("k: 3, ", "temperature: 0.5, "),
    ],
)
def test_the_simulation_and_the_spec_agree_on_every_row(solvi, old, new):
    project(solvi, SPEC.replace(old, new), rows=15)
    spec = with_row_fields(load_spec(solvi.folder / "spec.yaml"), ["send"])
    ((parts, _),) = groups_to_tune(spec, ["send"])
    cases = read_cases(spec, read_labelled(solvi.folder / "rows.jsonl", spec))
    judges = {"send": Judge(spec, "send", needs_value=True)}
    tuning = Tuning(spec, parts, cases, judges, Promise(0.3, 0.9), lambda done: None)
    tuning.run()
    asked, rng = spec.gateway.usage.requests, random.Random(0)
    stops = [(), (("rule", "settled"),), *((("rule", "lead"), ("by", by)) for by in (1, 2, 3))]
    for stop in stops * 2:
        models = tuple(rng.sample(range(3), rng.randint(1, 3)))
        variant = (VoteConfig(models, rng.randint(1, parts[0].reference.k), stop),)
        simulated, decided = tuning._simulate(variant), tuning._decide(variant)
        assert simulated.marks.tolist() == decided.marks.tolist()
        assert simulated.spent == pytest.approx(decided.spent)
    assert spec.gateway.usage.requests == asked
    spec.gateway.close()


def test_a_prompt_that_samples_shared_is_paid_again_at_each_look(solvi):
    spec = SPEC.replace("[a, b, c], k: 3", "a, k: 8").replace(
        "a: {call: models.solve, price: {", 'a: {url: "${URL}", price: {input: 1, '
    )
    project(solvi, spec, rows=60)

    def respond(body):
        n, first = int(body["messages"][0]["content"]), body.get("seed", 0)
        seeds = range(first, first + body.get("n", 1))
        # Spelt in two ways, since equal choices would have the server tested for copies.
        texts = [f"{n + (n % 3 == 0 and seed == 1):{'0 '[seed % 2]}>3}" for seed in seeds]
        usage = {"prompt_tokens": 300, "completion_tokens": 100 * len(texts)}
        return Response({"choices": [{"message": {"content": t}} for t in texts], "usage": usage})

    with ChatStub(respond) as stub:
        env = {"URL": stub.url}
        spec = spec.replace('expr: "True"', """expr: "result_tally['lead'] >= 3\"""")
        solvi.write("spec.yaml", spec)
        tune = ("tune", "rows.jsonl", "--within", "0.1", "-o", "tuned.yaml")
        found = solvi(*tune, env=env).json["send"]
        assert len(stub.requests) == 120 and found["settings"]["stop"]
        assert_as_predicted(solvi, found, env=env)


def test_a_refinement_and_a_second_vote_are_tuned_by_running_the_spec(solvi):
    spec = SPEC.replace(
        "    agreements:\n",
        '      again: {model: b, k: 5, prompt: "{{ n }} again"}\n    agreements:\n'
        "      second: {of: again, key: solvi_cli.keys.number}\n",
    )
    check = "    checks: {same: {expr: float(second) == float(result), hard: true}}\n"
    project(solvi, spec + check + "    refine: {proposer: tries, question: send, rounds: 2}\n", 30)
    found = solvi("tune", "rows.jsonl", "--within", "0.2", "-o", "tuned.yaml").json["send"]
    assert found["settings"].keys() == {"tries", "again"} and found["saving"] > 0.2
    assert_as_predicted(solvi, found)


def test_a_model_without_a_price_is_not_taken_for_free_and_a_new_price_counts(solvi):
    def tune(price):
        project(solvi, SPEC.replace(", price: {output: 3}", price).replace("k: 3, ", ""), rows=20)
        return solvi("tune", "rows.jsonl", "--within", "0.3", "--cache", "cache").json["send"]

    cheap = tune(", price: {output: 3}")["reference"]["spent"]
    free = tune(", price: {input: 0, output: 0}")["reference"]["spent"]
    doubled = tune(", price: {output: 6}")["reference"]["spent"]
    assert doubled - cheap == pytest.approx(cheap - free) and 0 < free < cheap
    found = tune("")
    assert found["unit"] == "tokens" and found["notes"][0].endswith("no `price:`: a")
    assert "leaves out 20 requests" in solvi("evaluate", "rows.jsonl").json["notes"][0]


ASKS_MORE = """
    models: {m: {url: "${URL}"}, other: {url: "${URL}"}}
    generators:
      tries: {model: m, k: 6, prompt: "{{ n }}"}
      review: {model: other, prompt: "Review {{ result }}"}
    agreements:
      result: {of: tries, %s}
    questions:
      send: {expr: "%s", returns: result}
"""


@pytest.mark.parametrize(
    ("vote", "rule"),
    [
        ("judge: other", "True"),
        ("cluster: {model: other, threshold: 0.9}", "True"),
        ("on_scattered: first", "review != ''"),
    ],
)
def test_no_variant_takes_more_requests_than_estimate_shows(solvi, vote, rule):
    project(solvi, ASKS_MORE % (vote, rule), rows=30)

    def respond(body):
        if "input" in body:
            vectors = [[float(text[-1] == digit) for digit in "012"] for text in body["input"]]
            return Response({"data": [{"index": i, "embedding": v} for i, v in enumerate(vectors)]})
        if body["model"] == "other":
            return completion("1")
        n, seed = int(body["messages"][0]["content"]), body.get("seed", 0)
        return completion(f"{n} is {[seed % 3, seed == 0, 0, 0, 0][n % 5]:d}")

    with ChatStub(respond) as stub:
        env = {"URL": stub.url}
        most = solvi("estimate", "rows.jsonl", env=env).json["models"]["other"]["requests"]
        found = solvi("tune", "rows.jsonl", "--within", "0.3", env=env).json["send"]
        assert 0 < sum(body["model"] == "other" for body in stub.bodies) <= most == 30
    assert found["saving"] > 0.2


def test_an_included_entry_is_copied_into_the_tuned_spec_and_its_guarantee_calibrates(solvi):
    shared, question = SPEC.split("    questions:")
    guarantee = "        guarantee: {signal: result_agreement, max_risk: 0.3}\n"
    shared, vote = shared.split("    agreements:")
    includes = "    include: [shared.yaml, common/vote.yaml]\n    agreements:\n"
    project(solvi, f"{includes}    questions:{question}{guarantee}", rows=60)
    solvi.write("shared.yaml", shared)
    solvi.write("common/vote.yaml", f"    agreements:{vote}")
    result = solvi("tune", "rows.jsonl", "--within", "0.2", "-o", "out/t.yaml")
    assert result.json["send"]["saving"] > 0
    for told in result.stderr, (solvi.folder / "out/t.yaml").read_text():
        assert "abstains on send until you run `solvi calibrate out/t.yaml" in told
    assert solvi("calibrate", "out/t.yaml", "rows.jsonl").code == 0
    assert solvi("evaluate", "out/t.yaml", "rows.jsonl").json["questions"]["send"]["right"] > 30
    assert solvi("run", "out/t.yaml", "rows.jsonl", "--jobs", "2").code in (0, 3)
