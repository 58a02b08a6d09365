"""A trace as one HTML page that fetches nothing. Users' text reaches it escaped, or as JSON."""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from solvi_cli.audit.explanation import explanation_of
from solvi_cli.audit.facets import Facet, facets_of, why_of
from solvi_cli.audit.survey import Survey
from solvi_cli.audit.usage import outcome_of, usage_of
from solvi_cli.render.charts import charts_of, outcome_marks
from solvi_cli.render.console import safe
from solvi_cli.render.gates import answer_text
from solvi_cli.render.outline import money, outline
from solvi_cli.trace.records import Decision
from solvi_cli.values.display import as_text, shortened, shown
from solvi_cli.values.jsontext import Json, dumps

_ASSETS = Path(__file__).parent.parent / "templates" / "report"
_EXPLANATION_BYTES = 16 << 20  # of all of them together
_LONGEST_TEXT = 6000


class Page:
    def __init__(self, survey: Survey, max_rows: int, max_explained: int) -> None:
        self._survey = survey
        self._charts = list(charts_of(survey.counts))
        self._outcomes = outcome_marks(survey.counts)
        marks = [*self._outcomes, *(mark for chart in self._charts for mark in chart.marks)]
        self._facets: dict[Facet, int] = {mark.facet: n for n, mark in enumerate(marks)}
        self._texts: dict[str, int] = {}  # most rows repeat another's answers and reason
        chosen = survey.chosen(max_rows)
        self._explained = dict(self._explain(chosen[:max_explained]))
        self._rows = [
            self._row(at, decision) for at, _, decision in survey.read(sorted(chosen)[::-1])
        ]
        self.listed, self.explained = len(self._rows), len(self._explained)

    def html(self) -> Iterator[str]:
        survey, script = self._survey, _asset("report.js")
        runs = [header for header in survey.headers.values() if "fingerprint" in header]
        environment = Environment(
            autoescape=True, undefined=StrictUndefined, finalize=_as_safe, trim_blocks=True
        )
        environment.filters |= {"number": "{:,}".format, "money": money, "percent": _percent}
        rows = b",".join(self._rows)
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
            table=_embedded(b'{"texts":%b,"rows":[%b]}' % (dumps(list(self._texts)), rows)),
            explanations={at: _embedded(data) for at, data in self._explained.items()},
        )

    def _explain(self, offsets: list[int]) -> Iterator[tuple[int, bytes]]:
        room = _EXPLANATION_BYTES
        for offset, header, decision in self._survey.read(offsets):
            corrections = self._survey.corrections.get(decision["hash"], ())
            sections = outline(explanation_of(header, decision, corrections))
            data = dumps(_cut(msgspec.to_builtins(sections)))
            if (room := room - len(data)) < 0:
                return
            yield offset, data

    def _row(self, offset: int, decision: Decision) -> bytes:
        outcome, answers = outcome_of(decision), decision["answers"]
        facets = facets_of(decision, outcome, usage_of(decision))
        said = [
            f"{name}: " * (len(answers) > 1) + answer_text(shown(answer["answer"]))
            for name, answer in answers.items()
        ]
        fields = [field for field in shown(decision["input"]).items() if field[0] != "id"]
        given = (f"{name}: " * (len(fields) > 1) + as_text(value)[:80] for name, value in fields)
        return dumps(
            [
                safe(shortened(as_text(shown(decision["id"])), 200)),
                decision["hash"][:12],
                self._text(outcome),
                self._text(shortened("; ".join(said), 140)),
                self._text(shortened(why_of(decision), 140)),
                self._text(shortened(", ".join(given), 80)),
                [self._facets[facet] for facet in facets if facet in self._facets],
                offset if offset in self._explained else 0,
            ]
        )

    def _text(self, text: str) -> int:
        return self._texts.setdefault(safe(text), len(self._texts))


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
