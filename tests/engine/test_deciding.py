"""The status table, and parts that misbehave."""

import json
import random
import re

import pytest
from project import ROOT

from solvi_cli.audit.recompute import recompute
from solvi_cli.runtime.job import Job
from solvi_cli.spec.loader import load_spec
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import ABOUT_THE_RECORD

TWO_CHECKS = """
checks:
  a: {{expr: x, hard: true, then: {a}}}
  b: {{expr: y, hard: true, then: {b}}}
questions:
  q: {{options: [go, hold, stop], expr: "'go'", precedence: {precedence}}}
"""
STOP, HOLD, NONE = "{q: stop}", "{q: hold}", "{}"


@pytest.mark.parametrize(
    ("a", "b", "precedence", "row", "status", "answer"),
    [
        (STOP, HOLD, "[]", {"x": True, "y": True}, "ok", "go"),
        (STOP, HOLD, "[]", {"x": False, "y": True}, "forced", "stop"),
        (STOP, STOP, "[]", {"x": False, "y": False}, "forced", "stop"),
        (STOP, STOP, "[]", {"x": False}, "forced", "stop"),
        (STOP, STOP, "[]", {"x": True}, "abstain", None),
        (STOP, HOLD, "[]", {"x": False, "y": False}, "abstain", None),
        (STOP, HOLD, "[]", {"x": False}, "abstain", None),
        (STOP, HOLD, "[hold, stop]", {"x": False, "y": False}, "forced", "hold"),
        (STOP, HOLD, "[stop]", {"x": False, "y": False}, "abstain", None),
        (STOP, HOLD, "[stop, hold]", {"x": False}, "forced", "stop"),
        (STOP, HOLD, "[hold, stop]", {"x": False}, "abstain", None),
        (STOP, NONE, "[]", {"x": True, "y": False}, "abstain", None),
        (STOP, NONE, "[stop]", {"x": False, "y": False}, "abstain", None),
    ],
)
def test_the_status_table(solvi, a, b, precedence, row, status, answer):
    solvi.write("spec.yaml", TWO_CHECKS.format(a=a, b=b, precedence=precedence))
    result = solvi.run(row)
    assert (result.answer["status"], result.answer["answer"]) == (status, answer)
    assert result.code == (3 if status == "abstain" else 0)


def write_check(solvi, body, extra=""):
    solvi.write(
        "rules.py", f"import os, sys, time\nfrom solvi_cli import Fail\ndef fine(n):\n{body}"
    )
    check = f"fine: {{call: rules.fine, hard: true, then: {{ok: no}}{extra}}}"
    solvi.write("spec.yaml", f"checks:\n  {check}\nquestions:\n  ok: {{expr: 'True'}}\n")


@pytest.mark.parametrize(
    ("body", "extra", "reasons"),
    [
        ("  return Fail('one', 'two')", ", reason: unused", "one; two"),
        ("  return False", ", reason: 'n is {{ n }}, {{ n + 1 }}'", "n is 1, 2"),
        ('  """Too few.\n\n  More."""\n  return False', "", "Too few."),
        ("  return False", "", "fine is false"),
    ],
)
def test_a_false_check_forces_the_text_no_and_says_why(solvi, body, extra, reasons):
    write_check(solvi, body, extra)
    why = f"hard check fine is false: {reasons}"
    assert solvi.run({"n": 1}).answer == {"answer": "no", "status": "forced", "why": why}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("  return 'no'", "it returned 'no'"),
        ("  return None", "it returned None"),
        ("  return 1", "it returned 1"),
        ("  return 0", "it returned 0"),
        ("  return 1 / 0", "ZeroDivisionError"),
        ("  sys.exit(0)", "sys.exit(0)"),
        ("  time.sleep(600)", "timed out after 0.2 s"),
        ("  while True: pass", "timed out after 0.2 s"),
    ],
)
def test_a_check_that_gives_no_verdict_has_not_passed(solvi, body, cause):
    write_check(solvi, body, ", timeout: 0.2" * ("timed" in cause))
    result = solvi.run({"n": 1}, {"n": 2})
    assert result.code == 3
    assert [cause in row["answers"]["ok"]["why"] for row in result.rows] == [True, True]
    assert solvi("replay").code == 0


