import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

import pytest
from chat_stub import ChatStub, failure
from project import ROOT

import solvi_cli

LEAVE = ROOT / "specs/leave/spec.yaml"
REQUEST = {
    "requested_on": date(2027, 4, 12),
    "first_day": "2027-06-07",
    "last_day": "2027-06-11",
    "balance": 18,
    "daily_rate": Decimal("212.50"),
}


def test_ask_gives_pythons_own_values():
    result = solvi_cli.load(LEAVE).ask(REQUEST)
    assert result.answers["decision"]["value"] == result["facts"]["pay"] == Decimal("1062.50")
    assert not result.needs_person


def test_mistakes_are_raised():
    with pytest.raises(solvi_cli.SolviError, match="balance: 'ten' is not a decimal"):
        solvi_cli.load(LEAVE).ask(REQUEST | {"balance": "ten"})
    with pytest.raises(solvi_cli.SolviError, match="no `refine:` section"):
        solvi_cli.load(LEAVE).refine(REQUEST)


def test_what_threads_decide_replays_with_the_command(solvi):
    with solvi_cli.load(LEAVE, trace=solvi.folder / "traces.jsonl") as spec:
        with ThreadPoolExecutor(8) as threads:
            records = {result.record for result in threads.map(spec.ask, [REQUEST] * 200)}
        assert records == {decision["hash"] for decision in solvi.decisions()}
    report = solvi("replay").json
    assert (report["ok"], report["decisions"]) == (True, 200)


def test_specs_with_modules_of_the_same_name_load_side_by_side(solvi):
    for word in "ab":
        solvi.write(f"{word}/calendar.py", f"WORD = {word!r}")
        solvi.write(f"{word}/rules.py", "def word():\n  import calendar\n  return calendar.WORD")
        solvi.write(f"{word}/spec.yaml", "questions: {q: {options: [a, b], rule: rules.word}}")
    specs = [solvi_cli.load(solvi.folder / word / "spec.yaml") for word in "ab"]
    assert [spec.ask({})["answers"]["q"]["answer"] for spec in specs] == ["a", "b"]
    assert "rules" not in sys.modules
    assert hasattr(__import__("calendar"), "monthrange")


def test_loading_again_sees_an_edit_of_the_same_size(solvi):
    spec = solvi.write("spec.yaml", "questions: {q: {options: [1, 2], rule: rules.n}}")
    for n in 1, 2:
        solvi.write("rules.py", f"async def n(): return {n}")
        assert solvi_cli.load(spec).ask({}).answers["q"]["answer"] == n


def test_a_refused_request_does_not_stop_later_rows_but_the_budget_does(solvi):
    with ChatStub() as stub:
        stub.will_reply(failure(401))
        spec = f"""
            models: {{m: {{url: "{stub.url}"}}}}
            generators: {{text: {{model: m, prompt: Hello}}}}
            questions: {{ok: {{expr: "True", returns: text}}}}
            """
        loaded = solvi_cli.load(solvi.write("spec.yaml", spec), max_requests=2)
        assert ["outage" in loaded.ask({}) for _ in range(4)] == [True, False, True, True]
    assert len(stub.requests) == 2


def test_importing_the_package_imports_no_library():
    heavy = "{'pydantic', 'yaml', 'httpx', 'numpy', 'rich', 'typer', 'jinja2', 'sqlglot'}"
    code = f"import sys; from solvi_cli import Fail, consensus; print({heavy} & {{*sys.modules}})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("kind", ["float", "any"])
@pytest.mark.parametrize("limits", [{}, {"timeout": 60}])
def test_an_empty_cell_from_pandas_passes_no_check(solvi, kind, limits):
    spec = f"""
        inputs: {{amount: {kind}}}
        checks: {{small: {{expr: not amount > 100, hard: true}}}}
        questions: {{pay: {{expr: "True"}}}}
        """
    with solvi_cli.load(solvi.write("spec.yaml", spec), trace=solvi.folder / "traces.jsonl") as pay:
        assert pay.ask({"amount": float("nan")}, **limits).needs_person
        assert not pay.ask({"amount": 99.5}, **limits).needs_person
    assert solvi("replay").code == 0
