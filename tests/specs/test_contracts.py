"""examples/contracts, on its recorded replies."""

import runpy

import pypdfium2
from project import ROOT
from python_calamine import CalamineWorkbook

EXAMPLE = ROOT / "examples" / "contracts"


def test_a_folder_of_pdfs_becomes_a_workbook_whose_quotes_stand_on_their_pages(solvi):
    maker, folder = runpy.run_path(str(EXAMPLE / "make_contracts.py")), solvi.folder / "in"
    folder.mkdir()
    for name, contract in maker["CONTRACTS"].items():
        maker["write_pdf"](folder / name, maker["lines_of"](*contract))
    assert solvi("run", EXAMPLE / "spec.yaml", "in", "-o", "terms.xlsx").code == 3
    workbook = CalamineWorkbook.from_path(solvi.folder / "terms.xlsx")
    titles, *rows = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    _, hosting, transport = (dict(zip(titles, row, strict=True)) for row in rows)
    pdf = pypdfium2.PdfDocument(folder / "hosting.pdf")
    assert len(pdf) == 200
    terms = {"payment_days": (45, 14), "liability_cap": (750_000, 87), "notice_days": (90, 173)}
    for term, (number, page) in terms.items():
        assert (hosting[f"{term}.number"], hosting[f"{term}.quote.page"]) == (number, page)
        on_page = pdf[page - 1].get_textpage().get_text_bounded()
        assert " ".join(hosting[f"{term}.quote"].split()) in " ".join(on_page.split())
    pdf.close()
    assert "notice_days is 30 on page 5 but 120 on page 12" in transport["read.why"]
    assert len(workbook.get_sheet_by_name("evidence", load_merged_cells=False).to_python()) == 1 + 6
