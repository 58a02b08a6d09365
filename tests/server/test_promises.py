"""A served spec's calibration: it is monitored, withdrawn and renewed with no restart."""

from served import Served, eventually

SPEC = """
    inputs: {score: float}
    questions:
      spam:
        expr: "True"
        guarantee: {signal: score, max_risk: 0.05, spot_check: 1}
"""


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
        calibration.write_bytes(saved[:50])
        assert (answer()["status"], server.metrics()["solvi_spec_stale"]) == ("ok", 1)
        calibration.write_bytes(saved)

        records = [server.run({"score": 0.9}).json()["record"] for _ in range(40)]
        solvi.write("reviews.jsonl", [{"record": record, "answer": "no"} for record in records])
        assert solvi("correct", "--from", "reviews.jsonl").code == 0
        eventually(lambda: server.events("promise_withdrawn"))
        assert "withdrawn" in answer()["why"]
        eventually(lambda: server.metrics()['solvi_promise_broken{question="spam"}'] == 1)
    assert solvi("replay").json["ok"]
