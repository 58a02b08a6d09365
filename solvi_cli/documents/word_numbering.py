"""The numbers that Word puts before paragraphs, such as `12.3` or `(b)`. No file stores them."""

import re
from collections import defaultdict
from typing import Any

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_ROMAN = {"c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


def setting(node: Any, path: str) -> str | None:
    """The `val` of the element at `path`, which is "" if it has none; None if it is absent."""
    found = node.find(_W + path.replace("/", f"/{_W}"))
    return None if found is None else str(found.get(f"{_W}val", ""))


def _by(roots: list[Any], tag: str, key: str) -> dict[str | None, Any]:
    return {node.get(_W + key): node for root in roots for node in root.iter(_W + tag)}


class Numbering:
    """Counts a document's numbered paragraphs, which must be shown to it in order."""

    def __init__(self, numbering: list[Any], styles: list[Any]) -> None:
        self._lists = _by(numbering, "num", "numId")
        self._definitions = _by(numbering, "abstractNum", "abstractNumId")
        self._styles = _by(styles, "style", "styleId")
        self._counts: dict[str | None, dict[int, int]] = defaultdict(dict)  # by definition
        self._begun: set[tuple[Any, int]] = set()

    def next_label(self, paragraph: Any) -> str:
        chosen = self._lists.get(self._inherited(paragraph, "pPr/numPr/numId"))
        definition = None if chosen is None else setting(chosen, "abstractNumId")
        if chosen is None or definition not in self._definitions:
            return ""
        depth = int(self._inherited(paragraph, "pPr/numPr/ilvl") or 0)
        levels = _by([self._definitions[definition], chosen], "lvl", "ilvl")
        if (level := levels.get(str(depth))) is None or setting(level, "numFmt") == "bullet":
            return "- "
        counts = self._counts[definition]
        override = _by([chosen], "lvlOverride", "ilvl").get(str(depth))
        restart = None if override is None else setting(override, "startOverride")
        if restart and (chosen, depth) not in self._begun:
            counts[depth] = int(restart)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else _start(level)
        self._begun.add((chosen, depth))
        for deeper in [at for at in counts if at > depth]:
            del counts[deeper]

        def number(found: re.Match[str]) -> str:
            at = int(found[1]) - 1
            shown = levels.get(str(at), level)
            style = "decimal" if setting(level, "isLgl") is not None else setting(shown, "numFmt")
            return spelled(counts.setdefault(at, _start(shown)), style or "decimal")

        return f"{re.sub('%([1-9])', number, setting(level, 'lvlText') or '')} ".lstrip()

    def _inherited(self, paragraph: Any, path: str) -> str | None:
        """A paragraph's own setting, or else its style's, or that of a style it is based on."""
        found, name = setting(paragraph, path), setting(paragraph, "pPr/pStyle")
        for _ in range(10):
            if found is not None or name not in self._styles:
                break
            found, name = setting(self._styles[name], path), setting(self._styles[name], "basedOn")
        return found


def _start(level: Any) -> int:
    return int(setting(level, "start") or 0)


def spelled(number: int, style: str) -> str:
    if style.endswith("Letter"):
        text = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif style.endswith("Roman"):
        text = ""
        for letters, value in _ROMAN.items():
            text, number = text + letters * (number // value), number % value
    else:
        return "" if style == "none" else f"{number:0{2 if style == 'decimalZero' else 1}}"
    return text.upper() if style.startswith("upper") else text
