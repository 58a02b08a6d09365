"""A question's `correct:`, which judges its answers in place of a plain comparison."""

SPEC = """
    questions:
      team:
        options: [refunds, invoices, bugs]
        expr: guess
        correct: rules.same_floor
"""
RULES = """
    def same_floor(team, expected):
        return (team == "bugs") == (expected == "bugs")
"""


def test_test_judges_by_it_unless_a_case_is_about_the_status(solvi):
    solvi.write("spec.yaml", SPEC)
    solvi.write("rules.py", RULES)
    cases = [
        {"id": "near", "guess": "refunds", "expected": "invoices"},
        {"id": "far", "guess": "refunds", "expected": "bugs"},
        {"id": "unanswered", "guess": "?", "expected": "bugs"},
        {"id": "meant", "guess": "?", "expected": {"team": {"status": "abstain"}}},
        {"id": "unlabelled", "guess": "bugs"},
    ]
    report = solvi("test", "spec.yaml", solvi.write("cases.jsonl", cases)).json
    failures = {failure["id"]: failure["kind"] for failure in report["failures"]}
    assert failures == {"far": "wrong", "unanswered": "wrong", "unlabelled": "bad row"}


def test_calibrate_judges_by_it_unless_the_guarantee_has_its_own(solvi):
    solvi.write("rules.py", RULES)
    rows = [{"id": n, "guess": "refunds", "score": 1, "gold": "invoices"} for n in range(20)]
    solvi.write("rows.jsonl", rows)
    for own, answered in ("", 1), (", correct: {expr: team == gold}", 0):
        solvi.write("spec.yaml", SPEC + f"        guarantee: {{signal: score, max_risk: 0.1{own}}}")
        result = solvi("calibrate", "rows.jsonl", "--label", "gold").json
        assert result["team"]["answered"] == answered
