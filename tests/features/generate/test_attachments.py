"""Images and scanned pages, sent with a prompt."""

import base64
import json
import shutil

import pytest
from browser import in_browser
from chat_stub import ChatStub
from document_samples import SCAN, pdf, picture
from playwright.sync_api import expect

import solvi_cli

SPEC = """
    inputs: {file: document}
    models:
      m: {url: "${URL}", max_tokens: 10, price: {input: 1, output: 1}}
    generators:
      seen: {model: m, prompt: "What is due?", attach: [file]}
    questions:
      read: {expr: "True", returns: seen}
"""
PHOTO = picture()


@pytest.fixture
def stub(solvi, monkeypatch):
    with ChatStub("a penalty") as stub:
        monkeypatch.setenv("URL", stub.url)
        solvi.write("spec.yaml", SPEC)
        solvi.write("in/photo.jpg", PHOTO)
        yield stub


def images_in(body):
    content = body["messages"][-1]["content"]
    return [part["image_url"]["url"] for part in content if "image_url" in part]


def test_an_image_is_sent_whole_and_stored_once_beside_the_trace(solvi, stub):
    solvi.write("in/same.jpg", PHOTO)
    estimate = solvi("estimate", "spec.yaml", "in").json
    assert 2 * 600 * 800 / 28**2 < estimate["input_tokens"] < 5000
    result = solvi("run", "spec.yaml", "in", "--cache", "cache", "--max-cost", 0.006, "--jobs", 2)
    encoded = base64.b64encode(PHOTO).decode()
    assert (result.code, images_in(stub.bodies[0])) == (0, [f"data:image/jpeg;base64,{encoded}"])
    (stored,) = (solvi.folder / "traces.jsonl.attachments").iterdir()
    assert stored.read_bytes() == PHOTO
    written = [path for path in solvi.folder.rglob("*") if path.is_file()]
    assert not any(encoded[:200].encode() in path.read_bytes() for path in written)
    assert solvi("replay", "--rerun").json["ok"] and images_in(stub.bodies[-1])[0].endswith(encoded)

    shutil.rmtree(solvi.folder / "in")
    assert solvi("replay").json["ok"] and solvi("verify").json["ok"]
    shown = solvi("explain", "traces.jsonl", "photo.jpg", "--text").stdout
    assert "photo.jpg, page 1, 600 x 800" in shown
    solvi("erase", "traces.jsonl", "--id", "photo.jpg")
    assert stored.exists()
    solvi("erase", "traces.jsonl", "--id", "same.jpg")
    assert not stored.exists()


def test_the_model_sees_all_of_a_document_and_no_rule_reads_a_scan(solvi, stub):
    more = """      clean: {expr: "'penalty' not in file"}
      scanned: {expr: "bool(file.source.scanned)"}
    """
    solvi.write("spec.yaml", SPEC + more)
    solvi.write("in/mixed.pdf", pdf("Terms of sale", SCAN))
    solvi.write("in/text.pdf", pdf("Plain terms"))
    results = {row["id"]: row["answers"] for row in solvi("run", "spec.yaml", "in").rows}
    found = {name: [a["answer"] for a in answers.values()] for name, answers in results.items()}
    scan = ["yes", None, "yes"]
    assert found == {"mixed.pdf": scan, "photo.jpg": scan, "text.pdf": ["yes", "yes", "no"]}
    assert "scanned pages (2)" in results["mixed.pdf"]["clean"]["why"]
    contents = [body["messages"][0]["content"] for body in stub.bodies]
    assert "What is due?\n\nPlain terms\n" in contents
    (mixed,) = (content for content in contents if "Terms of sale" in json.dumps(content))
    assert [part.get("text", "image")[:7] for part in mixed] == [
        *("What is", "Terms o", "Page 2:", "image")
    ]


def test_a_scans_placeholder_is_no_quote(solvi, stub):
    stub.respond = "this page is a picture"
    quoting = "attach: [file], quotes: {text: file, fields: .}"
    solvi.write("spec.yaml", SPEC.replace("attach: [file]", quoting))
    assert "a quote is not in the text" in solvi("run", "spec.yaml", "in").answer["why"]


def test_a_damaged_image_is_no_outage(solvi, stub):
    solvi.write("in/photo.jpg", picture("BMP")[:2000])
    result = solvi("run", "spec.yaml", "in")
    assert (result.code, "is damaged" in result.answer["why"], stub.requests) == (3, True, [])


def test_a_long_scan_goes_a_page_at_a_time(solvi, stub):
    solvi.write(
        "page.yaml",
        SPEC.replace("[file]", "{file: page}").replace("file: doc", "page: int, file: doc"),
    )
    solvi.write(
        "spec.yaml",
        """
        facts: {scans: {expr: "list(file.source.scanned)"}}
        uses: {pages: {spec: page.yaml, each: {page: scans}}}
        questions: {q: {expr: "True", returns: pages}}
        """,
    )
    solvi.write("long.pdf", pdf(SCAN, "Words", SCAN))
    assert solvi("run", "spec.yaml", "long.pdf").answer["value"] == ["a penalty"] * 2
    labels = sorted(body["messages"][0]["content"][1]["text"] for body in stub.bodies)
    assert (labels, [len(images_in(body)) for body in stub.bodies]) == (
        ["Page 1:", "Page 3:"],
        [1, 1],
    )
    assert solvi("verify").json["ok"] and solvi("replay").json["ok"]


@in_browser
def test_the_report_shows_an_inner_decisions_image(solvi, stub, visit):
    solvi.write("inner.yaml", SPEC)
    solvi.write("spec.yaml", "uses: {u: {spec: inner.yaml}}\nquestions: {q: {expr: 'bool(u)'}}")
    solvi("run", "spec.yaml", "in")
    solvi("report", "traces.jsonl", "-o", "report.html")
    page = visit((solvi.folder / "report.html").as_uri())
    page.locator("tbody").get_by_text("photo.jpg").first.click()
    expect(page.locator("dialog")).to_contain_text("Inner decision u")
    expect(page.locator("dialog img")).to_have_js_property("naturalWidth", 600)


def test_a_program_attaches_a_list_of_paths(solvi, stub):
    spec = solvi.write("spec.yaml", SPEC.replace("file: document", "file: list"))
    solvi.write("other/photo.jpg", picture("PNG"))
    with solvi_cli.load(spec, trace=solvi.folder / "traces.jsonl") as loaded:
        loaded.run({"file": ["in/photo.jpg", "other/photo.jpg"]})
        assert (
            "gone.jpg cannot be opened"
            in loaded.run({"file": ["gone.jpg"]})["answers"]["read"]["why"]
        )
        assert "a request may have 100" in str(loaded.run({"file": ["in/photo.jpg"] * 101}))
    (body,) = stub.bodies
    assert [url.partition(";")[0] for url in images_in(body)] == [
        "data:image/jpeg",
        "data:image/png",
    ]
    shutil.rmtree(solvi.folder / "in")
    assert solvi("verify").json["ok"] and solvi("replay").json["ok"]


def test_a_masked_document_cannot_be_attached(solvi, stub):
    masked = SPEC.replace("file: document", "file: {type: document, mask: solvi_cli.masks.cards}")
    with pytest.raises(solvi_cli.SolviError, match=r"spec\.yaml:5: 'file' has a mask"):
        solvi_cli.load(solvi.write("spec.yaml", masked))
