"""Traces as one page: what it says of them all, and then its rows, a part at a time."""

from collections import Counter
from collections.abc import Iterator
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from solvi_cli.audit.facets import Facet, review_facets
from solvi_cli.audit.survey import Ending, Survey
from solvi_cli.features.blocks import Paragraph, answer_text
from solvi_cli.render.charts import AnyBlock, Card
from solvi_cli.render.page import Shell, embedded
from solvi_cli.render.report_charts import charts_of
from solvi_cli.render.report_parts import parts_of, shape_views, written
from solvi_cli.trace.selection import Traces
from solvi_cli.values.display import counted, shortened, shown
from solvi_cli.values.jsontext import Json

if TYPE_CHECKING:
    from solvi_cli.spec.loader import Spec

_ASSETS = ("report.html", "report.css", "rows.js", "summary.js", "table.js", "report.js")
_INTACT = (
    "Chain intact: each record is sealed together with the one before it, and every seal holds. "
    "So none has been changed, removed or reordered, unless the whole file was written anew."
)


class Report:
    def __init__(
        self, traces: Traces, max_rows: int, max_explained: int | None, spec: "Spec | None"
    ) -> None:
        self.survey = survey = Survey(traces, max_rows, spec)
        chosen = survey.chosen()
        beyond = [] if max_explained is None else chosen[max_explained:]
        self._unexplained = {row.record for row in beyond}
        self._rows = sorted(chosen, key=attrgetter("number"), reverse=True)
        self._runs = [header for header in survey.headers.values() if "fingerprint" in header]
        self.listed, self.explained = len(chosen), 0  # the second, once `html` has ended

    def html(self) -> Iterator[str]:
        title = ", ".join(dict.fromkeys(run.get("name") or run["spec"] for run in self._runs))
        shell = Shell(*(f"report/{name}" for name in _ASSETS))
        return shell.html(f"{title or 'Trace'} · solvi report", self._data(title or "Trace"))

    def _data(self, title: str) -> Iterator[str]:
        parts = list(parts_of(self.survey, self._rows, self._unexplained))
        for part in written(parts):
            yield part.elements
            self.explained += part.explained
        yield embedded("shapes", shape_views(self.survey.shapes.found))
        yield embedded("report", self._summary(title, len(parts)))

    def _summary(self, title: str, parts: int) -> dict[str, Any]:
        survey, endings = self.survey, dict[tuple[Ending, tuple[Facet, ...]], int]()
        reviews = {record: review_facets(made) for record, made in survey.corrections.items()}
        keys = [(row.ending, reviews.get(row.record, ())) for row in self._rows]
        ending_of = [endings.setdefault(key, len(endings)) for key in keys]
        counts = survey.counts + Counter(facet for _, own in keys for facet in own)
        texts = {name: text for run in self._runs for name, text in run.get("texts", {}).items()}
        charts, numbers = charts_of(counts, texts)
        return {
            "title": title,
            "subtitle": " · ".join(self._about()),
            "traces": " ".join(path.name for path in survey.traces.paths),
            "is_intact": survey.verification.ok,
            "integrity": list(self._integrity()),
            "head": survey.verification.ok and survey.verification.head,
            "decisions": survey.decisions,
            "explained": self.explained,
            "usage": survey.usage,
            "charts": charts,
            "promises": list(self._promises()),
            "parts": parts,
            "endings": [_worded(ending, own, numbers) for ending, own in endings],
            "ending_of": ending_of,
        }

    def _about(self) -> Iterator[str]:
        traces, survey = self.survey.traces, self.survey
        yield ", ".join(path.name for path in traces.paths)
        yield counted(len(self._runs), "run")
        if days := sorted({time[:10] for time in survey.times}):
            yield " to ".join(days)
        for word, time in ("from", traces.since), ("up to", traces.until):
            if time:
                yield f"only decisions {word} {time[:16].replace('T', ' ')} UTC"

    def _integrity(self) -> Iterator[AnyBlock]:
        found = self.survey.verification
        if found.ok:
            yield Paragraph(_INTACT, "dim")
        else:
            lines = [f"Line {problem['line']}: {problem['why']}" for problem in found.problems[:5]]
            advice = "Records that were changed are left out. `solvi verify` lists every problem."
            blocks: list[AnyBlock] = [Paragraph("\n".join(lines), "error")]
            yield Card("This trace is not as it was written", blocks, advice)
        if found.erased:
            yield Paragraph(
                f"{counted(found.erased, 'record')} erased on request, and not counted here.", "dim"
            )
        yield from (Paragraph(f"Note: {note}.", "dim") for note in found.notes[:5])

    def _promises(self) -> Iterator[AnyBlock]:
        if watches := self.survey.watches:
            from solvi_cli.render.promises import promise_cards

            yield from promise_cards(watches.health(), "Of all decisions, whatever the filters.")


def _worded(ending: Ending, reviews: tuple[Facet, ...], numbers: dict[Facet, int]) -> Json:
    said = [
        f"{name}: " * (len(ending.answers) > 1) + answer_text(shown(answer))
        for name, answer in ending.answers.items()
        if answer is not None
    ]
    facets = [numbers[facet] for facet in (*ending.facets, *reviews) if facet in numbers]
    review = ", ".join(facet.bar for facet in reviews)
    return ending.outcome, shortened("; ".join(said), 140), review, facets
