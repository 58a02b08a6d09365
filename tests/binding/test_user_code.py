"""Ordinary Python habits in a spec's modules and expressions."""

import os
import pickle
import py_compile
import sys

import pytest

import solvi_cli

RETURNS = "facts: {found: rules.found}\nquestions: {ok: {expr: 'True', returns: found}}"


def test_a_builtins_name_compared_with_a_literal_is_an_input(solvi):
    expr = "type == 'refund' and id in (1, 2) and isinstance(n, int) and max(n, 0) == 3"
    solvi.write("spec.yaml", f'questions: {{ok: {{expr: "{expr}"}}}}')
    assert solvi.run({"id": 2, "type": "refund", "n": 3, "max": 0}).answer["answer"] == "yes"


@pytest.mark.parametrize("name", ["'tables.rates'", "'tables.' + country"])
def test_a_module_imported_by_name_is_found_once_and_fingerprinted(solvi, name):
    solvi.write("spec.yaml", RETURNS)
    solvi.write("tables/__init__.py", "")
    solvi.write("tables/rates.py", "RATE = 1")
    solvi.write(
        "rules.py",
        f"""
        from importlib import import_module

        def found(country):
            module = import_module({name})
            return [module.RATE, module is getattr(import_module("tables"), "rates")]
        """,
    )
    assert solvi.run({"country": "rates"}).answer["value"] == [1, True]
    solvi.write("tables/rates.py", "RATE = 2")
    assert "tables/rates.py" in solvi("replay").json["changed"]
    assert solvi.run({"country": "rates"}, flags=["--resume"]).answer["value"] == [2, True]


@pytest.mark.parametrize(
    "before", ['NOTE = """import\ndef f(): pass"""', "import functools\n@functools.cache", ""]
)
def test_an_import_far_down_a_module_is_fingerprinted(solvi, before):
    solvi.write("spec.yaml", RETURNS)
    solvi.write("rates.py", "RATE = 1")
    late = "def unused():\n    import rates\n"
    solvi.write("rules.py", f"def found(n): return n\n{late}{before}\ndef last(): pass\n")
    solvi.run({"n": 1})
    assert list(solvi.trace()[0]["code"]) == ["rates.py", "rules.py"]


@pytest.mark.parametrize("compiler", [None, *py_compile.PycInvalidationMode])
def test_bytecode_never_outlives_an_edit(solvi, compiler):
    solvi.write("spec.yaml", RETURNS)
    rules, caching = (
        solvi.write("rules.py", "def found(n): return 1"),
        {"PYTHONDONTWRITEBYTECODE": ""},
    )
    os.utime(rules, (0, 0))
    assert solvi.run({"n": 0}, env=caching).answer["value"] == 1
    assert list(solvi.folder.glob("__pycache__/rules.*.pyc"))
    if compiler:
        py_compile.compile(rules, invalidation_mode=compiler)
    os.utime(solvi.write("rules.py", "def found(n): return 2"), (0, 0))
    assert solvi.run({"n": 0}, env=caching).answer["value"] == 2


def test_bytecode_that_a_full_disk_cut_short_is_passed_over(solvi):
    solvi.write("spec.yaml", RETURNS)
    solvi.write("rules.py", "def found(n): return 1")
    solvi.run({"n": 0}, env={"PYTHONDONTWRITEBYTECODE": ""})
    (compiled,) = solvi.folder.glob("__pycache__/rules.*.pyc")
    os.truncate(compiled, 100)
    assert solvi.run({"n": 0}).answer["value"] == 1


def test_a_package_reads_its_own_data_file(solvi):
    solvi.write("spec.yaml", RETURNS)
    solvi.write("rules/rates.txt", "standard 20")
    solvi.write(
        "rules/__init__.py",
        "import pkgutil\ndef found(n): return pkgutil.get_data(__name__, 'rates.txt').decode()",
    )
    assert solvi.run({"n": 1}).answer["value"] == "standard 20"


def test_a_c_function_that_imports_can_be_named_directly(solvi):
    vote = "agreements: {day: {of: days, prefer: time.strptime}}"
    solvi.write("spec.yaml", f"{vote}\nquestions: {{ok: {{expr: 'True', returns: day}}}}")
    day = "Sat Jan  2 10:00:00 2027"
    assert solvi.run({"days": ["soon", "soon", day]}).answer["value"] == day


def test_a_pickle_made_by_a_script_finds_its_class(solvi):
    solvi.write("spec.yaml", RETURNS)
    solvi.write("scorer.py", "class Scorer: ...")
    solvi.write("model.pickle", b"cscorer\nScorer\n" + pickle.EMPTY_TUPLE + pickle.REDUCE + b".")
    solvi.write(
        "rules.py",
        """
        import pickle, pathlib, scorer

        MODEL = pickle.loads(pathlib.Path(__file__).with_name("model.pickle").read_bytes())

        def found():
            return isinstance(MODEL, scorer.Scorer)
        """,
    )
    assert solvi.run({}).answer["value"] is True


def test_a_name_never_leads_to_another_specs_module(solvi):
    loaded = {}
    for folder in "ab":
        solvi.write(f"{folder}/own_name.py", f"NAME = {folder!r}")
        solvi.write(
            f"{folder}/rules.py",
            "import importlib\ndef found(): return importlib.import_module('own_name').NAME",
        )
        loaded[folder] = solvi_cli.load(solvi.write(f"{folder}/spec.yaml", RETURNS))
        for name, spec in loaded.items():
            assert spec.ask({}).answers["ok"].get("value") in (name, None)
    assert "own_name" not in sys.modules
    with pytest.raises(solvi_cli.SolviError, match=r"no rules\.py beside"):
        solvi_cli.load(solvi.write("c/spec.yaml", RETURNS))


@pytest.mark.parametrize(
    "habit",
    [
        "sys.stdout.close()",
        "sys.stdout = io.TextIOWrapper(sys.stdout.buffer); sys.stdout = sys.__stdout__",
        "with multiprocessing.get_context('fork').Pool(1) as pool: pool.map(abs, [1])",
    ],
)
def test_what_a_part_does_with_streams_and_processes_is_its_own_affair(solvi, habit):
    solvi.write("spec.yaml", RETURNS)
    solvi.write("rules.py", f"import io, multiprocessing, sys\ndef found():\n  {habit}\n  return 1")
    result = solvi.run({})
    assert (result.code, result.answer["value"], "1 ok" in result.stderr) == (0, 1, True)


def test_a_set_in_a_template_reads_the_same_in_every_process(solvi):
    solvi.write(
        "spec.yaml",
        """
        facts: {tags: {expr: "set('edcba')"}, nested: {expr: "{'in': [{10, 9}, tags]}"}}
        checks:
          plain: {expr: "False", hard: true, reason: "{{ tags }}"}
          jinja: {expr: "False", hard: true, reason: "{{ tags | join }} {{ nested }}"}
        questions: {ok: {expr: "True"}}
        """,
    )
    why = solvi.run({}, env={"PYTHONHASHSEED": "1"}).answer["why"]
    assert "abcde {'in': [{9, 10}, {'a', 'b', 'c', 'd', 'e'}]}" in why
    assert solvi("replay", env={"PYTHONHASHSEED": "2"}).code == 0
