"""An item's quotes, as the outer decision shows them."""

import re
import unicodedata
from typing import Any

from solvi_cli.documents.pieces import each_text
from solvi_cli.values.document import Document


def with_quoted_pages(value: Any, evidence: list[Any]) -> Any:
    """Each quote in `value` as a text that knows its page, which then outlasts any merging."""
    pages: dict[str, set[int | None]] = {}
    for quote in evidence:
        pages.setdefault(_letters(quote["quote"]), set()).add(quote.get("page"))

    def paged(text: str) -> str:
        page, *others = pages.get(_letters(text), [None])
        return text if page is None or others else Document(text, [(0, page)])

    return each_text(value, paged)


def _letters(text: str) -> str:
    """A model's copy differs from the document's in spaces, hyphens and ligatures."""
    return re.sub(r"\W", "", unicodedata.normalize("NFKC", text))
