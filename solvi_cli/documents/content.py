"""What a format's reader finds in a file."""

from typing import NamedTuple

MAX_CHARACTERS = 32 << 20
MAX_SIDE = 2048  # pixels; servers scale larger pictures down themselves
PICTURE_NOTE = "[this page is a picture]"  # stands in the text for a scanned page


class Unreadable(ValueError):
    """A file gives no document. The message is the cause, and follows the file's name."""


class Image(NamedTuple):
    """In a format that every chat server takes."""

    media_type: str
    data: bytes
    width: int
    height: int
    page: int | None = None


class Content(NamedTuple):
    pages: list[str]  # a single one where the format has no pages
    has_pages: bool = False
    scanned: tuple[int, ...] = ()  # the pages, from 1, that say something in a picture alone
    images: tuple[Image, ...] = ()  # only if they were asked for


def flowing(text: str, has_pictures: bool, images: tuple[Image, ...]) -> Content:
    """For a format without pages, where pictures with no text beside them are a scan."""
    if has_pictures and not text.strip():
        return Content([PICTURE_NOTE], scanned=(1,), images=images)
    return Content([text], images=images)


def is_exponent(raised: str) -> bool:
    """Such text needs a ^ before it, or 10² would read as 102, and 10⁻³ as 10-3."""
    return raised.lstrip("+-−–")[:1].isdigit()
