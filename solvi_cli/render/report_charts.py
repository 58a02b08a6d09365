"""The report's charts. The page counts the rows behind each mark anew whenever a filter changes."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import msgspec

from solvi_cli.audit.facets import Facet, Kind
from solvi_cli.features.blocks import Tone
from solvi_cli.render.charts import Mark
from solvi_cli.render.outcomes import OUTCOME_WORDS
from solvi_cli.render.outline import money

_MOST_MARKS = 500
_RANGES = "A column runs from its label to the next."
# Each chart's title and note. {} is its question, vote or unit.
_WORDS: dict[Kind, tuple[str, str]] = {
    "outcome": ("Outcome", ""),
    "answer": ("Answers to “{}”", "Click any bar to see only its decisions."),
    "reason": ("Why a person was needed", "The main cause in each decision."),
    "check": ("Checks that failed", "In any try, even if a later one passed."),
    "review": ("What people said", "Their latest word on each decision."),
    "agreement": ("Agreement on “{}”", "The share of the candidates drawn that said the same."),
    "confidence": ("Confidence in “{}”", "How likely the model thought its answer."),
    "rounds": ("Tries until accepted", "A proposal that fails is asked for again."),
    "cost": ("{} per decision", _RANGES),
}
_TONES: dict[Kind, Tone] = {"reason": "escalated", "check": "forced"}


class Chart(msgspec.Struct):
    key: str  # of its filter, in the page's address
    shape: Literal["stack", "ranking", "histogram"]
    title: str
    note: str
    marks: list[Mark]


def charts_of(counts: Mapping[Facet, int]) -> tuple[list[Chart], dict[Facet, int]]:
    """The outcomes first. Also gives the number by which the page knows each facet."""
    grouped: dict[tuple[Kind, str], dict[Facet, int]] = defaultdict(dict)
    for facet, count in counts.items():
        grouped[facet.kind, facet.chart][facet] = count
    charts, numbers = [], dict[Facet, int]()
    for kind, name in sorted(grouped, key=lambda key: list(_WORDS).index(key[0])):
        title, note = _WORDS[kind]
        shape: Any = (
            "histogram" if kind in ("agreement", "confidence", "rounds", "cost") else "ranking"
        )
        shape = "stack" if kind == "outcome" else shape
        marks = dict(
            {"stack": _outcomes, "ranking": _ranking, "histogram": _bins}[shape](
                grouped[kind, name]
            )
        )
        for facet, mark in marks.items():
            mark.facet = numbers[facet] = len(numbers)
        if len(marks) < len(grouped[kind, name]):
            note += f" Only the {len(marks)} commonest are shown."
        title = title.format(name.capitalize() if kind == "cost" else name)
        charts.append(
            Chart(f"{kind}.{name}".rstrip("."), shape, title, note.strip(), list(marks.values()))
        )
    return charts, numbers


def _outcomes(bars: dict[Facet, int]) -> Iterator[tuple[Facet, Mark]]:
    for outcome, (label, meaning) in OUTCOME_WORDS.items():
        if (facet := Facet("outcome", "", outcome)) in bars:
            yield facet, Mark(label, bars[facet], outcome, meaning)


def _ranking(bars: dict[Facet, int]) -> Iterator[tuple[Facet, Mark]]:
    for facet in sorted(bars, key=lambda facet: -bars[facet])[:_MOST_MARKS]:
        if facet.bar is None:
            yield facet, Mark("(left to a person)", bars[facet], "escalated")
        else:
            yield facet, Mark(facet.bar, bars[facet], _TONES.get(facet.kind, ""))


def _bins(bars: dict[Facet, int]) -> Iterator[tuple[Facet, Mark]]:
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
        yield facet, Mark(label, bars.get(facet, 0), "escalated" if edge == math.inf else "")
