"""`solvi diff`: which stored decisions a changed spec would make differently."""

import json
import random
from xml.etree import ElementTree

import pytest
from chat_stub import ChatStub

SPEC = """
inputs: {amount: int, country: str}
facts:
  fee: {expr: amount // 10}
  total: {expr: amount + fee}
  label: {expr: country.upper()}
checks:
  small: {expr: total < 1000, hard: true, then: {pay: no}, reason: "{{ total }} is too much"}
questions:
  zone: {options: [home, abroad], expr: '"home" if label == "NO" else "abroad"'}
  pay: {expr: amount > 0}
"""
ROWS = [{"id": f"r{n}", "amount": n, "country": "no"} for n in (0, 500, 900, 2000)]
VOTE = """
models:
  writer: {url: "${URL}", model: "${MODEL}"}
generators:
  drafts: {model: writer, k: 3, prompt: "Say {{ word }}"}
agreements:
  said: {of: drafts}
checks:
  agreed: {expr: said_agreement >= 0.6, hard: true, then: {use: no}}
questions:
  use: {expr: "True", returns: said}
"""


def record(solvi, spec=SPEC, rows=ROWS, **options):
    solvi.write("spec.yaml", spec)
    return solvi.run(*rows, **options)


def diff(solvi, spec, *edits, flags=()):
    for old, new in edits:
        assert old in spec
        spec = spec.replace(old, new)
    solvi.write("new.yaml", spec)
    return solvi("diff", "traces.jsonl", "new.yaml", *flags)


def flips(result, *keys):
    keys = keys or ("id", "question", "was", "now", "step")
    return [tuple(flip[key] for key in keys) for flip in result.json["flipped"]]


def test_a_change_that_alters_no_answer_passes_and_leaves_the_trace_alone(solvi):
    record(solvi)
    before = (solvi.folder / "traces.jsonl").read_bytes()
    result = diff(solvi, SPEC, ("// 10", "// 11"), ("is too much", "is over"))
    assert (result.code, result.json["decisions"], flips(result)) == (0, 4, [])
    assert result.json["changed"] == ["fee", "small"]
    assert (solvi.folder / "traces.jsonl").read_bytes() == before


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (("// 10", "// 5"), ("r900", "pay", "yes", "no", "fee")),
        (("< 1000", "< 900"), ("r900", "pay", "yes", "no", "small")),
        (("amount > 0", "amount >= 0"), ("r0", "pay", "no", "yes", "pay")),
        (("{pay: no}", "{pay: yes}"), ("r2000", "pay", "no", "yes", "small")),
        (("{pay: no}", "{zone: home}"), ("r2000", "pay", "no", "yes", "small")),
        (("amount // 10", "amount // 10 * amount // amount"), ("r0", "pay", "no", None, "fee")),
        (
            ("checks:", "checks:\n  odd: {expr: amount != 500, hard: true, then: {pay: no}}"),
            ("r500", "pay", "yes", "no", "odd"),
        ),
    ],
)
def test_a_flip_names_the_step_that_caused_it(solvi, edit, expected):
    record(solvi)
    result = diff(solvi, SPEC, edit)
    assert (result.code, flips(result)) == (1, [expected])


def test_each_question_is_blamed_on_its_own_step_and_summed_by_direction(solvi):
    record(solvi)
    result = diff(solvi, SPEC, ("upper", "title"), ("< 1000", "< 100"))
    assert set(flips(result, "question", "step")) == {("zone", "label"), ("pay", "small")}
    summary = [(e["question"], e["was"], e["now"], e["flipped"]) for e in result.json["summary"]]
    assert summary == [("pay", "yes", "no", 2), ("zone", "home", "abroad", 4)]


def test_the_flips_are_those_of_running_both_specs(solvi):
    chance = random.Random(7)
    rows = [
        {"id": n, "amount": chance.randrange(-50, 1500), "country": chance.choice(["no", "se"])}
        for n in range(300)
    ]
    before = record(solvi, rows=rows).rows
    edits = ("// 10", "// 3"), ("amount > 0", "amount % 7 > 0"), ('"NO"', '"SE"')
    found = flips(diff(solvi, SPEC, *edits), "id", "question", "was", "now")
    after = solvi("run", "new.yaml", "rows.jsonl", "--no-trace").rows
    answers = [
        (old["id"], q, old["answers"][q]["answer"], new["answers"][q]["answer"])
        for old, new in zip(before, after, strict=True)
        for q in old["answers"]
    ]
    assert found == [answer for answer in answers if answer[2] != answer[3]]


def test_a_dropped_question_flips_and_a_new_one_is_only_named(solvi):
    record(solvi, rows=ROWS[:1])
    result = diff(solvi, SPEC, ("  zone:", "  area:"))
    assert flips(result) == [("r0", "zone", "home", None, "zone")]
    assert result.json["new_questions"] == ["area"]


def test_the_same_answer_with_another_value_is_a_flip(solvi):
    spec = SPEC.replace("amount > 0", "amount > 0, returns: total")
    record(solvi, spec, ROWS[1:2])
    result = diff(solvi, spec, ("// 10", "// 20"))
    assert flips(result, "was", "now", "was_value", "now_value") == [("yes", "yes", 550, 525)]


