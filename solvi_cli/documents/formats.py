"""Which format a file is in, and that format's reader."""

import json
import re
from importlib import import_module
from pathlib import PurePath
from typing import Literal

from solvi_cli.documents.content import MAX_CHARACTERS, Content, Unreadable
from solvi_cli.values.document import PAGE_BREAK

# Each but `text` is a module here, with a function `read`.
Format = Literal["pdf", "word", "html", "mail", "image", "text"]

_IMAGE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0{4}", re.S)
_HTML = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html)\b", re.I)
_MAIL = re.compile(rb"(From \S+ .*\n)?(Received|Return-Path|Delivered-To|MIME-Version):", re.I)
_ENCRYPTED_OFFICE = "EncryptedPackage".encode("utf-16-le")
_BY_ENDING: dict[str, Format] = {
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".eml", ".mht", ".mhtml"), "mail"),
}
UNSUPPORTED = "is not a PDF, DOCX, HTML, e-mail, text or image file; save it as one of those"


def format_of(name: str, data: bytes) -> Format:
    """By its first bytes, since names are often wrong; else by its name. Raises Unreadable."""
    ending = PurePath(name).suffix.lower()
    if not data:
        raise Unreadable("is empty")
    if data.startswith(b"%PDF-") or (ending == ".pdf" and b"%PDF-" in data[:1024]):
        return "pdf"
    if data.startswith(b"PK\3\4"):
        return "word"
    if _IMAGE.match(data):
        return "image"
    if data.startswith(b"\xd0\xcf\x11\xe0") and _ENCRYPTED_OFFICE in data:
        raise Unreadable("is encrypted; save a copy without a password")
    if ending in (".pdf", ".docx"):  # such as the error page of a download
        raise Unreadable(f"is damaged, or is no {ending} file")
    if data.startswith((b"\xd0\xcf\x11\xe0", b"{\\rtf")):  # .doc, .msg and .rtf
        raise Unreadable(UNSUPPORTED)
    if ending in _BY_ENDING:
        return _BY_ENDING[ending]
    return "html" if _HTML.match(data) else "mail" if _MAIL.match(data) else "text"


def content_of(kind: Format, data: bytes, encoding: str | None, with_images: bool) -> Content:
    """`encoding` is for text that names none."""
    if kind == "text":
        pages = _decoded(data, encoding).removesuffix(PAGE_BREAK).split(PAGE_BREAK)
        content = Content(pages, has_pages=len(pages) > 1)
    elif kind == "html":
        from solvi_cli.documents import html

        text = _decoded(data, html.declared_encoding(data) or encoding)
        content = html.read(text, with_images)
    else:
        content = import_module(f"solvi_cli.documents.{kind}").read(data, with_images)
    if sum(map(len, content.pages)) > MAX_CHARACTERS:
        raise Unreadable(f"is too large: its text may be {MAX_CHARACTERS >> 20} MiB at most")
    return content


def _decoded(data: bytes, encoding: str | None) -> str:
    marked = json.detect_encoding(data)  # by its byte-order mark
    try:
        text = data.decode(encoding if encoding and marked == "utf-8" else marked)
    except UnicodeError:
        text = None
    except LookupError:
        raise Unreadable(f"cannot be read in the unknown encoding '{encoding}'") from None
    if (data[:4096].decode("latin-1") if text is None else text[:4096]).count("\0") > 2:
        raise Unreadable(UNSUPPORTED)
    if text is None:
        raise Unreadable("is not UTF-8; save it so, or name the encoding (--encoding cp1252)")
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
