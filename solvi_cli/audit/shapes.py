"""Decisions that differ only in their values, so that a report can lay out one for them all.

A *shape* is a decision with a *blank* in place of each value and sentence. It is laid out like any
other decision. Each row then needs only the texts for the blanks, and the page fills them in.
"""

import re
from collections.abc import Hashable
from itertools import count
from typing import Any, NamedTuple

from solvi_cli.audit.entries import entries_in
from solvi_cli.audit.rows import leading_field
from solvi_cli.features.blocks import table_of, value_text
from solvi_cli.trace.records import Decision, Header
from solvi_cli.values.codec import tag_of
from solvi_cli.values.display import shown
from solvi_cli.values.jsontext import Json, canonical, dumps

# A blank is one character, so no cut can split it: the nth of Unicode's private plane 15.
_FIRST_BLANK = 0xF0000
_LIKE_A_BLANK = re.compile(r"\\udb[89ab][0-9a-f]")  # as `canonical` escapes it
_MOST_SHAPES = 2000
# A decision with no other keys asked no model, ran no loop and raised nothing.
_PLAIN = frozenset({"hash", "run", "salt", "time", "files", "id", "input"})
_PLAIN |= {"facts", "reasons", "missing", "answers"}
_CONTAINERS = frozenset({list, dict})
_AS_IN_JSON = frozenset({str, bool})  # a browser would round numbers
_PLAIN_ANSWER = frozenset({"answer", "status", "why", "value"})


class Shape(NamedTuple):
    header: Header
    decision: Decision
    leading_field: str | None  # of the first input that had this shape


class Verdict(NamedTuple):
    """What the decisions with one `verdict_key` have in common."""

    shape: int
    texts: list[str]  # of its answers and reasons

    def row(self, decision: Decision) -> bytes | None:
        """A JSON list of the shape and a text for each blank. None if a fact is a table."""
        facts = decision["facts"].values()
        for fact in facts:
            if type(fact) in _CONTAINERS and table_of(shown(fact)):
                return None
        values = decision["id"], *decision["input"].values(), *facts
        own = [value if type(value) in _AS_IN_JSON else _text(value) for value in values]
        return dumps([self.shape, decision["hash"], decision.get("time", ""), *own, *self.texts])


def verdict_key(decision: Decision) -> Hashable | None:
    """The same for plain decisions that differ only in the values of their inputs and facts."""
    if not _PLAIN.issuperset(decision):
        return None
    said = dumps([decision["answers"], decision.get("reasons"), decision.get("missing")])
    return decision["run"], *decision["input"], said, *decision["facts"]


class Shapes:
    def __init__(self) -> None:
        self.found: list[Shape] = []
        self._numbers: dict[bytes, int | None] = {}

    def verdict_of(self, header: Header, decision: Decision) -> Verdict | None:
        """Of one with a `verdict_key`. None if its layout depends on its values."""
        if not _has_fixed_layout(header, decision):
            return None
        blanked, texts = _blanked(decision)
        key = dumps(blanked)
        if key not in self._numbers and len(self._numbers) < _MOST_SHAPES:
            self._numbers[key] = self._add(header, decision, blanked)
        number = self._numbers.get(key)
        return None if number is None else Verdict(number, texts)

    def _add(self, header: Header, decision: Decision, blanked: Decision) -> int | None:
        if _LIKE_A_BLANK.search(canonical([header, decision])):
            return None
        self.found.append(Shape(header, blanked, leading_field(decision)))
        return len(self.found) - 1


def _has_fixed_layout(header: Header, decision: Decision) -> bool:
    answers: Any = decision["answers"].values()
    return (
        all(_PLAIN_ANSWER.issuperset(answer) for answer in answers)
        and not any(table_of(shown(answer["value"])) for answer in answers if "value" in answer)
        and not any(entries_in(header, decision))
        and not (tag_of(decision["input"]) or tag_of(decision["facts"]))
    )


def _blanked(decision: Decision) -> tuple[Decision, list[str]]:
    """The blanks are numbered in the order in which `Verdict.row` gives their texts."""
    blanks, texts = map(chr, count(_FIRST_BLANK)), list[str]()

    def blank_for(value: Json) -> str:
        texts.append(_text(value))
        return next(blanks)

    blanked: Any = {key: next(blanks) for key in ("hash", "time", "id")}
    if "time" not in decision:
        del blanked["time"]
    for key in "input", "facts":
        blanked[key] = {name: next(blanks) for name in decision[key]}
    blanked["answers"] = {
        name: {key: blank_for(v) if key in ("why", "value") else v for key, v in answer.items()}
        for name, answer in decision["answers"].items()
    }
    reasons, missing = decision.get("reasons", {}), decision.get("missing", {})
    blanked["reasons"] = {check: list(map(blank_for, own)) for check, own in reasons.items()}
    blanked["missing"] = {name: blank_for(why) for name, why in missing.items()}
    return blanked | {"run": decision["run"]}, texts


def _text(value: Json) -> str:
    return str(value) if type(value) is int else value_text(shown(value))
