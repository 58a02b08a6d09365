"""`solvi test`, and the JUnit and Markdown files of all three gates."""

import random
from xml.etree import ElementTree

import pytest
from chat_stub import ChatStub
from markdown_it import MarkdownIt

SPEC = """
inputs: {amount: decimal, note: {type: str, default: ""}}
facts:
  bill: {expr: '{"total": amount * 2, "paid": True, "tags": {"b", "a"}, "pair": (1, 2)}'}
checks:
  positive: {expr: amount > 0, hard: true}
  small: {expr: amount < 100, hard: true, then: {pay: no}, reason: "too much: {{ note }}"}
questions:
  pay: {expr: "True", returns: bill}
"""
BILL = {"total": 3, "paid": True, "tags": ["b", "a"], "pair": [1, 2]}


def run_test(solvi, cases, *flags):
    solvi.write("spec.yaml", SPEC)
    solvi.write("cases.jsonl", cases)
    return solvi("test", "spec.yaml", "cases.jsonl", *flags)


def case(amount, expected, **fields):
    return {"amount": amount, "expected": {"pay": expected}, **fields}


def junit(solvi, name="out.xml"):
    """Each test case's name, with its failure or error."""
    root = ElementTree.parse(solvi.folder / name).getroot()
    cases = [(case.get("name"), next(iter(case), None)) for case in root.iter("testcase")]
    tags = [fault.tag for _, fault in cases if fault is not None]
    counts = [int(root.get(key)) for key in ("tests", "failures", "errors")]
    assert counts == [len(cases), tags.count("failure"), tags.count("error")]
    return cases


def test_answers_statuses_and_values_are_compared(solvi):
    right = [
        case(1, "yes"),
        case(1, True),
        case(-1, None),
        case(-1, "abstain"),
        case(200, {"answer": "No", "status": "forced"}),
        case("1.50", {"value": BILL}),
        case("1.50", {"value": BILL | {"total": "3.0"}}),
    ]
    wrong = [
        case(1, "no"),
        case(1, None),
        case(-1, "no"),
        case(200, {"answer": "no", "status": "ok"}),
        case(200, {"value": BILL}),
        case("1.50", {"value": BILL | {"total": 3.01}}),
        case("1.50", {"value": BILL | {"paid": 1}}),
        case("1.50", {"value": BILL | {"pair": [2, 1]}}),
        case("1.50", {"value": {"total": 3}}),
    ]
    result = run_test(solvi, right + wrong)
    assert (result.code, result.json["passed"], result.json["failed"]) == (1, 7, 9)
    assert [failure["id"] for failure in result.json["failures"]] == list(range(8, 17))
    assert result.json["failures"][0]["why"] == "pay is yes, not no (every check passed)"
    assert not (solvi.folder / "traces.jsonl").exists()


def test_checks_that_no_case_made_false_are_named(solvi):
    result = run_test(solvi, [case(1, "yes"), case(200, "no")])
    assert (result.code, result.json["never_false"]) == (0, ["positive"])
    assert "no case made false: positive" in solvi.in_terminal("test")[1]


@pytest.mark.parametrize(("rate", "code"), [(0.75, 0), (0.76, 1)])
def test_the_pass_rate_is_a_least_share(solvi, rate, code):
    cases = [case(1, "yes")] * 3 + [case(1, "no")]
    assert run_test(solvi, cases, "--min-pass-rate", rate).code == code


@pytest.mark.parametrize(
    ("unjudged", "why"),
    [
        ({"amount": 1}, "expects nothing"),
        (case(1, {}), "an `answer`"),
        (case(1, "yse"), "did you mean 'yes'"),
        (case(1, {"answr": "yes"}), "did you mean 'answer'"),
        (case(1, {"status": "forcd"}), "did you mean 'forced'"),
        ({"amount": 1, "expected": {"pya": "yes"}}, "did you mean 'pay'"),
        (case("ten", None), "ten"),
    ],
)
def test_a_case_that_cannot_be_judged_is_never_excused(solvi, unjudged, why):
    result = run_test(solvi, [case(1, "yes"), unjudged], "--min-pass-rate", 0)
    (failure,) = result.json["failures"]
    assert (result.code, failure["where"], why in failure["why"]) == (2, "cases.jsonl:2", True)


