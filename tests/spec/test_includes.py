"""Entries that are written once, in a file that several specs include."""

import pytest

import solvi_cli

COMMON = """
    name: common
    include: deeper/checks.yaml
    inputs:
      rates: {type: path, default: rates.txt}
      fee: {type: decimal, default: 1.10}
    models:
      spare: {call: rules.reply}
      writer: {call: rules.reply}
    facts:
      theirs: rules.whose
      overridden: {expr: "1", timeout: 1}
      idle: {expr: "1"}
    generators:
      written: {model: writer, prompt: hello}
    uses:
      used: {spec: deeper}
"""
SPEC = """
    include: [../common/parts.yaml, ../common/deeper/checks.yaml]
    inputs: {n: int}
    facts:
      ours: rules.whose
      overridden: {expr: "2"}
      all: {expr: "[ours, theirs, overridden, written, used, rates.read_text(), fee]"}
    questions:
      q: {expr: "True", returns: all}
"""
RULES = "def whose(): return '{0}'\ndef reply(body): return '{0} model'\n"


def test_each_entry_starts_from_its_own_files_folder(solvi):
    solvi.write("common/parts.yaml", COMMON)
    solvi.write("common/deeper/checks.yaml", "checks: {positive: {expr: n > 0, hard: true}}")
    solvi.write("common/deeper/spec.yaml", "questions: {q: {expr: 'True'}}")
    solvi.write("app/spec.yaml", SPEC)
    for folder in "app", "common":
        solvi.write(f"{folder}/rules.py", RULES.format(folder))
        solvi.write(f"{folder}/rates.txt", f"{folder} rates")
    solvi.write("rows.jsonl", [{"n": 1}, {"n": 0}])

    def run(*flags):
        return [row["answers"]["q"] for row in solvi("run", "app", "rows.jsonl", *flags).rows]

    good, refused = run("--jobs", 2)
    assert good["value"] == ["app", "common", 2, "common model", "yes", "common rates", "1.10"]
    assert (refused["status"], solvi.trace()[0]["name"]) == ("abstain", None)
    assert [w["where"] for w in solvi("check", "app").json["warnings"]] == ["common/parts.yaml:12"]
    solvi.write("common/rules.py", RULES.format("edited"))
    replayed = solvi("replay").json
    assert "../common/rules.py" in replayed["changed"] and "ours" not in replayed["changed"]
    assert run("--resume")[0]["value"][1] == "edited"


@pytest.mark.parametrize(
    ("one", "other", "message"),
    [
        ("\nfacts: {f: {exp: x}}", "", "a.yaml:2: unknown key 'exp'"),
        ("\n\nfacts: {f: rules.gone}", "", "a.yaml:3: cannot import"),
        ("\nmodel: {}", "", "a.yaml:2: unknown key 'model'; did you mean 'models'?"),
        ("\nmodels: {m: {url: '${UNSET_URL}'}}", "", "a.yaml:2: the variable UNSET_URL"),
        ("\nfacts: [x]", "", "a.yaml:2: facts: expected a mapping"),
        ("[x]", "", "a.yaml:1: an included file is a mapping"),
        ("\na: b: c", "", "a.yaml:2: not YAML"),
        ("", "\ninclude:\n- ../a.yaml\n- gone.yaml", "b.yaml:4: there is no file"),
        ("", "\ninclude: {a: b}", "b.yaml:2: include: expected a list"),
        ("include: sub/b.yaml", "\ninclude: ../a.yaml", "b.yaml:2: a cycle: "),
        ("facts: {f: {expr: '1'}}", "facts: {f: {expr: '2'}}", "spec.yaml:3: facts.f is defined"),
        ("facts: {f: rules.f}", "facts: {f: rules.f}", "facts.f is defined differently by"),
        ("facts: {f: {expr: '1'}}", "facts: {f: {expr: '1'}}", None),
        ("facts: {own: {expr: '1'}}", "facts: {own: {expr: '2'}}", None),
        ("# nothing yet", "facts:", None),
    ],
)
def test_a_mistake_is_told_with_its_own_file_and_line(solvi, one, other, message):
    solvi.write("a.yaml", one.encode())
    solvi.write("sub/b.yaml", other.encode())
    solvi.write("rules.py", "def f(): return 1")
    spec = "include:\n- a.yaml\n- sub/b.yaml\nfacts: {own: {expr: '3'}}\nquestions: {q: {expr: x}}"
    path = solvi.write("spec.yaml", spec)
    if message is None:
        solvi_cli.load(path).close()
        return
    with pytest.raises(solvi_cli.SolviError) as raised:
        solvi_cli.load(path)
    assert message in str(raised.value)
