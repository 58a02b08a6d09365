"""Image files, and pictures in the formats and sizes that chat servers take."""

import io
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from solvi_cli.documents.content import MAX_SIDE, PICTURE_NOTE, Content, Image
from solvi_cli.errors import import_extra

_ORIENTATION = 0x112  # the EXIF tag by which a camera says that it was turned


def read(data: bytes, with_images: bool) -> Content:
    """A TIFF from a scanner or a fax has a page in each frame."""
    picture = _open(data)
    numbers = range(1, (picture.n_frames if picture.format == "TIFF" else 1) + 1)
    images = []
    for number in numbers if with_images else ():
        picture.seek(number - 1)
        images.append(as_image(picture, number, data))
    return Content([PICTURE_NOTE] * len(numbers), True, tuple(numbers), tuple(images))


def embedded(files: Iterable[bytes]) -> tuple[Image, ...]:
    """The pictures inside a document, without drawings such as WMF and SVG."""
    images = []
    for data in files:
        with suppress(OSError):
            images.append(as_image(_open(data), None, data))
    return tuple(images)


def as_image(picture: Any, page: int | None, data: bytes | None = None) -> Image:
    """`data`, the picture's file, is kept if it will do as it is."""
    is_upright = picture.getexif().get(_ORIENTATION, 1) == 1
    if data and picture.format in ("PNG", "JPEG") and is_upright and max(picture.size) <= MAX_SIDE:
        return Image(f"image/{picture.format.lower()}", data, picture.width, picture.height, page)
    picture = _pillow("ImageOps").exif_transpose(picture).convert("RGBA")
    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    paper = _pillow("Image").new("RGB", picture.size, "white")
    paper.paste(picture, mask=picture)
    paper.save(file := io.BytesIO(), "JPEG", quality=85)
    return Image("image/jpeg", file.getvalue(), paper.width, paper.height, page)


def _open(data: bytes) -> Any:
    formats = ("PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP")
    return _pillow("Image").open(io.BytesIO(data), formats=formats)


def _pillow(module: str) -> Any:
    return import_extra(f"PIL.{module}", extra="documents")
