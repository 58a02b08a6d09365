"""A PDF's text, page by page, and which of its pages are scans."""

import ctypes
import re
from contextlib import closing
from typing import Any

from solvi_cli.documents.content import MAX_SIDE, PICTURE_NOTE, Content, Unreadable
from solvi_cli.documents.image import as_image
from solvi_cli.documents.pdf_exponents import with_exponents
from solvi_cli.errors import import_extra

pdfium = import_extra("pypdfium2", extra="documents")
raw = pdfium.raw

_MARGIN = 0.09  # of each side, where a scanner or a signing service stamps its own text
_FEW_CHARACTERS = 300
_MANY_SHAPES = 100  # as where letters were turned into outlines
# What a font without a Unicode table gives: control codes and private characters.
_GARBLED = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")


def read(data: bytes, with_images: bool) -> Content:
    try:
        pdf = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable("is encrypted; save a copy without a password") from None
        raise Unreadable("is damaged, and cannot be read as a PDF") from None
    pages, scanned, images = [], [], []
    with closing(pdf):
        if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
            raise Unreadable("is an XFA form, which only Acrobat shows; print it to a new PDF")
        pdf.init_forms()
        for number in range(1, len(pdf) + 1):
            page, fields = _flattened(pdf, number - 1)
            with closing(page):
                text = _text(page)
                is_garbled = len(_GARBLED.findall(text)) > 0.3 * len(text) > 6
                if is_scan := is_garbled or _is_scan(page, text):
                    scanned.append(number)
                    text = f"{'' if is_garbled else text}\n{PICTURE_NOTE}".lstrip()
            lines = [
                _GARBLED.sub(" ", text),
                *(f"[{name}: {value}]" for name, value in fields.items()),
            ]
            pages.append("\n".join(lines) + "\n")
            if with_images:
                with closing(pdf[number - 1]) as page:
                    if is_scan or _picture_share(page) > 0.05:
                        scale = min(2, MAX_SIDE / max(page.get_size()))
                        images.append(as_image(page.render(scale).to_pil(), number))
    return Content(pages, True, tuple(scanned), tuple(images))


def _flattened(pdf: Any, index: int) -> tuple[Any, dict[str, str]]:
    """A page whose text includes what was typed onto it, and its form's fields."""
    page = pdf[index]
    if not raw.FPDFPage_GetAnnotCount(page):
        return page, {}
    with closing(page):
        fields = _form_fields(page) if pdf.formenv else {}
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    return pdf[index], fields


def _form_fields(page: Any) -> dict[str, str]:
    """Each filled field's name and value. The page's text parts the two, and shows no tick."""
    fields = {}
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        widget = raw.FPDFPage_GetAnnot(page, index)
        if value := _string(raw.FPDFAnnot_GetFormFieldValue, page.formenv, widget):
            fields[_string(raw.FPDFAnnot_GetFormFieldName, page.formenv, widget)] = value
        raw.FPDFPage_CloseAnnot(widget)
    return fields


def _string(getter: Any, *arguments: Any) -> str:
    buffer = ctypes.create_string_buffer(size := getter(*arguments, None, 0))
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())


def _text(page: Any, margin: float = 0) -> str:
    left, bottom, right, top = page.get_bbox()
    across, down = margin * (right - left), margin * (top - bottom)
    with closing(page.get_textpage()) as characters:
        text: str = characters.get_text_bounded(
            left + across, bottom + down, right - across, top - down
        )
        text = with_exponents(text, characters)
    # PDFium writes \2 for a hyphen that ends a line.
    return text.replace("\r\n", "\n").replace("\2", "-\n").strip()


def _is_scan(page: Any, text: str) -> bool:
    """Whether the page shows writing or a picture that its text does not stand for."""
    if len(text) > 3 * _FEW_CHARACTERS or len(body := _text(page, _MARGIN)) > _FEW_CHARACTERS:
        return False
    objects = list(page.get_objects())
    kinds = [item.type for item in objects]
    if raw.FPDF_PAGEOBJ_IMAGE not in kinds and kinds.count(raw.FPDF_PAGEOBJ_PATH) < _MANY_SHAPES:
        return False
    for words in (item for item in objects if item.type == raw.FPDF_PAGEOBJ_TEXT):
        if body and raw.FPDFTextObj_GetTextRenderMode(words) == raw.FPDF_TEXTRENDERMODE_INVISIBLE:
            return False  # OCR has laid its text over the scan
        raw.FPDFTextObj_SetTextRenderMode(words, raw.FPDF_TEXTRENDERMODE_INVISIBLE)
    background, ink = _shades(page)
    if not body:
        return ink > 0.0002 or background < 180
    # A watermark or a filled field on a scan; not a title on a photograph, or a short letter.
    return _picture_share(page) > 0.5 and background >= 180 and ink > 0.005


def _shades(page: Any) -> tuple[int, float]:
    """Within the margins: the usual shade (255 is white), and the share that is much darker."""
    width, height = page.get_size()
    crop = (_MARGIN * width, _MARGIN * height) * 2
    counts = page.render(800 / max(width, height), crop=crop).to_pil().convert("L").histogram()
    usual = counts.index(max(counts))
    return usual, sum(counts[: max(0, usual - 40)]) / sum(counts)


def _picture_share(page: Any) -> float:
    """How much of the page pictures cover. One in a group counts as the whole group."""
    boxes = set()
    for item in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        while item.container:
            item = item.container
        boxes.add(item.get_bounds())
    width, height = page.get_size()
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return float(covered / (width * height))
