"""A document gives its text and pages, or costs its own row and says why."""

import io
import shutil
from email.message import EmailMessage

import docx
import pytest
from document_samples import SCAN, pdf, picture
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from solvi_cli.documents import isolation
from solvi_cli.documents.content import Unreadable
from solvi_cli.documents.files import images_of, read_document

SPEC = "inputs: {file: document}\nquestions: {text: {expr: 'True', returns: file}}"
ENCRYPTED = pdf("Secret").replace(
    b"/Root",
    b"/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%s)/U(%s)>>/Root" % ((b"x" * 32,) * 2),
)


def texts(result):
    return {row["id"]: row.get("error") or row["answers"]["text"]["value"] for row in result.rows}


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def mail(body, **attachments):
    message = EmailMessage()
    message["Subject"] = "Größe"
    message.set_content(body, charset="latin-1", cte="quoted-printable")
    for name, data in attachments.items():
        message.add_attachment(data, "application", "octet-stream", filename=f"a.{name}")
    return message.as_bytes()


def test_a_folder_is_read_and_replays_without_its_files(solvi):
    word = docx.Document()
    word.add_paragraph("Fee: 5 €")
    good = {
        "a.pdf": (pdf("Fee: 5 €", "", "The end"), "Fee: 5 €\n\f\n\fThe end\n"),
        "b.docx": (saved(word), "Fee: 5 €"),
        "c.html": (b"<meta charset=iso-8859-1><p>Fee:\n <b>5</b> \x80", "Fee: 5 €"),
        "d.eml": (mail("Fée", pdf=pdf("5 €")), "Subject: Größe\n\nFée\n\nAttachment: a.pdf\n\n5 €"),
        "e.txt": ("Fee:\r\n5 €".encode("utf-16"), "Fee:\n5 €"),
    }
    bad = {
        "cut.pdf": (pdf("Fee")[:200], "is damaged"),
        "cut.docx": (saved(word)[:900], "is damaged"),
        "error-page.pdf": (b"<html>Not found", "is damaged, or is no .pdf"),
        "secret.pdf": (ENCRYPTED, "is encrypted"),
        "scan.pdf": (pdf(SCAN), "is a scan"),
        "signed.pdf": (pdf("Terms", SCAN), "has scanned pages (2)"),
        "scan.eml": (mail("See attached", pdf=pdf(SCAN)), "has an attachment with no text"),
        "photo.eml": (mail("", jpg=picture()), "has an attachment with no text"),
        "photo.jpg": (picture(), "is a scan"),
        "blank.pdf": (pdf(""), "has no text"),
        "empty.txt": (b"", "is empty"),
        "latin.txt": (b"F\xe9e", "is not UTF-8"),
        "program": (b"\x7fELF\2\1\1\0\0\0\xff", "is not a PDF, DOCX"),
        "huge.pdf": (b"", "is too large"),
    }
    for name, (content, _) in (good | bad).items():
        solvi.write(f"in/{name}", content)
    with (solvi.folder / "in/huge.pdf").open("wb") as file:
        file.truncate(1 << 30)
    solvi.write("spec.yaml", SPEC)
    result = solvi("run", "in")
    found = texts(result)
    assert {name: found[name] for name in good} == {name: good[name][1] for name in good}
    assert [name for name, (_, cause) in bad.items() if cause not in found[name]] == []
    shutil.rmtree(solvi.folder / "in")
    assert (result.code, solvi("replay").json["decisions"]) == (2, len(good))


def test_scanned_pages_can_be_skipped_but_a_whole_scan_cannot(solvi):
    solvi.write("spec.yaml", SPEC.replace("document", "{type: document, skip_scans: true}"))
    solvi.write("signed.pdf", pdf("Terms", SCAN))
    solvi.write("scan.pdf", pdf(SCAN, ""))
    found = texts(solvi.run(*({"id": n, "file": f"{n}.pdf"} for n in ("signed", "scan", "gone"))))
    assert found["signed"] == "Terms\n\f[this page is a picture]\n"
    assert ("is a scan" in found["scan"], "No such file" in found["gone"]) == (True, True)
    assert texts(solvi("run", "signed.pdf")) == {"signed.pdf": found["signed"]}


def test_resume_reads_a_changed_file_again(solvi):
    solvi.write("spec.yaml", SPEC)
    solvi.write("in/a.txt", "one")
    solvi.write("in/b.txt", "two")
    solvi("run", "in")
    solvi.write("in/b.txt", b"tr\xe8s")
    result = solvi("run", "in", "--resume", "--jobs", 2, "--encoding", "cp1252")
    assert (texts(result), "1 reused" in result.stderr) == ({"a.txt": "one", "b.txt": "très"}, True)


@pytest.mark.parametrize(
    ("options", "is_scan"),
    [
        ({"top": 820}, True),  # a stamp in the margin
        ({"top": 400}, True),  # a watermark
        ({"top": 400, "mode": 3}, False),  # OCR
        ({"top": 400, "paper": "gray"}, False),  # a title on a cover's photograph
    ],
)
def test_a_little_text_does_not_hide_a_scan(solvi, options, is_scan):
    document = read_document(solvi.write("a.pdf", pdf(f"{SCAN}\nEnvelope ID 4711", **options)))
    assert document.source.scanned == (1,) * is_scan


def test_small_raised_digits_in_a_pdf_are_not_joined_to_their_number(solvi):
    raised = ") Tj /F 6 Tf 4 Ts (%s) Tj /F 10 Tf 0 Ts ("
    page = f"106 or 10{raised % 6} or 106, 10{raised % -3} by 2026-10-3, EUR 500{raised % 12}"
    text = read_document(solvi.write("a.pdf", pdf(page)))
    assert " ".join(text.split()) == "106 or 10^6 or 106, 10^-3 by 2026-10-3, EUR 500^12"