def test_a_missing_input_is_the_root_cause_however_far_away(solvi):
    solvi.write(
        "spec.yaml",
        """
        facts: {double: {expr: 2 * n}, more: {expr: double + 1}}
        checks: {small: {expr: more < 9, hard: true, then: {ok: no}}}
        questions: {ok: {expr: "True"}}
        """,
    )
    answer = solvi.run({"small": True, "more": 1}).answer
    assert answer["why"] == "hard check small could not run: the input 'n' is missing"


def test_a_default_covers_an_absent_input_but_no_failed_part(solvi):
    solvi.write("rules.py", "def ok(share=1, limit: int = 5):\n  return share < limit")
    solvi.write("spec.yaml", "facts: {share: {expr: 1 / n}}\nquestions: {ok: {rule: rules.ok}}")
    rows = solvi.run({"n": 1}, {"n": 1, "limit": "0"}, {"n": 0}).rows
    assert [row["answers"]["ok"]["answer"] for row in rows] == ["yes", "no", None]


def test_what_a_part_prints_goes_to_stderr(solvi):
    write_check(solvi, "  print('a'); os.write(1, b'b'); os.system('echo c')\n  return True")
    result = solvi.run({"n": 1})
    assert result.answer["status"] == "ok"
    assert "a\nbc\n" in result.stderr


def test_a_part_that_changes_its_arguments_changes_nothing_else(solvi):
    solvi.write(
        "rules.py",
        """
        def copied(order): return order["lines"]
        def emptied(order, copied, seen):
            order["lines"][0].clear(); copied.clear(); seen.append(1)
            return len(seen)
        def ok(order, copied, emptied): return order["lines"] == copied == [[1]] and emptied == 1
        """,
    )
    solvi.write(
        "spec.yaml",
        """
        facts: {copied: rules.copied, emptied: {call: rules.emptied, with: {seen: []}}}
        questions: {ok: {rule: rules.ok}}
        """,
    )
    row = {"order": {"lines": [[1]]}}
    assert solvi.run(row, row, flags=["--expect", "ok=yes"]).code == 0
    assert [(d["input"], d["facts"]["copied"]) for d in solvi.decisions()] == [(row, [[1]])] * 2
    assert solvi("replay").code == 0


def test_only_the_parts_that_are_needed_run_and_each_once(solvi):
    solvi.write("rules.py", "def tell(word):\n  print('ran', word)\n  return True")
    solvi.write(
        "spec.yaml",
        """
        facts:
          shared: {call: rules.tell, with: {word: shared}}
          other: {call: rules.tell, with: {word: other}}
          unused: {call: rules.tell, with: {word: unused}}
        checks: {gate: {expr: shared and n > 0, hard: true, then: {b: no}}}
        questions: {a: {expr: shared}, b: {expr: shared and other}}
        """,
    )

    def ran(row, *flags):
        return re.findall(r"ran (\w+)", solvi.run(row, flags=flags).stderr)

    assert ran({"n": 1}) == ["shared", "other"]
    assert ran({"n": 0}) == ["shared"]
    assert ran({"n": 1}, "--question", "a") == ["shared"]


def test_a_false_cheap_check_spares_the_model_unless_that_could_outrank_it(solvi):
    solvi.write("model.py", "def reply(body):\n  print('called')\n  return 'bad'")
    spec = """
        models: {{m: {{call: model.reply}}}}
        generators: {{text: {{model: m, prompt: Write.}}}}
        checks:
          costly: {{expr: text == 'good', hard: true, then: {{q: stop}}}}
          cheap: {{expr: "False", hard: true, then: {{q: hold}}}}
        questions:
          q: {{options: [go, hold, stop], expr: "'go'", precedence: [{}]}}
        """
    for precedence, answer in ("", "hold"), ("hold, stop", "hold"), ("stop, hold", "stop"):
        solvi.write("spec.yaml", spec.format(precedence))
        result = solvi.run({})
        assert (result.answer["answer"], "called" in result.stderr) == (answer, answer == "stop")


