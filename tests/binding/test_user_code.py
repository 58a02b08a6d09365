"""Ordinary Python habits in a spec's modules and expressions."""

import json
import os
import pickle
import py_compile
import subprocess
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


def test_sets_inside_records_read_the_same_in_every_process(solvi):
    solvi.write(
        "rules.py",
        """
        import collections, dataclasses, typing, pydantic

        @dataclasses.dataclass(frozen=True, slots=True)
        class Data:
            tags: frozenset

        class Model(pydantic.BaseModel):
            tags: set[str]

            @property
            def vowels(self):
                return self.tags & set("aeiou")

        class Pair(typing.NamedTuple):
            inner: object

        def model(): return Model(tags=set("edcba"))
        def nested():
            return collections.OrderedDict(k=collections.deque([Pair({Data(frozenset("zyx"))})]))
        """,
    )
    reason = (
        "{{ nested }}; {{ model }}; {{ model.model_dump() }}; {{ model.model_dump_json() }}; "
        "{{ model.vowels | join }}; {{ (model.tags - model.vowels) | join }}"
    )
    solvi.write(
        "spec.yaml",
        f"""
        facts: {{model: rules.model, nested: rules.nested}}
        checks: {{never: {{expr: "False", hard: true, reason: "{reason}"}}}}
        questions: {{ok: {{expr: "True"}}}}
        """,
    )
    why = solvi.run({}, env={"PYTHONHASHSEED": "1"}).answer["why"]
    tags = "{'a', 'b', 'c', 'd', 'e'}"
    assert "Pair(inner={Data(tags={'x', 'y', 'z'})})" in why
    assert f"""tags={tags}; {{'tags': {tags}}}; {{"tags":["a","b","c","d","e"]}}; ae; bcd""" in why
    assert solvi("replay", env={"PYTHONHASHSEED": "2"}).code == 0


def test_a_builtins_name_is_a_fact_wherever_it_is_used_as_a_value(solvi):
    values = {
        "type not in blocked": False,
        "id in blocked or sum > max": True,
        "not filter": True,
        "type.upper() + f'{id}' + str(sum)": "FRAUD79",
        "{'fraud': 1}.get(type, 0) + blocked.count(type)": 2,
        "input['n'] + len(list)": 3,
        "[type, license][1]": "MIT",
    }
    builtins = {
        "isinstance(n, (str, int | float)) and type(n) in (int, float) and type(n) != str": True,
        "sorted(map(str, filter(bool, [10, 0, 9])), key=len)": ["9", "10"],
        "(min if n else max)(1, 2) + {'up': max}['up'](1, 2)": 3,
        "[f([1, 2]) for f in (min, sum)] + list(map(str.upper, 'a'))": [1, 3, "A"],
        "dict.fromkeys('a', n).get('b', int)() if n.__class__ is int else 1": 0,
    }
    expected = values | builtins
    facts = {f"f{at}": {"expr": expr} for at, expr in enumerate(expected)}
    questions = {f"q{name}": {"expr": "True", "returns": name} for name in facts}
    solvi.write("spec.yaml", json.dumps({"facts": facts, "questions": questions}))
    row = {"type": "fraud", "blocked": ["fraud"], "id": 7, "sum": 9, "max": 5, "filter": "", "n": 1}
    full, bare = solvi.run({**row, "input": {"n": 1}, "list": [0, 0], "license": "MIT"}, {}).rows
    assert [answer["value"] for answer in full["answers"].values()] == list(expected.values())
    assert "is missing" in bare["answers"]["qf0"]["why"]


def test_a_name_of_jinjas_is_a_fact_unless_it_is_called(solvi):
    solvi.write(
        "spec.yaml",
        """
        checks:
          plain: {expr: "False", hard: true, reason: "in {{ namespace }}"}
          jinja: {expr: "False", hard: true, reason: "{{ dict | upper }} {{ range(2) | list }}"}
          other: {expr: "False", hard: true, reason: "{{ joiner | upper }}"}
        questions: {ok: {expr: "True"}}
        """,
    )
    why = solvi.run({"namespace": "prod", "dict": "oed"}).answer["why"]
    assert "in prod" in why and "OED [0, 1]" in why and "JINJA" not in why


def test_quoted_types_are_resolved_at_any_depth_and_for_each_spec(solvi):
    for folder, kind in ("a", "int"), ("b", "float"):
        solvi.write(
            f"{folder}/rules.py",
            f"""
            from typing import Optional
            import pydantic

            def found(lines: list["Line"], last: Optional["Line"], other: list["Unknown"]):
                return repr([lines[0].amount, last.amount, other])

            class Line(pydantic.BaseModel):
                amount: {kind}
            """,
        )
        with solvi_cli.load(solvi.write(f"{folder}/spec.yaml", RETURNS)) as spec:
            row = {"lines": [{"amount": "1"}], "last": {"amount": "2"}, "other": [3]}
            value = spec.ask(row).answers["ok"]["value"]
        assert value == {"int": "[1, 2, [3]]", "float": "[1.0, 2.0, [3]]"}[kind]


def test_bytecode_is_of_the_standard_checked_kind(solvi):
    solvi.write("spec.yaml", RETURNS)
    rules = solvi.write("rules.py", "def found(n): return 1")
    solvi.run({"n": 0}, env={"PYTHONDONTWRITEBYTECODE": ""})
    (compiled,) = solvi.folder.glob("__pycache__/rules.*.pyc")
    ours = compiled.read_bytes()[:16]
    py_compile.compile(rules, invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH)
    assert ours == compiled.read_bytes()[:16]


def test_closed_specs_give_their_memory_back_and_their_values_still_work(solvi):
    solvi.write("spec.yaml", RETURNS)
    solvi.write("helper.py", "LATE = 5")
    solvi.write(
        "rules.py",
        """
        import dataclasses, typing

        WEIGHTS = b"x" * 20_000_000

        @dataclasses.dataclass
        class Line:
            n: int

            def late(self):
                import helper
                return helper.LATE

        def found(line: typing.Optional[Line]): return line
        """,
    )
    program = """
        import pickle, sys, weakref, solvi_cli
        classes = weakref.WeakSet()
        for _ in range(20):
            with solvi_cli.load() as spec:
                line = spec.ask({"line": {"n": 1}}).answers["ok"]["value"]
            classes.add(type(line))
        print(len(classes) < 6, pickle.loads(pickle.dumps(line)).late())
        """
    command = [sys.executable, solvi.write("main.py", program)]
    assert subprocess.check_output(command, cwd=solvi.folder) == b"True 5\n"
