"""Cases like the one at hand that people have already decided."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from solvi_cli.audit.rows import input_line, searchable
from solvi_cli.errors import SolviError
from solvi_cli.features.memory.case import Case
from solvi_cli.features.memory.file import parse
from solvi_cli.review.corrections import standing
from solvi_cli.review.inbox import Inbox
from solvi_cli.review.item import ReviewItem
from solvi_cli.review.queue import input_fields
from solvi_cli.values.display import shown

_MOST_SHOWN = 3
_LATEST_CORRECTIONS = 500
_LEAST_OVERLAP = 0.2
_LONGEST_TEXT = 240


class SimilarCase(NamedTuple):
    text: str
    answer: Any
    by: str | None


class SimilarCases:
    """By the words that they share, among the latest corrections and the memory's neighbours."""

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._words: dict[str, dict[str, set[str]]] = {}  # by question and record

    def to(self, item: ReviewItem) -> list[SimilarCase]:
        own = _words_in(input_fields(item.decision))
        scored = [*self._corrected(item, own), *_remembered(item, own)]
        ranked = sorted(scored, key=lambda pair: -pair[0])
        distinct = {
            (case.text, str(case.answer)): case for score, case in ranked if score >= _LEAST_OVERLAP
        }
        return list(distinct.values())[:_MOST_SHOWN]

    def _corrected(self, item: ReviewItem, own: set[str]) -> list[tuple[float, SimilarCase]]:
        index, (this, question) = self._inbox.index, item.key
        known, latest = self._words.get(question, {}), {}
        for record in index.latest_corrected(question, _LATEST_CORRECTIONS):
            if record in known:
                latest[record] = known[record]
            elif found := index.decision(record):
                latest[record] = _words_in(input_fields(found[1]))
        self._words[question] = latest
        overlaps = sorted((_overlap(own, theirs), r) for r, theirs in latest.items() if r != this)
        cases = []
        for overlap, record in overlaps[-2 * _MOST_SHOWN :]:
            history = [made for made in index.corrections(record) if made["question"] == question]
            if (made := standing(history)) and (found := index.decision(record)):
                answer = shown(made.get("value", made["answer"]))
                text = input_line(found[1], _LONGEST_TEXT)
                cases.append((overlap, SimilarCase(text, answer, made["by"])))
        return cases


def _remembered(item: ReviewItem, own: set[str]) -> list[tuple[float, SimilarCase]]:
    answer: Any = item.decision["answers"][item.question.name]
    neighbours = answer.get("memory", {}).get("neighbours")
    folder, found = Path(item.header["read_from"]).resolve().parent, []
    for path in (folder / name for name in item.header.get("memories", ()) if neighbours):
        cases = _cases_in(path, path.stat().st_mtime_ns) if path.is_file() else {}
        for case in (cases[n["id"]] for n in neighbours if n["id"] in cases):
            text = input_line({"input": case.facts}, _LONGEST_TEXT)
            overlap = _overlap(own, _words_in(case.facts))
            found.append((overlap, SimilarCase(text, shown(case.label), case.by)))
    return found


@lru_cache(maxsize=4)
def _cases_in(path: Path, version: int) -> dict[str, Case]:
    try:
        contents = parse(path.read_bytes(), path)
    except (OSError, SolviError):
        return {}
    return {case.id: case for case in contents.cases} if contents else {}


def _words_in(fields: dict[str, Any]) -> set[str]:
    return set(re.findall(r"\w{3,}", searchable(fields)[:4000]))


def _overlap(one: set[str], other: set[str]) -> float:
    shared = len(one & other)
    return shared and shared / (len(one) + len(other) - shared)
