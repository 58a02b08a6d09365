"""The inbox, as reviewers use it in a browser."""

import re
import shutil

from browser import AS_SHOWN, HOSTILE, PHONE, assert_accessible, in_browser
from playwright.sync_api import expect
from project import ROOT
from served import Served

pytestmark = in_browser

SPEC = """
    name: desk
    inputs: {text: str, score: float}
    questions:
      intent:
        options: [%s]
        decider: {about: score, call: rules.probabilities, min_confidence: 0.6}
        guarantee: {max_risk: 0.1, spot_check: 1}
""" % ", ".join([*(f"topic_{n}" for n in range(200)), "Card_Arrival", "refund"])  # noqa: UP031
RULES = """
    def probabilities(score):
        return {"refund": score, "topic_7": 1 - score}
"""
TOKENS = "ana review token-of-ana\nben review token-of-ben\n"


def desk(solvi, *rows):
    solvi.write("spec.yaml", SPEC)
    solvi.write("rules.py", RULES)
    labelled = [{"id": n, "text": "?", "score": 0.9, "expected": "refund"} for n in range(10)]
    solvi("calibrate", solvi.write("labelled.jsonl", labelled))
    solvi.run(*({"id": name, "text": text, "score": score} for name, text, score in rows))
    return Served(solvi, "review", "--web", "--tokens", solvi.write("tokens", TOKENS))


def said(solvi):
    ids = {decision["hash"]: decision["id"] for decision in solvi.decisions()}
    made = (record for record in solvi.trace() if record.get("kind") == "correction")
    return [(ids[each["record"]], each["answer"], each["by"]) for each in made]


def press(page, key, then):
    page.keyboard.press(key)
    expect(page.locator("h1:visible")).to_have_text(then)


def test_two_reviewers_work_at_once_by_keyboard(visit, solvi):
    rows = [(name, f"where is my card {name} {HOSTILE}", 0.55) for name in "abcd"]
    with desk(solvi, *rows) as server:
        ana, ben = visit(server.url), visit(f"{server.url}/#token=token-of-ben")
        ana.fill("#token", "a guess")
        ana.keyboard.press("Enter")
        expect(ana.locator("#refused")).to_be_visible()
        ana.fill("#token", "token-of-ana")
        press(ana, "Enter", "4 waiting")
        assert_accessible(ana)
        press(ana, "Enter", "Row a")
        expect(ben.locator("h1:visible")).to_have_text("4 waiting")
        press(ben, "Enter", "Row b")
        assert "token" not in ben.url
        expect(ana.locator("#item .document")).to_contain_text(AS_SHOWN)
        expect(ana.locator(".reason")).to_contain_text("its best guess is refund, at 55%")

        press(ana, "1", "Row c")
        expect(ana.locator("#item table").first).to_contain_text("refund")  # a similar case
        ben.keyboard.press("+")
        ben.keyboard.type("1 more card")
        ben.keyboard.press("Escape")
        ben.keyboard.type("cardarr")
        press(ben, "Enter", "Row d")
        press(ana, "-", "1 waiting")  # Ben has the last one
        press(ana, "Control+z", "Row c")
        ana.go_back()
        expect(ana.locator("#list")).to_contain_text("with ben")
        ana.go_forward()
        expect(ana.locator("h1:visible")).to_have_text("Row c")
        ana.locator("#list a").last.click()
        expect(ana.locator(".answer h2")).to_have_text("ben has this open")

        solvi("correct", "traces.jsonl", "d", "--answer", "topic_3", "--by", "lead")
        ben.keyboard.press("2")
        expect(ben.locator("dialog")).to_contain_text("lead said topic_3")
        assert_accessible(ben)
        ben.click("text=Replace it with mine")
        expect(ben.locator("#toast")).to_contain_text("row d: topic_7")
        assert ana.locator("img").count() == 0
    assert said(solvi) == [
        ("a", "refund", "ana"),
        ("b", "Card_Arrival", "ben"),
        ("c", None, "ana"),
        ("c", None, "ana"),
        ("d", "topic_3", "lead"),
        ("d", "topic_7", "ben"),
    ]
    assert (
        solvi("explain", "traces.jsonl", "b").json["corrected"]["intent"]["note"] == "1 more card"
    )
    assert solvi("explain", "traces.jsonl", "c").json["corrected"] == {}