def test_a_search_with_another_winner_is_a_flip(solvi):
    spec = """
    checks: {fits: {expr: size <= room, hard: true}}
    questions: {ok: {expr: "True"}}
    search: {space: [1, 2, 3], into: size, objective: {expr: candidate}}
    """
    record(solvi, spec, [{"room": 2}])
    result = diff(solvi, spec, ("<=", "<"))
    assert flips(result, "question", "was_value", "now_value") == [("search", 2, 1)]


def test_replies_are_reused_and_a_new_request_is_undecidable(solvi):
    with ChatStub(lambda body: "b" if body.get("seed") == 2 else "a") as stub:
        record(solvi, VOTE, [{"word": "a"}], env={"URL": stub.url, "MODEL": "m"})
        spec = VOTE.replace("${URL}", stub.url)
        stricter = diff(solvi, spec, ("0.6", "0.9"))
        assert flips(stricter) == [(1, "use", "yes", "no", "agreed")]
        for edit in ("Say", "Write"), ("k: 3", "k: 4"), ("${MODEL}", "other"):
            result = diff(solvi, spec, edit)
            assert (result.code, flips(result)) == (1, [])
            assert [entry["id"] for entry in result.json["undecidable"]] == [1]
        assert len(stub.requests) == 3


def test_a_stricter_loop_that_needs_another_round_is_undecidable(solvi):
    spec = VOTE + "refine: {proposer: drafts, rounds: 2}\n"
    with ChatStub(lambda body: "b" if body.get("seed") == 2 else "a") as stub:
        record(solvi, spec, [{"word": "a"}], env={"URL": stub.url, "MODEL": "m"})
    assert len(diff(solvi, spec, ("0.6", "0.9")).json["undecidable"]) == 1


def test_an_input_that_no_longer_fits_is_undecidable(solvi):
    record(solvi)
    result = diff(solvi, SPEC, ("country: str", "country: int"), flags=["--junit", "d.xml"])
    assert (result.code, len(result.json["undecidable"])) == (1, 4)
    assert ElementTree.parse(solvi.folder / "d.xml").getroot().get("errors") == "4"


@pytest.mark.parametrize(
    ("name", "content", "left"),
    [
        ("ok.jsonl", [{"id": "r500", "question": "pay", "now": "no", "by": "legal"}], ["r900"]),
        ("ok.jsonl", [{"id": "r500", "question": "pay", "now": None}], ["r500", "r900"]),
        (
            "ok.jsonl",
            [{"id": "r500", "question": "pay", "was": None, "now": "no"}],
            ["r500", "r900"],
        ),
        ("ok.csv", "id,question,now,record\nr500,pay,no,0a1b", ["r500", "r900"]),
        ("ok.jsonl", "\n", ["r500", "r900"]),
        ("ok.csv", "id,question,now\r\nr500,pay,no\r\nr900,pay,no\r\n", []),
        ("ok.yaml", "- {id: r900, question: pay, now: no}", ["r500"]),
    ],
)
def test_an_approval_covers_only_the_flip_that_it_names(solvi, name, content, left):
    record(solvi)
    solvi.write(name, content)
    result = diff(solvi, SPEC, ("< 1000", "< 100"), flags=["--allow", name])
    assert (result.code, flips(result, "id")) == (int(bool(left)), [(row,) for row in left])
    assert len(result.json["allowed"]) == 2 - len(left)


def test_its_own_output_is_an_approval_and_a_vague_one_is_refused(solvi):
    record(solvi)
    solvi.write("ok.json", json.dumps(diff(solvi, SPEC, ("< 1000", "< 100")).json, indent=2))
    assert solvi("diff", "traces.jsonl", "new.yaml", "--allow", "ok.json").code == 0
    solvi.write("vague.jsonl", [{"id": "r500"}])
    result = solvi("diff", "traces.jsonl", "new.yaml", "--allow", "vague.jsonl")
    assert (result.code, "vague.jsonl:1: an approval names" in result.stderr) == (2, True)
    assert solvi("diff", "traces.jsonl", "new.yaml", "--allow", "absent.jsonl").code == 2


def test_an_edited_or_empty_trace_fails(solvi):
    record(solvi)
    trace = solvi.folder / "traces.jsonl"
    trace.write_text(trace.read_text().replace('"amount":500', '"amount":501'))
    result = solvi("diff", "traces.jsonl", "spec.yaml")
    assert (result.code, result.json["problems"][0]["line"]) == (1, 3)
    solvi.write("empty.jsonl", "")
    assert solvi("diff", "empty.jsonl", "spec.yaml").code == 1


def test_a_terminal_shows_the_flips_and_the_verdict(solvi):
    record(solvi)
    diff(solvi, SPEC, ("< 1000", "< 900"))
    code, shown = solvi.in_terminal("diff", "traces.jsonl", "new.yaml")
    assert code == 1
    assert all(text in shown for text in ("r900", "990 is too much", "4 decisions: 1 flipped"))


@pytest.mark.parametrize(
    ("table", "left"),
    [("Approved, May\n\nID;Question;Now\nr500;pay;No\n", ["r900"]), ("id,question,now\n", None)],
)
def test_approvals_may_come_from_a_spreadsheet(solvi, table, left):
    record(solvi)
    solvi.write("ok.csv", table)
    result = diff(solvi, SPEC, ("< 1000", "< 100"), flags=["--allow", "ok.csv"])
    assert [flip["id"] for flip in result.json["flipped"]] == (left or ["r500", "r900"])
