"""`verify` and `replay`: what they pass, and what they must not."""

import hashlib
import random
import re
import shutil
from xml.etree import ElementTree

import pytest
from project import ROOT

from solvi_cli.audit.replay import replay
from solvi_cli.errors import SolviError
from solvi_cli.trace.lookup import find_corrections, find_decision
from solvi_cli.trace.reader import TraceReader

SPEC = """
facts:
  fee: rules.fee
  total: {expr: price + fee}
checks:
  small: {call: rules.small, hard: true, then: {ok: no}}
questions:
  ok: {expr: "True", returns: total}
"""
RULES = """
from solvi_cli import Fail

def fee(price):
    from helpers import rates
    return rates.fee_on(price)

def small(total):
    return total < 100 or Fail("too much")
"""
ROWS = [{"id": f"r{price}", "price": price} for price in (10, 50, 200)]


@pytest.fixture
def trace(solvi):
    solvi.write("spec.yaml", SPEC)
    solvi.write("rules.py", RULES)
    solvi.write("helpers/rates.py", "def fee_on(price): return 1")
    assert solvi.run(*ROWS).code == 0
    return solvi.folder / "traces.jsonl"


def lines_of(trace):
    return trace.read_bytes().splitlines(keepends=True)


def test_a_trace_is_private_and_hashed_as_documented(solvi, trace):
    assert trace.stat().st_mode & 0o777 == 0o600
    previous = b""
    for line in trace.read_bytes().splitlines():
        signed = line[75:]
        if line[94:].startswith(b'"salt"'):
            digest = hashlib.sha256(line[94:]).hexdigest().encode()
            signed = line[75:94] + b'"kind":"erased","digest":"' + digest + b'"}'
        previous = hashlib.sha256(previous + signed).hexdigest().encode()
        assert line[9:73] == previous
    report = solvi("verify").json
    assert (report["ok"], report["records"], report["head"]) == (True, 5, previous.decode())


def test_a_changed_helper_is_noticed_and_passes_while_results_follow(solvi, trace):
    solvi.write("helpers/rates.py", "def fee_on(price): return 2 - 1")
    result = solvi("replay")
    assert result.code == 0
    assert {"helpers/rates.py", "fee"} <= set(result.json["changed"])
    verdicts = [result.json[key] for key in ("chain_intact", "same_code", "same_result")]
    assert verdicts == [True, False, True]


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("helpers/rates.py", "return 1", "return 1 + (price == 50)", [("r50", "fee")]),
        ("helpers/rates.py", "return 1", "return price < 50 or 1", [("r10", "fee")]),
        ("rules.py", "too much", "far too much", [("r200", "small")]),
        ("rules.py", "< 100", "< 20", [("r50", "small")]),
        ("spec.yaml", '"True"', "price < 20", [("r50", "ok")]),
    ],
)
def test_replay_names_the_row_and_the_first_step_that_differs(
    solvi, trace, file, old, new, expected
):
    solvi.write(file, (solvi.folder / file).read_text().replace(old, new))
    result = solvi("replay")
    assert result.code == 1
    assert [(found["id"], found["step"]) for found in result.json["mismatches"]] == expected


def test_replay_finds_its_spec_after_a_move_and_says_which(solvi, trace, tmp_path_factory):
    moved = shutil.copytree(solvi.folder, tmp_path_factory.mktemp("elsewhere") / "copy")
    (solvi.folder / "spec.yaml").unlink()
    assert solvi("replay", moved / "traces.jsonl").json["specs"] == [str(moved / "spec.yaml")]
    lost = solvi("replay")
    assert (lost.code, lost.json["ok"]) == (2, False)
    assert solvi("replay", "--spec", moved / "spec.yaml").code == 0


def test_a_recorded_fact_of_a_path_replays_after_a_move(solvi, tmp_path_factory):
    spec = """
        inputs: {file: path}
        facts: {size: {expr: file.stat().st_size, recorded: true}}
        questions: {ok: {expr: size > 0}}
        """
    solvi.write("spec.yaml", spec)
    assert solvi.run({"file": "spec.yaml"}).answer["answer"] == "yes"
    moved = shutil.copytree(solvi.folder, tmp_path_factory.mktemp("elsewhere") / "copy")
    assert solvi("replay", moved / "traces.jsonl").json["mismatches"] == []


def test_awkward_values_replay_in_another_process(solvi):
    solvi.write(
        "rules.py",
        """
        import dataclasses, datetime, decimal, os, pydantic
        class Line(pydantic.BaseModel):
            amount: decimal.Decimal
        @dataclasses.dataclass
        class Stamp:
            at: datetime.datetime
            noise: bytes
        def now(): return Stamp(datetime.datetime.now(datetime.UTC), os.urandom(4))
        def odd(line, now):
            unordered = [set("abcdef"), dict.fromkeys({*"xyz", 1})]
            return [float("nan"), 2**99, "\\ud800", *unordered, line, now]
        """,
    )
    solvi.write(
        "spec.yaml",
        """
        inputs: {line: rules.Line}
        facts: {now: {call: rules.now, recorded: true}, odd: rules.odd}
        questions: {ok: {expr: "True", returns: odd}}
        """,
    )
    value = solvi.run({"line": {"amount": "1.10"}}, env={"PYTHONHASHSEED": "1"}).answer["value"]
    assert value[:4] + value[5:6] == ["NaN", 2**99, "\ud800", list("abcdef"), {"amount": "1.10"}]
    assert solvi("replay", env={"PYTHONHASHSEED": "2"}).json["mismatches"] == []