def test_independent_service_calls_overlap_and_leave_the_same_record(solvi):
    solvi.write(
        "services.py",
        """
        import threading
        everyone = threading.Barrier(3, timeout=60)
        def call(n):
            everyone.wait()
            return n
        """,
    )
    solvi.write(
        "spec.yaml",
        """
        facts:
          more: {expr: n + 1}
          a: {call: services.call, recorded: true}
          b: {call: services.call, recorded: true, reads: {n: more}}
          c: {call: services.call, recorded: true, with: {n: 7}}
        questions: {ok: {expr: a + b + c == 10}}
        """,
    )
    assert solvi.run({"n": 1}).answer["answer"] == "yes"
    assert solvi("replay").code == 0  # which runs them in turn


def test_a_service_call_starts_once_its_own_facts_are_there(solvi):
    solvi.write(
        "services.py",
        """
        import threading
        chain_ended = threading.Event()
        def long(n):
            return chain_ended.wait(60)
        def first(n):
            return n
        def second(doubled):
            chain_ended.set()
            return doubled
        """,
    )
    solvi.write(
        "spec.yaml",
        """
        facts:
          long: {call: services.long, recorded: true}
          first: {call: services.first, recorded: true}
          doubled: {expr: 2 * first}
          second: {call: services.second, recorded: true}
        questions: {ok: {expr: long and second == 2}}
        """,
    )
    result = solvi.run({"n": 1}, flags=["--facts"])
    assert result.answer["answer"] == "yes"
    assert list(result.json["facts"]) == ["long", "first", "doubled", "second"]


def test_async_functions_overlap(solvi):
    solvi.write(
        "services.py",
        """
        import asyncio, threading
        both = threading.Barrier(2, timeout=60)
        async def call(n):
            await asyncio.to_thread(both.wait)
            return n
        """,
    )
    solvi.write(
        "spec.yaml",
        "facts: {a: services.call, b: services.call}\nquestions: {ok: {expr: a + b == 2}}",
    )
    assert solvi.run({"n": 1}).answer["answer"] == "yes"


@pytest.mark.parametrize("seed", range(4))
def test_whoever_finishes_first_the_record_is_that_of_running_in_turn(solvi, seed):
    solvi.write(
        "services.py",
        """
        import random, sys, time
        def call(name, n, a=0, b=0):
            time.sleep(random.random() / 200)
            sys.stderr.write(f"called {name} {n}\\n")
            return [1, 2, 3, 4, 5, None][(n + a + b + len(name)) % 6] + 1
        """,
    )
    chance, names, facts, checks = random.Random(seed), ["n"], {}, {}
    for size in range(1, 15):
        name, reads = "f" * size, {"a": chance.choice(names), "b": chance.choice(names)}
        service = {"call": "services.call", "with": {"name": name}, "recorded": True}
        facts[name] = (service if size % 3 else {"expr": "a + b"}) | {"reads": reads}
        names.append(name)
    for name in names[1:]:
        quoted = "{{ " + chance.choice(names) + " }}"
        checks[f"{name}_odd"] = {"expr": f"{name} % 2 == 1", "hard": True, "reason": quoted}
    spec = {"facts": facts, "checks": checks, "questions": {"ok": {"expr": "True"}}}
    solvi.write("spec.yaml", json.dumps(spec))
    calls = re.findall("called .*", solvi.run(*({"n": n} for n in range(12))).stderr)
    assert len(calls) == len(set(calls)) > 12
    job = Job(load_spec(solvi.folder / "spec.yaml"))
    for _, stored in TraceReader(solvi.folder / "traces.jsonl").decisions():
        in_turn, _ = recompute(job, stored)
        decided = {key: stored[key] for key in stored if key not in ABOUT_THE_RECORD}
        assert json.dumps(in_turn) == json.dumps(decided)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("{expr: 'True', returns: n}", {"answer": "yes", "status": "ok", "value": 1}),
        ("{expr: 'False', returns: n}", {"answer": "no", "status": "ok"}),
        ("{expr: 'True', returns: absent}", {"answer": None, "status": "abstain"}),
        ("{expr: \"'maybe'\"}", {"answer": None, "status": "abstain"}),
        ("{expr: 'True', options: [0, 1]}", {"answer": None, "status": "abstain"}),
        ("{expr: n, options: [0, 1]}", {"answer": 1, "status": "ok"}),
        (
            "{expr: \"{'c', 'a'}\", options: [a, b, c], multi: true}",
            {"answer": ["a", "c"], "status": "ok"},
        ),
        ("{expr: '[]', options: [a], multi: true}", {"answer": [], "status": "ok"}),
        ("{expr: 'max(x for x in [n, 0]) == len([1])'}", {"answer": "yes", "status": "ok"}),
    ],
)
def test_answers_and_returned_values(solvi, question, expected):
    solvi.write("spec.yaml", f"questions:\n  q: {question}")
    answer = solvi.run({"n": 1}).answer
    assert {key: value for key, value in answer.items() if key != "why"} == expected


