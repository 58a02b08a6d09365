"""A DOCX file's text as Word prints it, with tracked changes accepted.

python-docx opens the file. Its own `text` leaves out insertions, content controls, text boxes,
footnotes and clause numbers, so the paragraphs are walked here.
"""

import io
import zipfile
from typing import Any

from solvi_cli.documents.content import Content, Unreadable, flowing, is_exponent
from solvi_cli.documents.formats import UNSUPPORTED
from solvi_cli.documents.image import embedded
from solvi_cli.documents.word_numbering import Numbering, setting
from solvi_cli.errors import import_extra

MAX_UNPACKED_BYTES = 512 << 20
# `Fallback` repeats a text box for older readers.
_UNSEEN = {"del", "moveFrom", "Fallback", "pPr", "rPr", "instrText", "sdtPr"}
_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def read(data: bytes, with_images: bool) -> Content:
    docx = import_extra("docx", extra="documents")
    members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    if not any(member.filename.startswith("word/") for member in members):
        raise Unreadable(UNSUPPORTED)
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise Unreadable(f"is too large: it unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB")
    main = docx.package.Package.open(io.BytesIO(data)).main_document_part

    def related(kind: str) -> list[Any]:
        links = (link for link in main.rels.values() if link.reltype.endswith(f"/{kind}"))
        return [link.target_part for link in links if not link.is_external]

    def xml(parts: list[Any]) -> list[Any]:
        return [docx.oxml.parse_xml(part.blob) for part in parts]

    if related("aFChunk"):
        raise Unreadable("holds other files that only Word merges in; open it there, and save it")
    numbering = Numbering(xml(related("numbering")), xml(related("styles")))
    after = related("footnotes") + related("endnotes") + related("footer")
    above, (body,), below = (
        [_text(root, numbering).strip() for root in xml(parts)]
        for parts in (related("header"), [main], after)
    )
    pictures = [part.blob for part in related("image")]
    text = "\n\n".join(filter(None, dict.fromkeys([*above, body, *below])))
    return flowing(text if body else "", bool(pictures), embedded(pictures) if with_images else ())


def _text(node: Any, numbering: Numbering) -> str:
    tag = str(node.tag).rpartition("}")[2]
    if tag == "t":
        return node.text or ""
    if tag in _UNSEEN or tag in _SIGNS:
        return _SIGNS.get(tag, "")
    number = numbering.next_label(node) if tag == "p" else ""
    inner = "".join([_text(child, numbering) for child in node])
    match tag:
        case "p":
            return f"{number}{inner}\n"
        case "tc":
            return " ".join(inner.split()) + "\t"
        case "tr":
            return inner.removesuffix("\t") + "\n"
        case "num":  # of a fraction in an equation
            return f" {inner}/"
        case "sup" if inner:
            return f"^{inner}"
        case "r" if inner.strip() and len(node) > 1:
            return _styled(node, inner)
    return inner


def _styled(run: Any, text: str) -> str:
    """As for HTML: hidden text is left out, and what is struck out or raised is marked."""
    if _is_on(run, "vanish"):
        return ""
    if _is_on(run, "strike") or _is_on(run, "dstrike"):
        return f"~~{text}~~"
    is_raised = setting(run, "rPr/vertAlign") == "superscript"
    return f"^{text}" if is_raised and is_exponent(text) else text


def _is_on(run: Any, name: str) -> bool:
    return setting(run, f"rPr/{name}") not in (None, "0", "false", "off")