@pytest.mark.parametrize(("maker", "recorded"), [("object", "false"), ("local", "true")])
def test_a_value_that_could_not_replay_fails_when_it_is_made(solvi, maker, recorded):
    solvi.write(
        "rules.py",
        f"""
        import dataclasses
        def local():
            @dataclasses.dataclass
            class Inner: pass
            return Inner()
        def thing(): return {maker}()
        """,
    )
    facts = f"facts: {{thing: {{call: rules.thing, recorded: {recorded}}}}}"
    solvi.write("spec.yaml", facts + "\nquestions: {ok: {expr: thing is not None}}")
    answer = solvi.run({}).answer
    assert (answer["status"], "thing: " in answer["why"]) == ("abstain", True)


def test_a_recorded_value_does_not_stand_in_for_another_call(solvi):
    spec = """
        facts: {{rate: {{expr: x, with: {{x: {}}}, recorded: true}}}}
        questions: {{ok: {{expr: rate > 0}}}}
        """
    solvi.write("spec.yaml", spec.format(1))
    solvi.run({})
    solvi.write("spec.yaml", spec.format(-1))
    assert solvi("replay").json["mismatches"][0]["step"] == "rate"
    assert solvi("diff", "traces.jsonl", "spec.yaml").json["undecidable"][0]["id"] == 1


def test_a_type_named_in_an_input_is_text(solvi):
    solvi.write("planted.py", "open('imported', 'w')\nclass Thing: pass")
    solvi.write("spec.yaml", "questions: {ok: {expr: 'True', returns: thing}}")
    thing = {"$object": {"type": "planted:Thing", "fields": {}}}
    assert solvi.run({"thing": thing}).answer["value"] == thing
    assert solvi("replay").code == 0
    assert not (solvi.folder / "imported").exists()


def every_tampering(lines):
    for at, line in enumerate(lines):
        yield [*lines[:at], *lines[at + 1 :]]
        yield [*lines[:at], line.replace(b'":', b'": '), *lines[at + 1 :]]
        yield [*lines[:at], line[:-2] + b',"x":1}\n', *lines[at + 1 :]]
        yield lines[:at]
        if at:
            yield [*lines[:at], line, *lines[at:]]
            yield [*lines[: at - 1], line, lines[at - 1], *lines[at + 1 :]]
            yield [*lines[:at], line[:100]]


def test_every_edit_deletion_swap_and_cut_fails_even_after_more_is_appended(solvi, trace):
    import solvi_cli

    solvi.run(*ROWS)
    head = trace.with_name("traces.jsonl.head")
    written = head.read_bytes()
    for lines in every_tampering(lines_of(trace)):
        trace.write_bytes(b"".join(lines))
        head.write_bytes(written)
        assert not TraceReader(trace).verify().ok
        assert not replay(trace).ok
        try:
            with solvi_cli.load(solvi.folder / "spec.yaml", trace=trace) as spec:
                spec.ask(ROWS[0])
        except SolviError as refusal:
            assert "not a trace" in str(refusal)
        assert not TraceReader(trace).verify().ok


def test_a_copy_with_its_tail_cut_fails_without_the_head_file(solvi, trace):
    solvi.write("copy.jsonl", b"".join(lines_of(trace)[:-1]))
    assert solvi("verify", "copy.jsonl").code == 1
    solvi.run(*ROWS, flags=["--trace", "copy.jsonl"])
    assert solvi("verify", "copy.jsonl").code == 1


@pytest.mark.parametrize("command", ["verify", "replay"])
def test_an_empty_trace_fails(solvi, command):
    solvi.write("traces.jsonl", b"")
    result = solvi(command)
    assert (result.code, result.json["ok"]) == (1, False)


def test_joined_and_crlf_traces_verify_and_can_be_appended_to(solvi, trace):
    solvi.run(*ROWS, flags=["--trace", "shard.jsonl"])
    joined = trace.read_bytes() + (solvi.folder / "shard.jsonl").read_bytes()
    solvi.write("all.jsonl", b"\xef\xbb\xbf" + joined.replace(b"\n", b"\r\n").rstrip())
    assert solvi("replay", "all.jsonl").json["ok"]
    solvi.run(*ROWS, flags=["--trace", "all.jsonl"])
    report = solvi("replay", "all.jsonl").json
    assert (report["ok"], report["decisions"]) == (True, 9)


def test_a_head_kept_elsewhere_shows_that_a_whole_run_is_gone(solvi, trace):
    solvi.run(*ROWS, flags=["--trace", "shard.jsonl"])
    solvi.write("all.jsonl", trace.read_bytes() + (solvi.folder / "shard.jsonl").read_bytes())
    head = solvi("verify", "all.jsonl").json["head"]
    solvi.run(*ROWS, flags=["--trace", "all.jsonl"])
    codes = [
        solvi("verify", name, "--head", head).code for name in ("all.jsonl", trace, "shard.jsonl")
    ]
    assert codes == [0, 1, 1]


