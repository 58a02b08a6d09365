"""A served spec's calibration: it is monitored, withdrawn and renewed with no restart."""

from served import Served, eventually

from solvi_cli.features.guarantee.file import editing_calibration

SPEC = """
    inputs: {score: float}
    questions:
      spam:
        expr: "True"
        guarantee: {signal: score, max_risk: 0.05, spot_check: 1}
"""


def swap(path, content):
    """In one step, or the server might read the file while it is empty."""
    (draft := path.with_suffix(".draft")).write_bytes(content)
    draft.replace(path)


def test_the_monitor_withdraws_a_broken_promise_by_itself(solvi):
    solvi.write("spec.yaml", SPEC)
    rows = [{"score": n / 200, "expected": "yes" if n > 40 else "no"} for n in range(200)]
    labelled = solvi.write("labelled.jsonl", rows)
    with Served(solvi, "serve") as server:

        def answer():
            return server.run({"score": 0.9}).json()["answers"]["spam"]

        assert answer()["status"] == "abstain"
        solvi("calibrate", labelled)
        assert answer()["status"] == "ok"

        calibration = solvi.folder / "spec.calibration.json"
        saved = calibration.read_bytes()
        swap(calibration, saved[:50])
        assert (answer()["status"], server.metrics()["solvi_spec_stale"]) == ("ok", 1)
        swap(calibration, saved)

        records = [server.run({"score": 0.9}).json()["record"] for _ in range(40)]

    (solvi.folder / "traces.jsonl").rename(solvi.folder / "traces.jsonl.1")
    with Served(solvi, "serve") as server:
        swap(calibration, saved[:50])  # the one in service must be withdrawn all the same
        for record in records:
            wrong = {"record": record, "question": "spam", "answer": "no"}
            assert server.post("/v1/corrections", json=wrong).is_success
        eventually(lambda: server.events("promise_withdrawn"))
        assert "withdrawn" in answer()["why"]
        eventually(lambda: server.metrics()['solvi_promise_broken{question="spam"}'] == 1)
    assert solvi("replay", "traces.jsonl.1", "traces.jsonl").json["ok"]


def test_a_memory_is_taken_up_and_a_broken_one_cannot_keep_a_withdrawn_promise_alive(solvi):
    solvi.write("rules.py", "def guess(text): return {'a': 0.9, 'b': 0.1}")
    decider = "{about: text, call: rules.guess, cost: 0.5, memory: {file: memory.jsonl}}"
    promised = "{expr: 'True', guarantee: {signal: score, max_risk: 0.05}}"
    solvi.write(
        "spec.yaml",
        "inputs: {text: str, score: float}\n"
        f"questions: {{team: {{options: [a, b], decider: {decider}}}, spam: {promised}}}",
    )
    row = {"text": "some words", "score": 0.9}
    solvi("calibrate", solvi.write("spam.jsonl", [row | {"expected": {"spam": "yes"}}] * 50))
    with Served(solvi, "serve") as server:

        def state():
            answers = server.run(row).json()["answers"]
            return answers["team"]["memory"]["n"], answers["spam"]["status"]

        assert state() == (0, "ok")
        assert server.metrics()['solvi_model_cost_total{model="team"}'] == 0.5
        solvi("memory", "add", solvi.write("team.jsonl", [row | {"expected": {"team": "b"}}]))
        assert state() == (1, "ok")
        memory = solvi.folder / "memory.jsonl"
        whole = memory.read_bytes()
        swap(memory, b"damaged\n" + whole)
        assert state() == (1, "ok") and eventually(lambda: server.events("reload_failed"))

        with editing_calibration(solvi.folder / "spec.calibration.json") as saved:
            saved.questions["spam"].withdrawn = "a test said so"
        assert server.run(row).status_code == 503
        swap(memory, whole)
        assert state() == (1, "abstain")