def test_a_spot_check_is_blind_on_a_phone_and_then_counts_for_its_promise(visit, solvi):
    with desk(solvi, ("a", "unsure", 0.55), ("b", "sure", 0.97)) as server:
        page = visit(f"{server.url}/#token=token-of-ana", **PHONE)
        page.click("text=Spot checks")
        expect(page.locator("#list a")).to_have_count(1)
        with page.expect_response(re.compile("/next$")) as sent:
            page.click("#start")
        assert sent.value.text().count("refund") == 1  # among the options, in the spec's order
        expect(page.locator(".option").first).to_have_text("1topic_0")
        assert_accessible(page)
        (listed,) = server.get("/v1/reviews", params={"reason": "spot check"}).json()["reviews"]
        assert listed["proposed"] is None
        assert listed["options"][0] == {"option": "topic_0", "probability": None}
        with page.expect_response(re.compile("/answer$")) as sent:
            page.click("text=topic_4")
        assert "refund" not in sent.value.text()
        page.click("#toast >> text=Undo")
        page.dblclick("text=topic_5")
        page.click("text=Compare")
        expect(page.locator("#toast")).to_have_text("The automatic answer for row b was refund.")
        page.go_back()
        expect(page.locator(".answer h2")).to_have_text("This answer stands")
        assert [answer for _, answer, _ in said(solvi)] == ["topic_4", None, "topic_5"]
        page.click("text=Overview")
        expect(page.locator("#promises .figures")).to_contain_text("Found wrong1")
        assert_accessible(page)
    solvi("report")
    report = visit((solvi.folder / "report.html").as_uri())
    expect(report.locator("#promises .figures")).to_contain_text("Found wrong1")
    expect(report.locator("#promises .plot")).to_have_count(3)


def test_a_written_value_is_picked_by_what_it_returns_or_edited(visit, solvi):
    shutil.copytree(ROOT / "specs/sql-vote", solvi.folder, dirs_exist_ok=True)
    spec = (solvi.folder / "spec.yaml").read_text()
    solvi.write("spec.yaml", spec.replace("    then: {answer: no}\n", ""))
    queries = ["SELECT 40 + 2 AS n", "SELECT 6 * 9 AS n", "SELECT 'x' || 'yz' AS n"]
    solvi.run(*({"id": name, "candidates": queries} for name in "ab"))
    solvi.run({"id": "c", "candidates": [*queries, "SELECT 54"], "min_agreement": 1})
    solvi("run", ROOT / "specs/extract", ROOT / "examples/extract/invoices.jsonl")
    with Served(solvi, "review", "--web", "--by", "analyst") as server:
        page = visit(f"{server.url}/#token={server.token}")
        page.click("#start")
        expect(page.locator(".case .candidate td")).to_have_text(["42", "54", "xyz"])
        assert_accessible(page)
        press(page, "2", "Row b")
        page.keyboard.press("=")
        page.keyboard.type(" + 1")
        press(page, "Control+Enter", "Row c")
        press(page, "1", "Row wrong-total")
        expect(page.locator("#item .document mark").last).to_contain_text("Total")
        expect(page.locator(".candidate small")).to_contain_text("from try 1, which failed")
        page.keyboard.press("=")
        page.click("text=Edit as JSON")
        page.keyboard.type("oops")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#trouble")).to_contain_text("as JSON")
        page.click("text=Edit to make it right")
        page.get_by_label("2 · amount").fill("70")
        press(page, "Control+Enter", "Nothing is waiting")
    made = [each for each in solvi.trace() if each.get("kind") == "correction"]
    assert [row["amount"] for row in made.pop()["value"]] == ["110", "70"]
    values = [(None, queries[1]), (None, f"{queries[0]} + 1"), ("yes", queries[1])]
    assert [(each["answer"], each.get("value")) for each in made] == values
    assert {each["by"] for each in made} == {"analyst"}
