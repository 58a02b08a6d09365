"""What a plain command line is spared, and that it is read as typer would read it."""

import random
from importlib import import_module
from inspect import signature

import pytest
import typer

from solvi_cli.cli.parameters import for_typer, plain_arguments

LIBRARIES = {"asyncio", "httpx", "jinja2", "numpy", "pydantic", "rich", "sqlglot", "typer"}
PACKAGES = {"audit", "calibrate", "documents", "erasure", "evaluate", "keys", "masks", "parsers"}
PACKAGES |= {"review", "server", "sql", "stats", "tune"}
OF_FEATURES = {"feature", "procedure", "recorded_calls", "rules"}
OF_MODELS = {"gateway", "governor"}


def test_a_run_of_rules_alone_imports_no_feature_and_no_heavy_library(solvi):
    solvi.write(
        "spec.yaml",
        """
        inputs: {amount: decimal, day: date, limit: {type: int, default: 100}}
        facts: {fee: rules.fee}
        checks: {small: {expr: amount + fee <= limit, hard: true, then: {pay: no}}}
        questions: {pay: {expr: day.year > 2020, returns: fee}}
        """,
    )
    solvi.write("rules.py", "from solvi_cli import Fail\n\ndef fee(amount): return amount / 10")
    row, flags = {"amount": 5.5, "day": "2026-03-01"}, ["--trace", "t.jsonl", "--facts"]
    ran = solvi.run(row, flags=flags, fresh=True, env={"PYTHONVERBOSE": 1})
    assert ran.answer["value"] == "0.55"
    lines = ran.stderr.splitlines()
    imported = [line.split("'")[1].split(".") for line in lines if line.startswith("import '")]

    def under(*package):
        return {n[len(package)] for n in imported if n[:-1][: len(package)] == list(package)}

    assert "yaml" in under() and under() & LIBRARIES == set()
    assert "engine" in under("solvi_cli") and under("solvi_cli") & PACKAGES == set()
    assert under("solvi_cli", "features") <= OF_FEATURES
    assert under("solvi_cli", "models") <= OF_MODELS


@pytest.mark.parametrize(
    ("module", "name"), [("decide", "run"), ("replay", "replay"), ("explain", "explain")]
)
def test_a_plain_command_line_is_read_as_typer_reads_it(module, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = getattr(import_module(f"solvi_cli.cli.{module}"), name)

    def echo(**given):
        return given

    echo.__signature__, echo.__annotations__ = signature(command), command.__annotations__
    app = typer.Typer(add_completion=False)
    app.command()(for_typer(echo))
    parser = typer.main.get_command(app)
    options = [name for parameter in parser.params for name in parameter.opts if name[0] == "-"]
    values = ["a.yaml", "-", "", "csv", "2", "x=y", ".", "--", "--json=1", "--trace=", "--keep=a=b"]
    chance, plain = random.Random(0), 0
    for _ in range(1500):
        words = [
            chance.choice(chance.choice([options, values])) for _ in range(chance.randrange(6))
        ]
        if (given := plain_arguments(command, words)) is not None:
            assert given == parser.main(list(words), standalone_mode=False), words
            plain += len(words) > 2
    assert plain > 20
