"""A report's charts, from the counts of a survey."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from solvi_cli.audit.facets import Facet
from solvi_cli.render.outline import money
from solvi_cli.runtime.outcome import OUTCOMES

_MOST_BARS = 8
_TITLES = {
    "answer": "Answers: {}",
    "reason": "Why a person was needed",
    "check": "Checks that were false",
    "agreement": "Agreement: {}",
    "confidence": "Confidence: {}",
    "rounds": "Accepted in round",
    "cost": "{} per decision",
}


class Mark(NamedTuple):
    label: str
    size: int
    facet: Facet  # what a click filters by
    tone: str = ""


class Chart(NamedTuple):
    title: str
    marks: list[Mark]
    is_histogram: bool = False
    note: str = ""


def outcome_marks(counts: Mapping[Facet, int]) -> list[Mark]:
    facets = (Facet("outcome", "", outcome) for outcome in OUTCOMES)
    return [Mark(facet.bar, counts[facet], facet, facet.bar) for facet in facets if facet in counts]


def charts_of(counts: Mapping[Facet, int]) -> Iterator[Chart]:
    grouped: dict[tuple[str, str], dict[Facet, int]] = defaultdict(dict)
    for facet, count in counts.items():
        grouped[facet.kind, facet.chart][facet] = count
    for kind, pattern in _TITLES.items():
        for (_, name), bars in ((key, bars) for key, bars in grouped.items() if key[0] == kind):
            title = pattern.format(name.capitalize() if kind == "cost" else name)
            if kind in ("answer", "reason", "check"):
                yield _ranking(title, bars)
            else:
                note = "A column runs from its label to the next." * (kind != "rounds")
                yield Chart(title, list(_bins(bars)), is_histogram=True, note=note)


def _ranking(title: str, bars: dict[Facet, int]) -> Chart:
    ranked = sorted(bars, key=lambda facet: -bars[facet])
    marks = [
        Mark("(abstains)" if facet.bar is None else facet.bar, bars[facet], facet, _tone(facet))
        for facet in ranked[:_MOST_BARS]
    ]
    rest = ranked[_MOST_BARS:]
    note = f"{len(rest):,} more, with {sum(map(bars.__getitem__, rest)):,} between them."
    return Chart(title, marks, note=note if rest else "")


def _bins(bars: dict[Facet, int]) -> Iterator[Mark]:
    """The empty bins too, since a gap is part of the picture."""
    first, edges = next(iter(bars)), sorted(facet.bar for facet in bars)
    labels: dict[Any, str]
    if first.kind == "rounds":
        labels = {edge: "never" if edge == math.inf else str(edge) for edge in edges}
    elif first.kind == "cost":
        powers = range(math.floor(math.log10(edges[0])), math.floor(math.log10(edges[-1])) + 1)
        steps = (float(f"{digit}e{power}") for power in powers for digit in "125")
        word = money if first.chart == "cost" else "{:,.0f}".format
        labels = {step: word(step) for step in steps if edges[0] <= step <= edges[-1]}
    else:
        labels = {tenth: f"{tenth / 10:g}" for tenth in range(11)}
    for edge, label in labels.items():
        facet = first._replace(bar=edge)
        yield Mark(label, bars.get(facet, 0), facet, "escalated" * (edge == math.inf))


def _tone(facet: Facet) -> str:
    if facet.kind == "reason" or facet.bar is None:
        return "escalated"
    return "forced" if facet.kind == "check" else ""
