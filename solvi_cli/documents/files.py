"""A file as a `Document`, and its pictures."""

import os
import stat
from hashlib import sha256
from pathlib import Path

from solvi_cli.documents.content import PICTURE_NOTE, Content, Image, Unreadable
from solvi_cli.documents.formats import content_of, format_of
from solvi_cli.documents.isolation import isolated_content
from solvi_cli.values.document import Document, SourceFile

MAX_BYTES = 256 << 20


def read_document(path: Path, encoding: str | None = None) -> Document:
    """Raises Unreadable. A scan is no error here: see `refuse_scans`."""
    content, digest = _read(path, encoding, with_images=False)
    if not any(map(str.strip, content.pages)):
        raise Unreadable(f"{path.name} has no text")
    source = SourceFile(os.path.abspath(path), digest, content.scanned)
    if content.has_pages:
        return Document.of_pages(content.pages, source)
    return Document(content.pages[0], source=source)


def refuse_scans(document: Document, some_are_fine: bool) -> None:
    """Raises Unreadable if the text lacks what scanned pages say."""
    if document.source is None or not (scanned := document.source.scanned):
        return
    name = Path(document.source.path).name
    pages = enumerate(document.pages, 1)
    read = [page for number, page in pages if number not in scanned or not document.page_starts]
    if not "".join(read).replace(PICTURE_NOTE, "").strip():
        raise Unreadable(
            f"{name} is a scan or a picture, with no text to read; "
            "run OCR on it, or `attach:` it for a model to look at"
        )
    if not some_are_fine:
        listed = ", ".join(map(str, scanned[:10])) + ", ..." * (len(scanned) > 10)
        what = f"scanned pages ({listed})" if document.page_starts else "an attachment"
        raise Unreadable(
            f"{name} has {what} with no text to read; run OCR on it, `attach:` it for a model "
            "to look at, or give the input `skip_scans: true`"
        )


def images_of(document: Document) -> tuple[Image, ...]:
    """An image file, a PDF's scanned or illustrated pages, or the pictures inside another file.

    They are read from the file now. Raises Unreadable if it has gone or changed.
    """
    if document.source is None:
        return ()
    path = Path(document.source.path)
    content, digest = _read(path, "latin-1", with_images=True)  # any encoding: no text is wanted
    if digest != document.source.sha256:
        raise Unreadable(f"{path.name} has changed since its text was read")
    return content.images


def _read(path: Path, encoding: str | None, with_images: bool) -> tuple[Content, str]:
    try:
        data = _bytes_of(path)
        kind = format_of(path.name, data)
        read = content_of if kind == "text" else isolated_content
        return read(kind, data, encoding, with_images), sha256(data).hexdigest()
    except Unreadable as error:
        raise Unreadable(f"{path.name} {error}") from None


def _bytes_of(path: Path) -> bytes:
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            raise Unreadable("is not a file")
        if found.st_size > MAX_BYTES:
            raise Unreadable(f"is too large: a document may be {MAX_BYTES >> 20} MiB at most")
        return path.read_bytes()
    except OSError as error:
        raise Unreadable(f"cannot be opened in {path.parent}: {error.strerror}") from None
