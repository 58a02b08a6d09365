"""A trace as one HTML page that fetches nothing. Users' text reaches it escaped, or as JSON."""

import re
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from solvi_cli.audit.explanation import explanation_of
from solvi_cli.audit.facets import Facet
from solvi_cli.audit.survey import Ending, Place, Survey
from solvi_cli.features.blocks import Section, answer_text
from solvi_cli.render.console import safe
from solvi_cli.render.outline import money, outline
from solvi_cli.render.report_charts import charts_of, outcome_marks
from solvi_cli.trace.records import Decision
from solvi_cli.trace.selection import Traces
from solvi_cli.values.display import as_text, shortened, shown
from solvi_cli.values.jsontext import Json, dumps

_ASSETS = Path(__file__).parent.parent / "templates" / "report"
_EXPLANATION_BYTES = 16 << 20  # of all of them together
_LONGEST_TEXT = 6000
_INPUT_SHOWN = 80
_CONTROL_ESCAPE = re.compile(rb"\\[ubfr]")


class Page:
    def __init__(self, traces: Traces, max_rows: int, max_explained: int) -> None:
        self.survey = survey = Survey(traces, max_rows, _label)
        self._charts = list(charts_of(survey.counts))
        self._outcomes = outcome_marks(survey.counts)
        marks = [*self._outcomes, *(mark for chart in self._charts for mark in chart.marks)]
        self._facets: dict[Facet, int] = {mark.facet: n for n, mark in enumerate(marks)}
        self._rows = survey.chosen()
        self._explained = dict(self._explain([row[0] for row in self._rows[:max_explained]]))
        self.listed, self.explained = len(self._rows), len(self._explained)

    def html(self) -> Iterator[str]:
        survey, script = self.survey, _asset("report.js")
        runs = [header for header in survey.headers.values() if "fingerprint" in header]
        environment = Environment(
            autoescape=True, undefined=StrictUndefined, finalize=_as_safe, trim_blocks=True
        )
        environment.filters |= {"number": "{:,}".format, "money": money, "percent": _percent}
        return environment.from_string(_asset("report.html")).generate(
            title=", ".join(dict.fromkeys(run.get("name") or run["spec"] for run in runs)),
            runs=runs,
            survey=survey,
            page=self,
            outcomes=self._outcomes,
            charts=self._charts,
            facets=self._facets,
            style=Markup(_asset("report.css")),
            script=Markup(script),
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
            table=_embedded(dumps(self._table())),
            explanations={at: _embedded(data) for at, data in self._explained.items()},
        )

    def _explain(self, places: list[Place]) -> Iterator[tuple[int, bytes]]:
        room = _EXPLANATION_BYTES
        for place, header, decision in self.survey.read(places):
            corrections = self.survey.corrections.get(decision["hash"], ())
            sections = outline(explanation_of(header, decision, corrections))
            data = _fitted(sections)
            if (room := room - len(data)) < 0:
                return
            yield place.number, data

    def _table(self) -> Json:
        endings: dict[Ending, int] = {}
        numbered = [(place.number, ending, label) for place, ending, label in self._rows]
        rows = [
            (*label, endings.setdefault(ending, len(endings)), at * (at in self._explained))
            for at, ending, label in sorted(numbered, key=itemgetter(0), reverse=True)
        ]
        return {"rows": rows, "endings": list(map(self._worded, endings))}

    def _worded(self, ending: Ending) -> Json:
        said = [
            f"{name}: " * (len(ending.answers) > 1) + answer_text(shown(answer))
            for name, answer in ending.answers.items()
        ]
        facets = [self._facets[facet] for facet in ending.facets if facet in self._facets]
        return ending.outcome, safe(shortened("; ".join(said), 140)), safe(ending.why), facets


def _label(decision: Decision) -> tuple[str, str, str]:
    """A row's id, its record and the start of its input."""
    fields, start = shown(decision["input"]), ""
    named = len(fields) - ("id" in fields) > 1
    for name, value in fields.items():
        if name != "id":
            text = as_text(value[:_INPUT_SHOWN] if type(value) is list else value)
            start += f", {name}: {text}" if named else f", {text}"
            if len(start) > _INPUT_SHOWN + 2:
                break
    row_id = shortened(as_text(shown(decision["id"])), 200)
    return safe(row_id), decision["hash"][:12], safe(shortened(start[2:], _INPUT_SHOWN))


def _fitted(sections: list[Section]) -> bytes:
    """JSON in which no text is too long or unsafe. Most has none, which its bytes show."""
    data = dumps(sections)
    if len(data) > _LONGEST_TEXT or _CONTROL_ESCAPE.search(data) or not data.decode().isprintable():
        return dumps(_cut(msgspec.to_builtins(sections)))
    return data


def _cut(tree: Json) -> Json:
    if isinstance(tree, str):
        more = len(tree) - _LONGEST_TEXT
        rest = f"\n… {more:,} more characters, which `solvi explain` shows" if more > 0 else ""
        return safe(tree[:_LONGEST_TEXT]) + rest
    if isinstance(tree, dict):
        return {key: _cut(item) for key, item in tree.items()}
    return [_cut(item) for item in tree] if isinstance(tree, list | tuple) else tree


def _embedded(data: bytes) -> Markup:
    """JSON that cannot end the element that it stands in."""
    return Markup(data.replace(b"<", b"\\u003c").replace(b">", b"\\u003e").decode())


def _as_safe(value: Any) -> Any:
    return safe(value) if type(value) is str else value


def _percent(share: float) -> str:
    """Nearly all is not all, and a few are not none."""
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")
