"""`attach:`, which shows a model the pictures of documents, and whatever text the prompt lacks."""

import sys
import threading
from collections.abc import Container, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from solvi_cli.allowlist import current_allowlist
from solvi_cli.binding.linker import Linker
from solvi_cli.documents.content import PICTURE_NOTE, Image, Unreadable
from solvi_cli.documents.files import images_of, read_document
from solvi_cli.engine.parts import Facts, brief
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Outage, Place, Undecided
from solvi_cli.features.recorded_calls import TapeKey, observe, read_back, with_relative_paths
from solvi_cli.models.request import Message
from solvi_cli.trace.attachments import digest_of
from solvi_cli.values.codec import encode
from solvi_cli.values.document import Document, SourceFile

MAX_IMAGES = 100  # in one request
_FILE, _PICTURES = TapeKey("attached file"), TapeKey("attached pictures")


class ImageNote(TypedDict):
    """What a record says of an image. Its data is in the trace's store, under `digest`."""

    url: str  # that stands for it in the messages
    file: str
    page: int | None
    media_type: str
    width: int
    height: int
    digest: str


class Attached(NamedTuple):
    parts: list[dict[str, Any]]  # of a message
    images: dict[str, Image]
    notes: list[ImageNote]

    def added_to(self, messages: list[Message]) -> list[Message]:
        """After the words of the user's last turn. With no image, a turn stays plain text."""
        users = [index for index, turn in enumerate(messages) if turn["role"] == "user"]
        at = users[-1] if users else len(messages)
        own = messages[at]["content"] if users else []
        content: Any = [*([_text(own)] if isinstance(own, str) else own), *self.parts]
        if not self.images and (isinstance(own, str) or not own):
            content = "\n\n".join(part["text"] for part in content)
        turn = (messages[at] if users else {"role": "user"}) | {"content": content}
        return [*messages[:at], turn, *messages[at + 1 :]]


class Attachments:
    def __init__(
        self,
        attach: list[str] | dict[str, str | None],
        in_prompt: Container[str],
        linker: Linker,
        at: Place,
    ) -> None:
        """The text of a document that is `in_prompt` is not sent a second time."""
        self._pages = attach if isinstance(attach, dict) else dict.fromkeys(attach)
        self._part, self._in_prompt = str(at[1]), in_prompt
        self._spec_folder = self.rows_folder = linker.folder
        self.reads = [*self._pages, *filter(None, self._pages.values())]
        for fact, pages in self._pages.items():
            linker.read(fact, at, Document)
            linker.show_pictures(fact, at)
            if pages:
                linker.read(pages, at)

    def of(self, facts: Facts, tape: Tape) -> Attached:
        """Raises Undecided, or Outage if a document's file has gone or changed."""
        attached = Attached([], {}, [])
        for fact, pages_fact in self._pages.items():
            for given in value if isinstance(value := facts[fact], list | tuple) else [value]:
                document = self._document(given, fact, tape)
                pages = _page_numbers(facts[pages_fact], document) if pages_fact else None
                if document is not given or fact not in self._in_prompt:
                    attached.parts.extend(_words(document, pages))
                self._add_images(document, pages, tape, attached)
        _refuse_too_many(len(attached.notes))
        for note in attached.notes:
            if data := attached.images[note["url"]].data:
                tape.attach(note["digest"], data)
        return attached

    def _document(self, given: Any, fact: str, tape: Tape) -> Document:
        if isinstance(given, Document):
            if given.source is None:
                raise Undecided(
                    f"'{fact}' is a piece of a document; attach the whole, or some of its pages "
                    "with `attach: {DOCUMENT: PAGES}`"
                )
            return given
        if not isinstance(given, str | Path) or {"\n", "\0"} & set(str(given)):
            raise Undecided(f"'{fact}' must be a document or its path, but it is {brief(given)}")
        path = self.rows_folder / given
        key = _FILE.of(with_relative_paths(encode(path), (self._spec_folder, self.rows_folder)))
        entry = tape.from_file(self._part, key, partial(observe, partial(_opened, path, fact)))
        document: Document = read_back(entry, lambda _: None)
        return document

    def _add_images(
        self, document: Document, pages: list[int] | None, tape: Tape, attached: Attached
    ) -> None:
        source = document.source
        assert source
        if pages is None:  # before any page is drawn
            _refuse_too_many(len(source.scanned))
        # Shared by the whole row, whose items may each attach another page of one file.
        pictures = tape.outermost.unrecorded_work.setdefault(source.sha256, _Pictures())
        key, describing = _PICTURES.of(source.sha256, pages), partial(pictures.notes, document)
        entry = tape.from_file(self._part, key, partial(observe, partial(describing, pages)))
        notes: list[ImageNote] = read_back(entry, lambda _: None)
        for note in notes:
            url = note["url"]
            if note["page"] and len(document.page_starts) > 1:
                attached.parts.append(_text(f"Page {note['page']}:"))
            attached.parts.append({"type": "image_url", "image_url": {"url": url}})
            data = pictures.by_url[url].data if url in pictures.by_url else b""  # none in a replay
            attached.images[url] = Image(note["media_type"], data, note["width"], note["height"])
        attached.notes.extend(notes)


