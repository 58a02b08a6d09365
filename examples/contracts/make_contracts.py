"""Write three made-up contracts as PDFs: `python make_contracts.py FOLDER`."""

import ctypes
import sys
import textwrap
from itertools import cycle
from pathlib import Path

import pypdfium2 as pdfium

LINES_ON_A_PAGE = 46
ROUTINE = [
    ("Records", "The Supplier keeps full records of the Services at site {n}, and opens them to "
     "the Customer's auditors during working hours. Records are kept for 6 years."),
    ("Service levels", "The Supplier answers each incident at site {n} within 4 hours, and reports "
     "every month on the incidents that were raised, resolved and left open."),
    ("Equipment", "Equipment at site {n} stays the property of the party that bought it. Each "
     "party insures its own equipment and keeps it in good repair."),
]  # fmt: skip
PAYMENT = (
    "Payment",
    "Invoices are sent monthly in arrears. The Customer pays each invoice within {} days of "
    "receiving it. Late sums bear interest at 4 percent a year.",
)
NOTICE = (
    "Termination",
    "This Agreement runs for 3 years. Either party may end it by giving {} days of written notice. "
    "Accrued rights are not affected.",
)
LIABILITY = (
    "Liability",
    "Nothing here limits liability for fraud. The total liability of the Supplier is capped at "
    "EUR {}. Neither party is liable for lost profit.",
)
# Each contract's pages, and on some of them a clause with its figure.
CONTRACTS = {
    "cleaning.pdf": (3, {1: (PAYMENT, "30"), 2: (NOTICE, "60"), 3: (LIABILITY, "50,000")}),
    "hosting.pdf": (200, {14: (PAYMENT, "45"), 87: (LIABILITY, "750,000"), 173: (NOTICE, "90")}),
    # Its two notice periods contradict each other.
    "transport.pdf": (
        12,
        {2: (PAYMENT, "14"), 5: (NOTICE, "30"), 8: (LIABILITY, "120,000"), 12: (NOTICE, "120")},
    ),
}


def lines_of(pages, terms):
    lines, routine = (
        ["SERVICES AGREEMENT", "between the Supplier and the Customer", ""],
        cycle(ROUTINE),
    )
    due = dict(terms)
    number = 0
    while len(lines) <= pages * LINES_ON_A_PAGE - 10:
        number, page = number + 1, len(lines) // LINES_ON_A_PAGE
        (heading, text), figure = due.pop(page + 1, None) or (next(routine), "")
        lines += [
            f"Clause {number}. {heading}",
            *textwrap.wrap(text.format(figure, n=number), 88),
            "",
        ]
    return lines


def write_pdf(path, lines):
    pdf = pdfium.PdfDocument.new()
    for start in range(0, len(lines), LINES_ON_A_PAGE):
        page = pdf.new_page(595, 842)
        for row, line in enumerate(lines[start : start + LINES_ON_A_PAGE]):
            if line:
                text = pdfium.raw.FPDFPageObj_NewTextObj(pdf, b"Helvetica", 11)
                codes = (ctypes.c_ushort * (len(line) + 1))(*map(ord, line))
                pdfium.raw.FPDFText_SetText(text, codes)
                pdfium.raw.FPDFPageObj_Transform(text, 1, 0, 0, 1, 64, 770 - 15 * row)
                pdfium.raw.FPDFPage_InsertObject(page, text)
        page.gen_content()
    pdf.save(path)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name, contract in CONTRACTS.items():
        write_pdf(folder / name, lines_of(*contract))
