"""A web page's text as a browser shows it: a line for each block, and tabs between cells."""

import re
from base64 import b64decode
from collections.abc import Iterator
from itertools import count
from typing import Any

from solvi_cli.documents.content import Content, flowing, is_exponent
from solvi_cli.documents.image import embedded
from solvi_cli.documents.word_numbering import spelled
from solvi_cli.errors import import_extra

_CHARSET = re.compile(rb"""<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?([\w-]+)""", re.I)
_UNSEEN = {"head", "script", "style", "template", "-comment", "iframe"}
_HIDDEN = re.compile(r"display\s*:\s*none", re.I)
_PARAGRAPHS = {"p", "table", "ul", "ol", "dl", "pre", "blockquote", *(f"h{n}" for n in range(1, 7))}
_LINES = {
    *("address", "article", "aside", "caption", "center", "dd", "details", "div", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "legend", "li"),
    *("main", "nav", "option", "section", "summary", "tr"),
}
_LIST_STYLES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
# Private marks for the edges of a line, of a paragraph and of a cell, and for a space that stays.
_LINE, _PARAGRAPH, _CELL, _KEPT_SPACE = "\1", "\2", "\3", "\4"
_GAP = re.compile("[ \1\2\3]+")


def declared_encoding(data: bytes) -> str | None:
    found = _CHARSET.search(data, 0, 4096)
    name = found[1].decode().lower() if found else None
    # As browsers take these labels.
    return {"iso-8859-1": "cp1252", "us-ascii": "cp1252", "utf-16": "utf-8"}.get(name or "", name)


def read(html: str, with_images: bool) -> Content:
    """Nothing is fetched, so a page's images are those written into it as `data:` URLs."""
    page = import_extra("selectolax.lexbor", extra="documents").LexborHTMLParser(html)
    text = _GAP.sub(_gap, "".join(_pieces(page.root))).replace(_KEPT_SPACE, " ").strip()
    sources = [image.attributes.get("src") or "" for image in page.css("img")]
    inline = (b64decode(src.partition(",")[2]) for src in sources if ";base64," in src[:40])
    return flowing(text, bool(sources), embedded(inline) if with_images else ())


def _pieces(root: Any) -> Iterator[str]:
    waiting: list[Any] = [root]  # nodes to come, and the text that ends those that are open
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            yield node
        elif node.tag == "-text":
            yield re.sub(r"[\0-\x20]+", " ", node.text_content)
        elif node.tag == "pre":
            yield f"{_PARAGRAPH}{node.text().rstrip().replace(' ', _KEPT_SPACE)}{_PARAGRAPH}"
        elif node.tag not in _UNSEEN and not _is_hidden(node):
            before, after = _edges(node)
            yield before
            waiting += [after, *reversed(list(_children(node)))]


def _children(node: Any) -> Iterator[Any]:
    """With the number that a browser puts before each item of an ordered list."""
    if node.tag == "ol":
        start = node.attributes.get("start") or ""
        numbers = count(int(start) if start.isdecimal() else 1)
        style = _LIST_STYLES.get(node.attributes.get("type"), "decimal")
    for child in node.iter(include_text=True):
        if node.tag == "ol" and child.tag == "li" and not _is_hidden(child):
            yield f"{_LINE}{spelled(next(numbers), style)}. "
            yield from child.iter(include_text=True)
        else:
            yield child


def _is_hidden(node: Any) -> bool:
    attributes = node.attributes
    return "hidden" in attributes or bool(_HIDDEN.search(attributes.get("style") or ""))


def _edges(node: Any) -> tuple[str, str]:
    """What stands before and after an element's text."""
    match node.tag:
        case "br":
            return "\n", ""
        case "td" | "th":
            return _CELL, ""
        case "sup" if is_exponent(node.text()):
            return "^", ""
        case "del" | "s" | "strike":
            return "~~", "~~"
        case "input" if node.attributes.get("type") in ("checkbox", "radio"):
            return "[x] " if "checked" in node.attributes else "[ ] ", ""
        case "input" if node.attributes.get("type") not in ("hidden", "password"):
            return f" {node.attributes.get('value') or ''} ", ""
    edge = _PARAGRAPH if node.tag in _PARAGRAPHS else _LINE if node.tag in _LINES else ""
    return edge, edge


def _gap(found: re.Match[str]) -> str:
    """Edges that meet make one gap. An empty cell keeps its tab, so that columns line up."""
    gap = found[0]
    if _LINE not in gap and _PARAGRAPH not in gap:
        return "\t" * gap.count(_CELL) or " "
    return ("\n\n" if _PARAGRAPH in gap else "\n") + "\t" * (gap.count(_CELL) - 1)
