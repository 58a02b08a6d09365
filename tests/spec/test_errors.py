"""Every mistake in a spec is reported with its file, its line and a way out."""

import pytest
from project import cap_resources

RULES = """
def total(price, count):
    return price * count

def small(total):
    return total < 100
"""
QUESTION = "questions:\n  ok: {expr: 'True'}\n"

MISTAKES = {
    "unknown section": ("chekcs: {}\n" + QUESTION, 1, "did you mean 'checks'"),
    "unknown key": (
        "checks:\n  a:\n    expr: 'True'\n    hrad: true\n" + QUESTION,
        4,
        "did you mean 'hard'",
    ),
    "unknown nested key": (
        "questions:\n  ok:\n    rule: {call: rules.small, raeds: {}}\n",
        3,
        "did you mean 'reads'",
    ),
    "duplicate key": ("facts:\n  a: rules.total\n  a: rules.total\n" + QUESTION, 3, "duplicate"),
    "no such function": ("facts:\n  a: rules.totl\n" + QUESTION, 2, "did you mean 'total'"),
    "no such module": ("facts:\n  a: rulse.total\n" + QUESTION, 2, "did you mean 'rules'"),
    "not a path": ("facts:\n  a: price * 2\n" + QUESTION, 2, "use `expr:`"),
    "cycle": ("facts:\n  a: {expr: b}\n  b: {expr: a}\n" + QUESTION, 2, "a -> b -> a"),
    "defined twice": (
        "facts:\n  a: {expr: '1'}\nchecks:\n  a: {expr: 'True', hard: true}\n" + QUESTION,
        4,
        "defined twice",
    ),
    "input and part": ("inputs: {a: int}\nfacts:\n  a: {expr: '1'}\n" + QUESTION, 3, "twice"),
    "then is no option": (
        "checks:\n  a:\n    expr: 'True'\n    hard: true\n    then: {ok: nope}\n" + QUESTION,
        5,
        "did you mean 'no'",
    ),
    "then is no question": (
        "checks:\n  a: {expr: 'True', hard: true, then: {okk: no}}\n" + QUESTION,
        2,
        "did you mean 'ok'",
    ),
    "soft then": ("checks:\n  a: {expr: 'True', then: {ok: no}}\n" + QUESTION, 2, "hard: true"),
    "idle soft check": ("checks:\n  a: {expr: 'True'}\n" + QUESTION, 2, "no question reads it"),
    "undeclared input": (
        "inputs: {price: int, count: int}\nquestions:\n  ok:\n    expr: prise > 1\n",
        4,
        "did you mean 'price'",
    ),
    "undeclared in a reason": (
        "inputs: {n: int}\nchecks:\n  a:\n    expr: n > 1\n    hard: true\n    reason: '{{ m }}'\n"
        + QUESTION,
        6,
        "reads 'm'",
    ),
    "unknown type": ("inputs:\n  a: integer\n" + QUESTION, 2, "did you mean 'int'"),
    "bad default": ("inputs:\n  a: {type: int, default: ten}\n" + QUESTION, 2, "not an int"),
    "bad expression": ("questions:\n  ok: {expr: '1 +'}\n", 2, "not a Python expression"),
    "bad template": (
        "checks:\n  a: {expr: 'True', hard: true, reason: '{{ x'}\n" + QUESTION,
        2,
        "template",
    ),
    "unknown parameter": (
        "facts:\n  a:\n    call: rules.total\n    with: {prise: 1}\n" + QUESTION,
        4,
        "did you mean 'price'",
    ),
    "unknown requirement": ("questions:\n  ok: {expr: 'True', requires: [a]}\n", 2, "no check"),
    "no rule": ("questions:\n  ok: {text: Well?}\n", 2, "exactly one"),
    "no questions": ("name: x\n", 1, "needs `questions:`"),
    "unset variable": ("models:\n  m: {url: '${NO_SUCH_URL}'}\n" + QUESTION, 2, "NO_SUCH_URL"),
    "tab": ("questions:\n\tok: {expr: 'True'}\n", 2, "indent with spaces"),
    "split number": ("inputs:\n  a: {default: {rate: 1,5}}\n" + QUESTION, 2, "cuts 'rate' short"),
    "comma in braces": ("facts:\n  a: {expr: max(b, 2)}\n" + QUESTION, 2, "a comma ends a value"),
    "bracket in braces": ("facts:\n  a: {expr: b[0]}\n" + QUESTION, 2, "inside them quote"),
    "then alone": ("checks:\n  a: {expr: b, then: no}\n" + QUESTION, 2, "{QUESTION: no}"),
    "python tag": ("name: !!python/name:os.system\n" + QUESTION, 1, "not supported"),
    "empty": ("", 1, "solvi init"),
}


@pytest.mark.parametrize(("spec", "line", "advice"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_names_its_line_and_a_way_out(solvi, spec, line, advice):
    solvi.write("rules.py", RULES)
    solvi.write("spec.yaml", spec)
    result = solvi.run({"price": 1, "count": 2})
    assert (result.code, result.stdout) == (2, "")
    assert f"spec.yaml:{line}: " in result.stderr
    assert advice in result.stderr
    assert not (solvi.folder / "traces.jsonl").exists()


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("x = 1\nraise ValueError('boom')", "rules.py:2: ValueError: boom"),
        ("import sys\nsys.exit(0)", "sys.exit(0)"),
        ("def f(:", "SyntaxError"),
        ("import no_such_package", "no_such_package"),
    ],
)
def test_a_module_that_fails_to_import_says_why(solvi, code, cause):
    solvi.write("rules.py", code)
    solvi.write("spec.yaml", "questions:\n  ok: {rule: rules.f}\n")
    result = solvi.run({})
    assert result.code == 2
    assert "spec.yaml:2" in result.stderr
    assert cause in result.stderr


def test_a_trace_in_the_place_of_the_spec_is_told_where_it_goes(solvi):
    result = solvi("monitor", "traces.jsonl")
    assert (result.code, "a trace after --trace" in result.stderr) == (2, True)


def test_only_true_and_false_are_booleans(solvi):
    solvi.write(
        "spec.yaml",
        """
        facts:
          typed: {expr: words, with: {words: [yes, no, on, NO, 010, 1:30, 2027-01-02, true, 1.5]}}
        questions:
          ok: {expr: "True", returns: typed}
        """,
    )
    words = ["yes", "no", "on", "NO", "010", "1:30", "2027-01-02", True, 1.5]
    assert solvi.run({}).answer["value"] == words


def test_a_spec_saved_on_windows_with_anchors_loads(solvi):
    spec = """checks:
  a: &strict {expr: n > 1, hard: true, then: {ok: no}}
  b: {<<: *strict, expr: n > 5}
facts:
questions:
  ok: {expr: true}
"""
    solvi.write("spec.yaml", b"\xef\xbb\xbf" + spec.replace("\n", "\r\n").encode())
    assert solvi.run({"n": 3}).answer["why"] == "hard check b is false: b is false"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("spec", "limit"),
    [(BOMB, "aliases expand"), ("a: " + "[" * 200_000, "nest"), ("#" * (9 << 20), "8 MiB")],
    ids=["aliases", "nesting", "size"],
)
def test_a_spec_past_a_limit_is_refused(solvi, spec, limit):
    solvi.write("spec.yaml", spec)
    result = solvi.run({}, preexec_fn=cap_resources)
    assert result.code == 2
    assert limit in result.stderr