def test_an_absent_trace_starts_afresh(solvi, trace):
    trace.unlink()
    solvi.run(*ROWS)
    assert solvi("verify").code == 0


def test_a_file_that_is_no_trace_is_left_alone(solvi, trace):
    result = solvi.run(*ROWS, flags=["--trace", "rules.py"])
    assert (result.code, result.stdout) == (2, "")
    assert (solvi.folder / "rules.py").read_text() == RULES.lstrip()


def test_no_damage_to_a_trace_passes_or_crashes_the_reader(trace):
    chance, original = random.Random(3), trace.read_bytes()
    for _ in range(400):
        at = chance.randrange(len(original) - 1)
        noise = chance.choice([b"", b"\n", b'"', b"{", b"\xff", b"0", b"[" * 2000, b"null"])
        damaged = original[:at] + noise + original[at + chance.choice([0, 1, 9, 200]) :]
        trace.write_bytes(damaged)
        assert replay(trace).ok == (re.split(b"\n+", damaged.strip()) == original.splitlines())


def test_a_trace_of_format_1_still_replays(solvi):
    report = solvi("replay", ROOT / "tests/golden/trace-1/traces.jsonl").json
    assert (report["ok"], report["decisions"], report["changed"]) == (True, 6, [])


def test_a_trace_of_format_2_still_replays(solvi):
    golden = ROOT / "tests/golden/trace-2/traces.jsonl"
    report = solvi("replay", golden).json
    assert (report["ok"], report["decisions"], report["erased"]) == (True, 3, 2)
    reader = TraceReader(golden, golden.with_name("head-before-erasure").read_text().strip())
    assert (reader.verify().problems, reader.verification.losses) == ([], 1)
    _, long = find_decision(golden, "long")
    assert long["facts"]["quoted"] == long["input"]["note"][3:]
    assert find_corrections(golden, long["hash"])[0]["answer"] == "no"


def test_appending_hides_no_cut_in_a_shard_that_was_added_with_cat(solvi, trace):
    solvi.run(*ROWS, flags=["--trace", "shard.jsonl"])
    shard = (solvi.folder / "shard.jsonl").read_bytes().splitlines(keepends=True)
    first, head = trace.read_bytes(), (solvi.folder / "traces.jsonl.head").read_bytes()
    for lines, code in ((shard, 0), (shard[:-2], 1)):
        trace.write_bytes(first + b"".join(lines))
        solvi.write("traces.jsonl.head", head)
        solvi.run(*ROWS)
        assert solvi("verify").code == code


def test_a_trace_is_not_its_own_input(solvi, trace):
    before = trace.read_bytes()
    assert (solvi("run", "spec.yaml", trace).code, trace.read_bytes()) == (2, before)


def test_ask_resumes_a_run_of_a_spec_without_loops(solvi, trace):
    assert solvi.run(*ROWS, command="ask", flags=["--resume"]).code == 0
    assert len(solvi.decisions()) == len(ROWS)


def junit_cases(solvi):
    cases = ElementTree.parse(solvi.folder / "out.xml").iter("testcase")
    return [(case.get("name"), *(child.tag for child in case)) for case in cases]


def test_verify_and_expect_write_junit(solvi, trace):
    solvi("verify", "--junit", "out.xml")
    assert junit_cases(solvi) == [("chain",)]
    trace.write_bytes(trace.read_bytes().replace(b"r50", b"r51"))
    solvi("verify", "--junit", "out.xml")
    assert junit_cases(solvi) == [("chain", "failure")]
    solvi.run(*ROWS, [], flags=["--expect", "ok=yes", "--junit", "out.xml"])
    assert junit_cases(solvi) == [("r10",), ("r50",), ("r200", "failure"), ("4", "error")]


def test_a_gate_that_cannot_run_still_prints_its_keys(solvi):
    assert solvi("replay").json.keys() >= {"ok", "decisions", "mismatches", "changed", "error"}
    assert solvi("test").json.items() >= {"ok": False, "passed": 0, "failed": 0}.items()


def test_a_round_whose_request_is_unchanged_is_not_said_to_lack_its_reply(solvi):
    solvi.write(
        "spec.yaml",
        """
        models: {m: {call: rules.model}}
        generators: {plan: {model: m, prompt: go}}
        checks: {good: {expr: plan == 'good', hard: true}}
        questions: {ok: {expr: "True"}}
        refine: {question: ok, proposer: plan, rounds: 2, feedback: rules.feedback}
        """,
    )
    rules = "def model(body): return 'bad'\ndef feedback(reasons): return 'again'"
    solvi.write("rules.py", rules)
    assert solvi.run({}).code == 3
    solvi.write("rules.py", rules.replace("again", "once more"))
    (mismatch,) = solvi("replay").json["mismatches"]
    assert (mismatch["step"], "once more" in mismatch["why"]) == ("refine", True)
