"""A function decider's `cost:`, and a threshold for each option."""

SPEC = """
    questions:
      spam:
        decider:
          about: text
          cascade:
            - {call: models.cheap, cost: 0.001, min_confidence: 0.9}
            - {call: models.dear, cost: 0.1}
"""
MODELS = """
    def cheap(text): return 0.99 if "win" in text else 0.6
    def dear(text):
        with open("calls.log", "a") as log: log.write("x")
        if "odd" in text: raise ValueError("cannot tell")
        return 0.1
"""
ROWS = [{"id": text, "text": text} for text in ("win", "hello", "odd")]


def project(solvi):
    solvi.write("spec.yaml", SPEC)
    solvi.write("models.py", MODELS)
    solvi.write("rows.jsonl", ROWS)
    return solvi.folder / "calls.log"


def test_the_cost_is_in_the_summary_the_trace_and_the_estimate_and_changes_no_decision(solvi):
    project(solvi)
    estimate = solvi("estimate", "rows.jsonl").json
    assert (estimate["requests"], estimate["cost"]) == (6, 0.303)
    summary = solvi("run", "rows.jsonl").stderr
    assert "5 requests" in summary and "cost 0.2030" in summary
    assert solvi("explain", "traces.jsonl", "hello").json["cost"]["cost"] == 0.101
    solvi.write("spec.yaml", SPEC.replace("0.1}", "0.5}"))
    replayed = solvi("replay").json
    assert (replayed["ok"], replayed["changed"]) == (True, [])


def test_budgets_and_the_cache_hold_for_it(solvi):
    calls = project(solvi)
    stopped = solvi("run", "rows.jsonl", "--max-cost", "0.15", "--cache", "cache")
    assert (stopped.code, calls.read_text()) == (4, "x")
    assert "the next request could cost 0.1; raise the budget\n" in stopped.stderr
    offline = solvi("run", "rows.jsonl", "--cache", "cache", "--offline", "--no-trace")
    assert [row["answers"]["spam"]["answer"] for row in offline.rows] == ["yes", "no", None]
    assert (offline.code, calls.read_text()) == (4, "x")
    solvi("erase", "traces.jsonl", "--id", "hello")
    assert "outage" in solvi("run", "rows.jsonl", "--cache", "cache", "--offline").rows[1]


def test_files_of_one_name_do_not_share_a_cached_answer(solvi):
    solvi.write("spec.yaml", "questions: {long: {decider: {about: file, call: m.f, cost: 1}}}")
    solvi.write(
        "m.py", "import pathlib\ndef f(file: pathlib.Path): return len(file.read_text()) / 9"
    )
    solvi.write("a/x.txt", "1")
    solvi.write("b/x.txt", "12345678")
    result = solvi.run({"file": "a/x.txt"}, {"file": "b/x.txt"}, flags=["--cache", "cache"])
    assert [row["answers"]["long"]["answer"] for row in result.rows] == ["no", "yes"]


def test_each_option_may_have_its_own_threshold(solvi):
    spec = """
        questions:
          team:
            options: [a, b, 3]
            decider: {about: p, call: m.same, min_confidence: {a: 0.9, b: 0.6, 3: null}}
    """
    solvi.write("m.py", "def same(p): return p")
    solvi.write("spec.yaml", spec)
    said = [{"a": 0.8, "b": 0.2}, {"a": 0.9, "b": 0.1}, {"a": 0.4, "b": 0.6}, {"3": 1.0}]
    result = solvi.run(*({"p": p} for p in said))
    assert [row["answers"]["team"]["answer"] for row in result.rows] == [None, "a", "b", None]
    solvi.write("spec.yaml", spec.replace(", 3: null", ""))
    assert "spec.yaml:4: min_confidence: give '3' a threshold too" in solvi("check").stderr