def test_no_cases_is_a_failure_and_replaces_an_earlier_pass(solvi):
    flags = "--junit", "out.xml", "--markdown", "out.md", "--min-pass-rate", 0
    assert run_test(solvi, [case(1, "yes")], *flags).code == 0
    assert run_test(solvi, [], *flags).code == 2
    assert [fault.tag for _, fault in junit(solvi)] == ["error"]
    assert "failed" in (solvi.folder / "out.md").read_text()


def test_a_spreadsheet_column_holds_the_labels(solvi):
    solvi.write("spec.yaml", SPEC)
    solvi.write("cases.csv", "amount,verdict\n1,yes\n200,no\n-1,abstain\n")
    assert solvi("test", "cases.csv", "--label", "verdict").json["passed"] == 3


def test_a_cache_serves_offline_and_an_outage_is_no_expected_abstention(solvi):
    with ChatStub("fine") as stub:
        spec = f"""
        models: {{m: {{url: "{stub.url}", model: m}}}}
        generators: {{reply: {{model: m, prompt: "{{{{ text }}}}"}}}}
        questions: {{good: {{expr: reply == "fine"}}}}
        """
        solvi.write("spec.yaml", spec)
        solvi.write("cases.jsonl", [{"text": "a", "expected": "yes"}])
        assert solvi("test", "--cache", "replies").code == 0
        assert solvi("test", "--cache", "replies", "--offline").code == 0
        solvi.write("cases.jsonl", [{"text": "b", "expected": {"good": None}}])
        result = solvi("test", "--cache", "replies", "--offline", "--min-pass-rate", 0)
        assert (result.code, result.json["passed"], len(stub.requests)) == (4, 0, 1)


def test_junit_and_markdown_keep_any_text_as_text(solvi):
    pieces = ["]]>", "<b>", "&", '"', "'", "\x00", "\x1b[31m", "\ufffe", "\ud800", "\n", "`", "``"]
    pieces += ["|", "\\", "[x](y)", "*", "_", " @team", "é", "😀", "www.example.com", " ", "a"]
    chance = random.Random(0)
    texts = ["".join(chance.choices(pieces, k=6)) for _ in range(25)]
    cases = [case(200, "yes", id=text, note=text) for text in texts]
    run_test(solvi, cases, "--junit", "out.xml", "--markdown", "out.md")
    assert [fault.tag for _, fault in junit(solvi)] == ["failure"] * 25
    tokens = MarkdownIt().enable("table").parse((solvi.folder / "out.md").read_text())
    cells = [tokens[at + 1] for at, token in enumerate(tokens) if token.type == "td_open"]
    assert len(cells) == 25 * 3
    assert all([child.type for child in cell.children] == ["code_inline"] for cell in cells)
    assert all(cell.content.strip("` ").startswith("pay is no") for cell in cells[2::3])


def test_replay_and_diff_list_every_decision(solvi):
    solvi.write("spec.yaml", SPEC)
    solvi.run({"id": "a<", "amount": 1}, {"id": "b", "amount": 60})
    solvi.write("spec.yaml", SPEC.replace("< 100", "< 50"))
    for gate in "replay", "diff":
        assert solvi(gate, "--junit", "new/out.xml", "--markdown", "out.md").code == 1
        (first, passed), (second, failed) = junit(solvi, "new/out.xml")
        assert (first, passed, second, "small" in failed.text) == ("a<", None, "b", True)
        assert f"solvi {gate}: failed" in (solvi.folder / "out.md").read_text()


def test_a_broken_chain_is_a_junit_failure(solvi):
    solvi.write("spec.yaml", SPEC)
    solvi.run({"amount": 1}, {"amount": 2})
    lines = (solvi.folder / "traces.jsonl").read_bytes().splitlines(keepends=True)
    solvi.write("traces.jsonl", b"".join(lines[:1] + lines[2:]))
    assert solvi("replay", "--junit", "out.xml").code == 1
    assert [name for name, fault in junit(solvi) if fault is not None] == ["chain, line 2"]


@pytest.mark.parametrize(
    "command", [("replay", "--junit"), ("diff", "--markdown"), ("report", "-o")]
)
def test_a_report_never_replaces_a_trace_or_a_spec(solvi, command):
    solvi.write("spec.yaml", SPEC)
    solvi.run({"amount": 1})
    solvi.write("old.log", (solvi.folder / "traces.jsonl").read_bytes())
    for name in "traces.jsonl", "spec.yaml", "old.log":
        before = (solvi.folder / name).read_bytes()
        assert (solvi(*command, name).code, (solvi.folder / name).read_bytes()) == (2, before)
