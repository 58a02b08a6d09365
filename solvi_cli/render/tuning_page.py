"""What `tune` found, as one HTML page."""

from collections.abc import Iterator

from solvi_cli.features.blocks import Paragraph, Table, Tone
from solvi_cli.render.charts import AnyBlock, Axis, Card, Plot, Point, Series
from solvi_cli.render.outline import money
from solvi_cli.render.page import page_of
from solvi_cli.render.tuning import (
    Dot,
    charted_dots,
    dots_of,
    figures_table,
    is_wide_ranging,
    lowest_allowed,
    quality_name,
    sentence,
    settings_text,
    unit_text,
    verdict_text,
)
from solvi_cli.tune.report import Report

_TONES: dict[str, Tone] = {
    "untested": "dim",
    "failed": "error",
    "passed": "",
    "reference": "forced",
    "tuned": "ok",
}


def tuning_page(reports: dict[str, Report], spec: str, source: str) -> Iterator[str]:
    cards = [card for name, report in reports.items() for card in _cards(name, report)]
    return page_of(f"Tuning of {spec}", f"on {source}", cards)


def _cards(name: str, report: Report) -> Iterator[Card]:
    blocks: list[AnyBlock] = [Paragraph(settings_text(report["settings"]))]
    if dots := dots_of(report):
        columns, *rows = figures_table(report)
        blocks += [Table(columns, rows), _plot(report, charted_dots(report))]
    blocks += (Paragraph(sentence(note), "dim") for note in report["notes"])
    tone: Tone = "ok" if report["saving"] else "forced"
    yield Card(name, blocks, sentence(report["promise"]), verdict_text(report), tone)
    if tried := dots[: len(report["tried"])]:
        columns = ["variant", f"{unit_text(report)} a row", quality_name(report), "test"]
        rows = [[d.settings, money(d.spent) or "0", f"{d.quality:.1%}", d.kind] for d in tried]
        yield Card("Variants, in the order of their tests", [Table(columns, rows)])


def _plot(report: Report, dots: list[Dot]) -> Plot:
    def point(dot: Dot) -> Point:
        label = dot.kind if dot.kind == "tuned" else ""
        return Point(dot.spent, dot.quality, dot.settings, label)

    floor = lowest_allowed(report)
    ends = (end(dot.spent for dot in dots) for end in (min, max))
    series = [Series("the limit", [Point(spent, floor) for spent in ends], "dashed", "error")]
    for kind, tone in _TONES.items():
        if points := [point(dot) for dot in dots if dot.kind == kind]:
            series.append(Series(kind, points, "dots", tone))
    cost = Axis(f"{unit_text(report)} a row".capitalize(), log=is_wide_ranging(dots))
    return Plot(cost, Axis(quality_name(report).capitalize(), "percent"), series)