class _Pictures:
    """One file's, read when they are first needed."""

    def __init__(self) -> None:
        self.by_url: dict[str, Image] = {}
        self._is_read, self._lock = False, threading.Lock()

    def notes(self, document: Document, pages: list[int] | None) -> list[ImageNote]:
        source = document.source
        assert source
        with self._lock:
            if not self._is_read:
                try:
                    images = enumerate(images_of(document))
                except Unreadable as error:
                    raise (Undecided if _is_unchanged(source) else Outage)(str(error)) from None
                # Not by an image's own digest, since another library may draw a page otherwise.
                self.by_url = {f"attachment:{source.sha256}/{at}": image for at, image in images}
                self._is_read = True
        name = Path(source.path).name
        notes = [
            ImageNote(
                url=url,
                file=name,
                page=image.page,
                media_type=image.media_type,
                width=image.width,
                height=image.height,
                digest=digest_of(image.data),
            )
            for url, image in self.by_url.items()
            if pages is None or (image.page or 1) in pages
        ]
        unseen = set(source.scanned).intersection(source.scanned if pages is None else pages)
        if unseen - {note["page"] or 1 for note in notes}:
            raise Undecided(f"{name} holds something that is neither text nor an image to send")
        return notes


def _is_unchanged(source: SourceFile) -> bool:
    """If so, its pictures are damaged, and trying again later would not help."""
    try:
        return digest_of(Path(source.path).read_bytes()) == source.sha256
    except OSError:
        return False


def _refuse_too_many(images: int) -> None:
    if images > MAX_IMAGES:
        raise Undecided(
            f"{images:,} images are attached, and a request may have {MAX_IMAGES}; "
            "send some pages at a time, with `attach: {DOCUMENT: PAGES}`"
        )


def _opened(path: Path, fact: str) -> Document:
    if allowlist := current_allowlist.get():
        allowlist(path, fact)
    sys.audit("solvi_cli.read", path)
    try:
        return read_document(path)
    except Unreadable as error:
        raise Undecided(str(error)) from None


def _page_numbers(value: Any, document: Document) -> list[int]:
    numbers = list(value) if isinstance(value, list | tuple | range) else [value]
    count = len(document.page_starts) or 1
    for number in numbers:
        if type(number) is not int or not 1 <= number <= count:
            raise Undecided(f"{brief(number)} is not a page's number, from 1 to {count:,}")
    return sorted(set(numbers))


def _words(document: Document, pages: list[int] | None) -> Iterator[dict[str, Any]]:
    texts = document.pages
    text = str(document) if pages is None else "".join(texts[number - 1] for number in pages)
    if text.replace(PICTURE_NOTE, "").strip():
        yield _text(text)


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}