def test_a_declared_input_hides_the_builtin_of_its_name(solvi):
    solvi.write("spec.yaml", "inputs: {max: int, id: str}\nquestions: {ok: {expr: max > len(id)}}")
    assert solvi.run({"id": "abc", "max": 4}).answer["answer"] == "yes"


def test_data_is_never_a_template_and_keys_come_before_methods(solvi):
    write_check(solvi, "  return False", ", reason: '{{ n.items }}'")
    assert solvi.run({"n": {"items": "{{ 7 * 7 }}"}}).answer["why"].endswith(": {{ 7 * 7 }}")


def test_the_worst_row_sets_the_exit_code_and_good_rows_are_still_decided(solvi):
    solvi.write("spec.yaml", "inputs: {n: int}\nquestions: {ok: {expr: n > 1}}")
    expect = ["--expect", "ok=yes"]
    assert solvi.run({"n": 2}, {"n": 0}).code == 0
    assert solvi.run({"n": 2}, {}).code == 3
    assert solvi.run({"n": 2}, {}, flags=expect).code == 1
    assert solvi.run({"n": 2}, flags=["--expect", "ok=perhaps"]).code == 2
    assert solvi.run().code == 2
    result = solvi.run({"id": "r1", "n": "ten"}, {}, {"n": 2}, flags=expect)
    assert result.code == 2
    assert result.rows[0] == {"id": "r1", "error": "rows.jsonl:1: n: 'ten' is not an int"}
    assert (result.rows[2]["id"], result.rows[2]["answers"]["ok"]["answer"]) == (3, "yes")


@pytest.mark.parametrize("flags", [[], ["--jobs", "2"]])
def test_a_pipe_gets_each_answer_before_it_sends_the_next_row(solvi, flags):
    solvi.write("spec.yaml", "questions: {ok: {expr: n > 1}}")
    with solvi.start("run", "-", *flags) as process:
        for n in range(6):
            process.stdin.write(b'{"n": %d}\n' % n)
            process.stdin.flush()
            result = json.loads(process.stdout.readline())
            assert result["record"] == solvi.decisions()[n]["hash"]
        process.stdin.close()
    assert process.returncode == 0


def test_a_terminal_gets_a_table_in_which_the_users_text_stays_text(solvi):
    write_check(solvi, "  return Fail(n)")
    solvi.write("rows.jsonl", [{"id": "[red]a", "n": "\x1b[2J[bold]b"}])
    code, screen = solvi.in_terminal("run", "spec.yaml", "rows.jsonl")
    assert code == 0
    assert re.search(r"question.*answer.*status", screen)
    assert "[red]a" in screen
    assert "\\x1b[2J[bold]b" in screen
    assert "\x1b[2J" not in screen


def test_the_leave_spec_from_another_folder(solvi):
    result = solvi("run", ROOT / "specs/leave/spec.yaml", ROOT / "examples/leave/requests.jsonl")
    answers = [row["answers"]["decision"] for row in result.rows]
    assert [(answer["answer"], answer.get("value")) for answer in answers] == [
        ("approve", "1062.50"),
        ("reject", None),
        ("ask_manager", None),
        ("ask_manager", "13104.00"),
        (None, None),
    ]
    assert solvi("replay").json["decisions"] == 5


def test_a_decimal_in_the_spec_keeps_every_digit(solvi):
    solvi.write("rules.py", "from decimal import Decimal\ndef both(a, b: Decimal): return [a, b]")
    spec = """
        inputs: {a: {type: decimal, default: 0.10}}
        facts: {both: {call: rules.both, with: {b: 12345678901234567.89}}}
        questions: {ok: {expr: "True", returns: both}}
        """
    solvi.write("spec.yaml", spec)
    assert solvi.run({}).answer["value"] == ["0.10", "12345678901234567.89"]
