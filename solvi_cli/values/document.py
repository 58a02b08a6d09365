"""A document's text: a `str` that knows which page each of its characters is on."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Any, NamedTuple, Self, SupportsIndex

PAGE_BREAK = "\f"

# The offset at which a stretch of text begins, and its page. None: text from elsewhere.
PageStart = tuple[int, int | None]


class SourceFile(NamedTuple):
    """The file that a whole document was read from."""

    path: str  # as the row gave it
    sha256: str
    scanned: tuple[int, ...] = ()  # the pages that are pictures, and so not in the text


class Document(str):
    """Slices, `+`, `strip`, `partition`, `splitlines` and `split(separator)` keep their pages."""

    page_starts: tuple[PageStart, ...]
    source: SourceFile | None

    def __new__(
        cls, text: str = "", page_starts: Iterable[PageStart] = (), source: SourceFile | None = None
    ) -> Self:
        document = super().__new__(cls, text)
        document.page_starts, document.source = tuple(page_starts), source
        return document

    @classmethod
    def of_pages(cls, pages: Iterable[str], source: SourceFile | None = None) -> Self:
        """The pages, numbered from 1, with a form feed between them."""
        texts = list(pages)
        starts = accumulate((len(text) + 1 for text in texts[:-1]), initial=0)
        numbered = [(start, number) for number, start in enumerate(starts, 1)]
        return cls(PAGE_BREAK.join(texts), numbered, source)

    def page_at(self, offset: int) -> int | None:
        """The page of the character at `offset`, from 1. None if the format has no pages."""
        index = self._index_at(offset + len(self) if offset < 0 else offset)
        return self.page_starts[index][1] if index >= 0 else None

    @property
    def pages(self) -> list[str]:
        """The text of each page. A document without pages is one."""
        starts = [start for start, _ in self.page_starts] or [0]
        return [self[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]

    def rewritten(self, change: Callable[[str], str]) -> "Document":
        """With `change` applied to each page, so that page numbers outlast it."""
        texts = [change(str(page)) for page in self.pages]
        starts = accumulate(map(len, texts), initial=0)
        numbers = [number for _, number in self.page_starts]
        return Document("".join(texts), zip(starts, numbers, strict=False), self.source)

    def __getitem__(self, key: SupportsIndex | slice) -> str:
        text = super().__getitem__(key)
        if not (isinstance(key, slice) and key.step in (None, 1) and text and self.page_starts):
            return text
        start, end, _ = key.indices(len(self))
        within = self.page_starts[self._index_at(start) : self._index_at(end - 1) + 1]
        return Document(text, [(max(0, at - start), number) for at, number in within])

    def __add__(self, other: str) -> str:
        return _joined(self, other) if isinstance(other, str) else NotImplemented

    def __radd__(self, other: str) -> str:
        return _joined(other, self) if isinstance(other, str) else NotImplemented

    def lstrip(self, chars: str | None = None, /) -> str:
        return self[len(self) - len(super().lstrip(chars)) :]

    def rstrip(self, chars: str | None = None, /) -> str:
        return self[: len(super().rstrip(chars))]

    def strip(self, chars: str | None = None, /) -> str:
        return self.lstrip(chars).rstrip(chars)

    def split(self, sep: str | None = None, maxsplit: SupportsIndex = -1) -> list[str]:
        pieces = super().split(sep, maxsplit)
        # Words are mostly only counted, and there are too many to give each its page.
        return pieces if sep is None else list(self._slices(pieces, len(sep)))

    def splitlines(self, keepends: bool = False) -> list[str]:
        lines = self._slices(super().splitlines(keepends=True), 0)
        return [line[: len(bare)] for line, bare in zip(lines, super().splitlines(keepends))]  # noqa: B905

    def partition(self, sep: str, /) -> tuple[str, str, str]:
        before, found, after = self._slices(super().partition(sep), 0)
        return before, found, after

    def to_tree(self) -> dict[str, Any]:
        tree = {"text": str(self), "pages": list(map(list, self.page_starts))}
        source = self.source
        return {**tree, **source._asdict(), "scanned": list(source.scanned)} if source else tree

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        whole = "path" in tree
        source = SourceFile(tree["path"], tree["sha256"], tuple(tree["scanned"])) if whole else None
        return cls(tree["text"], [(start, number) for start, number in tree["pages"]], source)

    def _index_at(self, offset: int) -> int:
        return bisect_right(self.page_starts, offset, key=lambda start: start[0]) - 1

    def _slices(self, pieces: Iterable[str], gap: int) -> Iterator[str]:
        """`pieces`, which follow one another `gap` characters apart, with their pages."""
        start = 0
        for piece in pieces:
            yield self[start : start + len(piece)]
            start += len(piece) + gap


def _joined(*texts: str) -> str:
    starts: list[PageStart] = []
    offset = 0
    for text in filter(None, texts):
        for at, number in getattr(text, "page_starts", None) or [(0, None)]:
            if not starts or starts[-1][1] != number:
                starts.append((offset + at, number))
        offset += len(text)
    whole = "".join(texts)
    return Document(whole, starts) if any(number for _, number in starts) else whole
