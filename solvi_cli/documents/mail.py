"""An e-mail: its main headers, its body, and the text of its attachments."""

from collections.abc import Iterator
from email import message_from_bytes, policy
from typing import Any

from solvi_cli.documents import html
from solvi_cli.documents.content import Content, Unreadable
from solvi_cli.documents.formats import content_of, format_of
from solvi_cli.errors import SolviError

_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_PICTURE = "[a picture]"
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")


def read(data: bytes, with_images: bool) -> Content:
    message = message_from_bytes(data, policy=policy.default)
    if message.get_content_type() in _ENCRYPTED:
        raise Unreadable("is encrypted, or sealed with its signature; save it as plain e-mail")
    parts = list(_message(message, with_images))
    text = "\n\n".join(page.strip() for part in parts for page in part.pages if page.strip())
    # Pictures beside a body are mostly logos. With no body, they are the message.
    only_pictures = {
        p.endswith(_PICTURE) for part in parts[1:] for p in part.pages if p.strip()
    } == {True}
    return Content(
        [text.replace("\r\n", "\n").encode(errors="replace").decode()],
        scanned=(1,) if only_pictures or any(part.scanned for part in parts) else (),
        images=tuple(image._replace(page=None) for part in parts for image in part.images),
    )


def _message(message: Any, with_images: bool) -> Iterator[Content]:
    yield Content(["\n".join(f"{name}: {message[name]}" for name in _HEADERS if name in message)])
    yield from _parts(message, with_images)


def _parts(part: Any, with_images: bool) -> Iterator[Content]:
    kind = part.get_content_type()
    if not part.is_multipart():
        is_body = kind.startswith(("text/", "multipart/")) and not part.get_filename()
        yield _body(part, with_images) if is_body else _attachment(part, with_images)
    elif kind == "multipart/alternative":
        # They should say the same, but one may only say that the other is there.
        versions = [list(_parts(version, with_images)) for version in part.get_payload()]
        yield from max(versions, key=_length, default=[])
    else:
        for inner in part.get_payload():
            yield from (_message if kind == "message/rfc822" else _parts)(inner, with_images)


def _length(parts: list[Content]) -> int:
    return sum(len(page.split()) for part in parts for page in part.pages)


def _body(part: Any, with_images: bool) -> Content:
    data = part.get_payload(decode=True) or b""
    declared = part.get_content_charset("utf-8")
    try:
        text = data.decode("utf-8" if declared == "us-ascii" else declared, "replace")
    except LookupError:
        text = data.decode(errors="replace")
    return html.read(text, with_images) if part.get_content_subtype() == "html" else Content([text])


def _attachment(part: Any, with_images: bool) -> Content:
    """A document that cannot be read counts as a scan. Other files are only named."""
    name = part.get_filename() or part.get_content_type()
    data, title = part.get_payload(decode=True) or b"", f"Attachment: {name}"
    try:
        kind = format_of(name, data)
        found = content_of(kind, data, part.get_content_charset(), with_images)
    except SolviError:
        raise
    except Exception:
        is_document = name.lower().endswith((".pdf", ".docx"))
        return Content([f"{title} [not read]"], scanned=(1,) * is_document)
    if kind == "image":
        return Content([f"{title} {_PICTURE}"], images=found.images)
    return found._replace(pages=[title, *found.pages])