def test_a_forms_fields_are_named_in_its_text(solvi):
    field = b"<</Subtype/Widget/FT/Tx/T(Total)/V(900)/Rect[60 60 200 80]/DA(/F 9 Tf)>>"
    form = pdf("Claim").replace(b"/Catalog", b"/Catalog/AcroForm<</Fields[9 0 R]>>")
    form = form.replace(b"/MediaBox", b"/Annots[9 0 R]/MediaBox")
    form = form.replace(b"xref\n0", b"9 0 obj\n%s\nendobj\nxref\n0" % field)
    assert "[Total: 900]" in read_document(solvi.write("a.pdf", form))


def test_a_word_file_reads_as_it_prints(solvi):
    word = docx.Document()
    word.sections[0].header.paragraphs[0].text = "Acme Ltd"
    word.add_paragraph("Scope", "List Number")
    paragraph = word.add_paragraph("Fee of ", "List Number")
    for change, run in ("del", "<w:delText>5</w:delText>"), ("ins", "<w:t>9</w:t>"):
        paragraph._p.append(parse_xml(f"<w:{change} {nsdecls('w')}><w:r>{run}</w:r></w:{change}>"))
    paragraph.add_run("-1").font.superscript = True
    half = "<m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den>"
    paragraph._p.append(parse_xml(f"<m:oMath {nsdecls('m')}><m:f>{half}</m:f></m:oMath>"))
    paragraph.add_run("draft").font.hidden = True
    for cell, text in zip(word.add_table(1, 3).rows[0].cells, ["Tape", "", "3.50"], strict=True):
        cell.text = text
    text = read_document(solvi.write("a.docx", saved(word)))
    assert text == "Acme Ltd\n\n1. Scope\n2. Fee of 9^-1 1/2\nTape\t\t3.50"
    assert text.page_at(0) is None


def test_a_web_page_reads_as_it_is_shown(solvi):
    page = """<title>x</title><style>p {}</style><h1>Bill</h1><div><div>To: A&amp;B</div></div>
    <script>1</script><p hidden>old<p style="display: none">old<p><s>9</s> 10<sup>-2</sup><br>due
    <table><tr><td></td> <td>Tape <td> <td>3.50<tr><td>1<td>2</table>
    <ol start=2 type=i><li>x<li>y</ol><pre>a  b\nc</pre>"""
    expected = (
        "Bill\n\nTo: A&B\n\n~~9~~ 10^-2\ndue\n\n\tTape\t\t3.50\n1\t2\n\nii. x\niii. y\n\na  b\nc"
    )
    assert read_document(solvi.write("a.html", page.encode())) == expected


def test_pictures_come_as_servers_take_them(solvi):
    word = docx.Document()
    word.add_picture(io.BytesIO(picture("PNG")))
    files = {
        "a.pdf": (pdf("Terms", SCAN), [("image/jpeg", 1684, 2)]),
        "a.png": (picture("PNG"), [("image/png", 800, 1)]),
        "a.tif": (picture("TIFF", size=(600, 4000)), [("image/jpeg", 2048, 1)]),
        "a.docx": (saved(word), [("image/png", 800, None)]),
        "a.eml": (mail("Hi", jpg=picture()), [("image/jpeg", 800, None)]),
    }
    for name, (content, expected) in files.items():
        document = read_document(solvi.write(name, content))
        assert [(i.media_type, i.height, i.page) for i in images_of(document)] == expected
    solvi.write(name, b"Subject: other")
    with pytest.raises(Unreadable, match="has changed"):
        images_of(document)


def test_a_parser_that_dies_costs_one_file(solvi):
    path = solvi.write("a.pdf", pdf("Terms"))
    read_document(path)
    isolation.isolated_content.__self__._idle[-1].kill()
    with pytest.raises(Unreadable, match="damaged or too large"):
        read_document(path)
    assert read_document(path) == "Terms\n"


def test_sections_know_their_pages_however_a_function_cuts_them(solvi):
    solvi.write(
        "rules.py",
        """
        import re, textwrap
        from dataclasses import dataclass
        from solvi_cli import Document

        @dataclass
        class Section:
            text: str

        def sections(file: Document):
            return [Section(text) for text in re.split(r"(?=Clause)", file) if text]

        def lines(sections):
            return [line for section in sections for line in textwrap.wrap(section.text, 99)]

        def pages(lines):
            return [[line.page_at(0), line.page_at(line.index("fee"))] for line in lines]
        """,
    )
    facts = "facts: {sections: rules.sections, lines: rules.lines, pages: rules.pages}"
    solvi.write("spec.yaml", facts + "\nquestions: {q: {expr: 'True', returns: pages}}")
    solvi.write("in/a.pdf", pdf(*["Clause: a fee\nClause: the", "", "same fee"] * 70))
    expected = [pair for n in range(1, 210, 3) for pair in ([n, n], [n, n + 2])]
    assert solvi("run", "in").answer["value"] == expected
    assert solvi("replay").code == 0


def test_a_mask_covers_the_text_and_keeps_its_pages(solvi):
    solvi.write("rules.py", "def mask(value): return value.replace('Ann', '[name]')")
    solvi.write(
        "spec.yaml",
        """
        inputs: {file: {type: document, mask: rules.mask}}
        facts: {page: {expr: "file.page_at(file.index('fee'))"}}
        questions: {q: {expr: 'True', returns: page}}
        """,
    )
    solvi.write("in/a.txt", "Ann Ann Ann\ffee\fend")
    assert solvi("run", "in").answer["value"] == 2
    assert b"Ann" not in (solvi.folder / "traces.jsonl").read_bytes()
