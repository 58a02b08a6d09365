"""Giving back their pages to pieces that were cut from a document as plain text.

A `Document` keeps its pages through slices and `split`, but `re`, `textwrap`, `join` and
libraries' splitters return a plain `str`. Such a piece is found again in the document.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import Any

from solvi_cli.values.document import Document
from solvi_cli.values.objects import fields_of, rebuild


def with_pages(value: Any, sources: Iterable[Any]) -> Any:
    """`value`, with pages for each text in it that stands in a document among `sources`."""
    pages = [page for source in sources for page in _pages_in(source)]
    return each_text(value, _Finder(pages).find) if pages else value


def _pages_in(value: Any) -> Iterator[Document]:
    if isinstance(value, Document):
        yield from (page for page in value.pages if isinstance(page, Document))
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _pages_in(item)
    elif not isinstance(value, str | int | float) and (fields := fields_of(value)):
        yield from _pages_in(fields)


def each_text(value: Any, change: Callable[[str], str]) -> Any:
    kind = type(value)
    if kind is str:
        return change(value)
    if kind is list or kind is tuple:
        return kind(each_text(item, change) for item in value)
    if kind is dict:
        return {key: each_text(item, change) for key, item in value.items()}
    if not (fields := fields_of(value)):
        return value
    changed = each_text(fields, change)
    return rebuild(kind, changed) if any(_pages_in(changed)) else value


class _Finder:
    """Spaces and line ends are left out of the search, since splitters change them."""

    def __init__(self, pages: list[Document]) -> None:
        self._pages = pages
        self._start = self._end = 0  # of the last piece

    @cached_property
    def _unspaced(self) -> tuple[str, list[int]]:
        """The pages' text, and where in it each page starts."""
        texts = ["".join(page.split()) for page in self._pages]
        return "".join(texts), list(accumulate(map(len, texts), initial=0))

    def find(self, piece: str) -> str:
        words = piece.split()
        if not words or (len(words) == 1 and len(words[0]) < 20):  # a word or a label is no piece
            return piece
        wanted, (text, page_starts) = "".join(words), self._unspaced
        # Pieces mostly come in order, which tells repeated ones apart; some overlap.
        places = (text.find(wanted, at) for at in (self._end, self._start + 1, 0))
        if (start := next((place for place in places if place >= 0), None)) is None:
            return piece
        self._start, self._end = start, start + len(wanted)
        first, last = (bisect_right(page_starts, at) - 1 for at in (start, self._end - 1))
        offsets = [found.start() for found in re.finditer(r"\S", piece)] if last > first else []
        starts = [(0, self._pages[first].page_at(0))]
        for index in range(first + 1, last + 1):
            starts.append((offsets[page_starts[index] - start], self._pages[index].page_at(0)))
        return Document(piece, starts)
