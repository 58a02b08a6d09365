"""Small raised digits in a PDF. PDFium joins them to their number, so that 10⁶ reads as 106."""

import math
import re
from collections import defaultdict, deque
from typing import Any

from solvi_cli.errors import import_extra

raw = import_extra("pypdfium2", extra="documents").raw

_DIGITS = re.compile(r"\d(?:[-−]?\d)+")
_SMALL = 0.85  # of the size of the number's first digit


def with_exponents(text: str, characters: Any) -> str:
    """`text` has a ^ put before them. It is that of the text page `characters`, or most of it."""
    whole = characters.get_text_range(errors="replace")
    marked = defaultdict[str, deque[str]](deque)
    position = offset = 0
    for found in _DIGITS.finditer(whole):
        # PDFium counts in UTF-16.
        offset += len(whole[position : found.start()].encode("utf-16-le")) // 2
        position = found.start()
        marked[found[0]].append(_marked(found[0], offset, characters))
    return _DIGITS.sub(lambda found: (marked[found[0]] or deque([found[0]])).popleft(), text)


def _marked(digits: str, offset: int, characters: Any) -> str:
    small = _SMALL * _size(characters, offset)
    end = len(digits)
    while end > 1 and 0 < _size(characters, offset + end - 1) < small:
        end -= 1
    return f"{digits[:end]}^{digits[end:]}" if digits[end:] else digits


def _size(characters: Any, offset: int) -> float:
    index, matrix = raw.FPDFText_GetCharIndexFromTextIndex(characters, offset), raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(characters, index, matrix)
    return float(raw.FPDFText_GetFontSize(characters, index) * math.hypot(matrix.c, matrix.d))
