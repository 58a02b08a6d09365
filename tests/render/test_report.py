"""`solvi report`, as an auditor uses it in a browser."""

import re

import pytest
from browser import AS_SHOWN, HOSTILE, PHONE, assert_accessible, in_browser
from playwright.sync_api import expect
from project import ROOT, Project

pytestmark = in_browser

SPEC = """
    name: "<i>parcels</i>"
    inputs: {n: int, text: str}
    checks:
      small: {expr: n % 10 > 0, hard: true, reason: "{{ n }} is round"}
      known: {expr: n % 7 > 0, hard: true, then: {size: large}}
    facts:
      weight: {expr: n * 37 % 3001}
    questions:
      size: {options: [small, large], expr: "'small' if n % 2 else 'large'", returns: weight}
"""


@pytest.fixture(scope="module")
def parcels(tmp_path_factory):
    """Enough rows to be packed, and to be shared among processes."""
    solvi = Project(tmp_path_factory.mktemp("parcels"))
    solvi.write("spec.yaml", SPEC)
    rows = [{"id": f"r{n}", "n": n, "text": "a parcel " * 20} for n in range(2500)]
    rows[3]["text"] += f"Zürich {HOSTILE}"
    solvi.run(*rows)
    solvi("correct", "traces.jsonl", "r3", "--answer", "large", "--by", "desk", "--note", HOSTILE)
    made = solvi("report").json
    assert [made[key] for key in ("decisions", "listed", "explained")] == [2500] * 3
    assert solvi("report", "--max-explained", 9, "-o", "bare.html").json["explained"] == 9
    return solvi


def opened(visit, solvi, address="", name="report.html", **options):
    page = visit((solvi.folder / name).as_uri() + address, **options)
    expect(page.locator("#extent")).not_to_be_empty()
    return page


def ids(page):
    return page.locator("tbody a")


def bar(page, label):
    return page.locator("#summary button", has_text=label)


def test_filters_pages_and_rows_are_in_the_address(visit, parcels):
    page = opened(visit, parcels)
    extent, heading = page.locator("#extent"), page.locator("dialog[open] h2")
    bar(page, "Escalated").click()
    expect(extent).to_have_text("1 to 50 of 250")
    expect(bar(page, re.compile("^known"))).to_have_text("known36")  # the charts follow
    page.click("#on")
    expect(ids(page).first).to_have_text("r1990")
    expect(ids(page).first).to_be_in_viewport()
    ids(page).last.click()
    expect(heading).to_contain_text("Row r1500")
    page.keyboard.press("ArrowRight")
    expect(heading).to_contain_text("Row r1490")
    page.reload()
    expect(heading).to_contain_text("Row r1490")
    page.keyboard.press("Escape")
    expect(page.locator("a:focus")).to_have_text("r1490")
    expect(extent).to_have_text("101 to 150 of 250")
    page.go_back()
    expect(heading).to_contain_text("Row r1490")
    for text in "51 to 100 of 250", "1 to 50 of 250", "1 to 50 of 2,500":
        page.go_back()
        expect(extent).to_have_text(text)
        expect(heading).to_have_count(0)
    page.go_forward()
    expect(bar(page, "Escalated")).to_have_attribute("aria-pressed", "true")
    page.evaluate(f"location.hash = '{parcels.decisions()[0]['hash'][:12]}'")
    expect(page.locator("dialog")).to_contain_text("0 is round")
    page.evaluate("location.hash = 'row=0123456789ab'")
    expect(heading).to_have_text("No such decision")
    expect(page.locator("dialog")).not_to_contain_text("0 is round")


def test_it_sorts_searches_whole_inputs_and_keeps_text_as_text(visit, parcels):
    page = opened(visit, parcels)
    page.click("#sort-value")
    weights = {n * 37 % 3001: f"r{n}" for n in range(2500) if n % 10 and n % 7}
    expect(ids(page).first).to_have_text(weights[min(weights)])
    page.click("#sort-value")
    expect(ids(page).first).to_have_text(weights[max(weights)])
    page.fill("#search", "R1")
    expect(page.locator("#extent")).to_have_text("1 to 50 of 1,111")
    expect(ids(page).first).to_have_text("r1")
    page.fill("#search", "ZÜRICH")
    expect(ids(page)).to_have_text(["r3"])
    expect(page.locator("tbody")).to_contain_text("A person disagreed")
    assert_accessible(page)
    ids(page).click()
    expect(page.locator("dialog dd", has_text=AS_SHOWN)).to_have_count(2)
    assert (page.title(), page.locator("img").count()) == ("<i>parcels</i> · solvi report", 0)


def test_it_says_what_it_left_out_and_what_was_edited(visit, parcels):
    text = (parcels.folder / "traces.jsonl").read_text()
    parcels.write("edited.jsonl", text.replace('"n":11,', '"n":"forged",').encode())
    limits = "--max-rows", 30, "--max-explained", 3
    made = parcels("report", "edited.jsonl", *limits, "-o", "few.html")
    assert (made.code, made.json["decisions"], made.json["explained"]) == (1, 2499, 3)
    assert "forged" not in (parcels.folder / "few.html").read_text()
    page = opened(visit, parcels, name="few.html")
    expect(page.locator("#chain")).to_have_text("Chain broken")
    expect(page.locator("#left-out")).to_contain_text("leaves out 2,469")
    expect(bar(page, "Escalated")).to_contain_text("250")
    ids(page).last.click()
    expect(page.locator("dialog pre")).to_contain_text("solvi explain edited.jsonl ")
    parcels.write("empty.jsonl", "")
    assert parcels("report", "empty.jsonl", "-o", "empty.html").code == 1
    opened(visit, parcels, name="empty.html")


def test_a_check_that_forced_one_question_is_not_blamed_for_another(visit, solvi):
    checks = "checks: {small: {expr: n < 5, hard: true, then: {pay: no}}}"
    solvi.write(
        "spec.yaml", f"{checks}\nquestions: {{pay: {{expr: n > 0}}, ship: {{expr: 1 / (n - 9)}}}}"
    )
    solvi.run({"n": 9})
    solvi("report")
    expect(bar(opened(visit, solvi), "ZeroDivisionError")).to_have_count(1)


def test_rounds_votes_and_like_reasons_are_counted_rightly(visit, solvi):
    for spec, rows in ("sql", "questions"), ("math", "problems"):
        solvi("run", ROOT / "specs" / spec, ROOT / f"examples/{spec}/{rows}.jsonl")
    solvi.write("spec.yaml", "questions: {q: {expr: int(text) > 0}}")
    solvi.run(*({"text": f"word {n}"} for n in range(30)))
    solvi("report")
    page = opened(visit, solvi, **PHONE)
    expect(bar(page, "invalid literal").locator("b")).to_have_text("30")
    bar(page, re.compile("^most_agree")).click()  # it failed only in a first try
    page.click("text=coffee")
    expect(page.locator("dialog .candidate").last).to_contain_text("SELECT SUM(amount)")
    assert_accessible(page)
    page.evaluate("location.hash = 'search=dice'")
    expect(page.locator("td.column-agreement")).to_have_text(["85.7%"])  # of 7 drawn, not of 40
    assert_accessible(page)
