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
Form = Literal["stack", "ranking", "histogram"]
# Each chart's title, note and form. {} is its question, vote or unit.
_CHARTS: dict[Kind, tuple[str, str, Form]] = {
    "outcome": ("Outcome", "", "stack"),
    "answer": ("Answers to “{}”", "Click any bar to see only its decisions.", "ranking"),
    "reason": ("Why a person was needed", "The main cause in each decision.", "ranking"),
    "check": ("Checks that failed", "In how many decisions.", "ranking"),
    "review": ("What people said", "Their latest word on each decision.", "ranking"),
    "agreement": ("Agreement on “{}”", "The percentage that said the same.", "histogram"),
    "confidence": ("Confidence in “{}”", "How sure the model was, in percent.", "histogram"),
    "rounds": ("Tries until accepted", "A proposal that fails is asked for again.", "histogram"),
    "cost": ("{} per decision", "", "histogram"),
}
_TONES: dict[Kind, Tone] = {"reason": "escalated", "check": "forced"}


class Chart(msgspec.Struct):
    key: str  # of its filter, in the page's address
    form: Form
    title: str
    note: str
    marks: list[Mark]


def charts_of(
    counts: Mapping[Facet, int], texts: Mapping[str, str]
) -> tuple[list[Chart], dict[Facet, int]]:
    """The outcomes first. Also gives the number by which the page knows each facet.

    `texts` are the questions as the spec words them, by their names.
    """
    grouped: dict[tuple[Kind, str], dict[Facet, int]] = defaultdict(dict)
    for facet, count in counts.items():
        grouped[facet.kind, facet.chart][facet] = count
    charts, numbers = [], dict[Facet, int]()
    for kind, name in sorted(grouped, key=lambda key: list(_CHARTS).index(key[0])):
        title, note, form = _CHARTS[kind]
        marks = dict(_MARKS[form](grouped[kind, name]))
        for facet, mark in marks.items():
            mark.facet = numbers[facet] = len(numbers)
        if kind == "check" and ("rounds", "") in grouped:
            note += " Any try counts, even if a later one passed."
        if form == "histogram" and kind != "rounds":
            note += " A column runs from its label to the next."
        if len(marks) < len(grouped[kind, name]):
            note += f" Only the {len(marks)} commonest are shown."
        title = title.format(name.capitalize() if kind == "cost" else name)
        if kind == "answer" and name in texts:
            title = texts[name]
        charts.append(
            Chart(f"{kind}.{name}".rstrip("."), form, title, note.strip(), list(marks.values()))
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
        labels = {tenth: str(10 * tenth) for tenth in range(11)}
    for edge, label in labels.items():
        facet = first._replace(bar=edge)
        yield facet, Mark(label, bars.get(facet, 0), "escalated" if edge == math.inf else "")


_MARKS = {"stack": _outcomes, "ranking": _ranking, "histogram": _bins}
