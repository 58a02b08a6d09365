"""What `tune` found, as JSON and for a terminal."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from solvi_cli.render.console import Output, say, styled
from solvi_cli.render.outline import money
from solvi_cli.tune.report import Figures, Report
from solvi_cli.tune.yaml_edits import flow
from solvi_cli.values.display import counted

_HEIGHT, _WIDTH = 11, 56
_UNITS = {"last_member_calls": "calls of the last member"}
# In the order of drawing, so that the last are never covered.
_SYMBOLS = {
    "untested": ("·", "dim"),
    "failed": ("x", "red"),
    "passed": ("o", "cyan"),
    "reference": ("R", "bold"),
    "tuned": ("T", "bold green"),
}
_KINDS = {None: "untested", False: "failed", True: "passed"}


class Dot(NamedTuple):
    kind: str
    spent: float  # for a row
    quality: float
    settings: str


def show_tuning(reports: dict[str, Report], target: Path | None, output: Output) -> None:
    if output.as_json:
        for name, report in reports.items():
            if not report["saving"]:
                say(f"solvi: {name}: {report['promise']}")
        output.json(reports)
        return
    from rich.table import Table

    for name, report in reports.items():
        verdict = styled(verdict_text(report), "bold green" if report["saving"] else "yellow")
        output.show(styled("") + styled(f"{name}  ", "bold") + verdict)
        output.show(styled(settings_text(report["settings"]), "cyan"))
        output.show(styled(sentence(report["promise"])), "")
        if report["reference"]:
            columns, *rows = figures_table(report)
            table = Table(*columns, box=None, pad_edge=False, header_style="dim")
            for row in rows:
                table.add_row(*row)
            output.show(table, "")
            output.show(*_plot(report), "", laid_out=True)
        output.show(*(styled(sentence(note), "dim") for note in report["notes"]))
    output.show(styled(f"Wrote {target}." if target else "To write this spec, add -o FILE."))


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def verdict_text(report: Report) -> str:
    if not report["saving"]:
        return "no saving shown"
    return f"saves {report['saving']:.1%} of the {unit_text(report)}"


def unit_text(report: Report) -> str:
    return _UNITS.get(report["unit"] or "", report["unit"] or "")


def quality_name(report: Report) -> str:
    return "accuracy" if report["labelled"] else "agreement with the reference"


def settings_text(settings: dict[str, Any]) -> str:
    if isinstance(stages := settings.get("cascade"), list):
        return ", else ".join(map(_stage_text, stages))
    if isinstance(settings.get("model"), list):
        return flow({key: value for key, value in settings.items() if value})[1:-1]
    return "; ".join(f"{name}: {settings_text(own)}" for name, own in settings.items())


def _stage_text(stage: dict[str, Any]) -> str:
    name: str = stage["name"]
    if isinstance(least := stage.get("min_confidence"), dict):
        clauses = (f"{at:g} sure of {option}" for option, at in least.items() if at is not None)
        return f"{name} if at least {' or '.join(clauses)}"
    return f"{name} if at least {least:g} sure" if least else name


def figures_table(report: Report) -> list[list[str]]:
    """Its first row is the heading."""
    counts = ["right", "wrong"] * report["labelled"] + ["escalated", "differs"]
    table = [[f"on {counted(report['rows'], 'row')}", f"{unit_text(report)} a row", *counts]]
    for name in ("reference", "tuned"):
        if figures := report[name]:
            own: Any = figures
            spent = money(figures["spent"] / report["rows"]) or "0"
            table.append([name, spent, *(f"{own[count]:,}" for count in counts)])
    return table


def dots_of(report: Report) -> list[Dot]:
    def dot(kind: str, figures: Figures, settings: str) -> Dot:
        quality = figures["agreement"] if figures["accuracy"] is None else figures["accuracy"]
        return Dot(kind, figures["spent"] / report["rows"], quality, settings)

    dots = [dot(_KINDS[t["passed"]], t, settings_text(t["settings"])) for t in report["tried"]]
    if report["reference"]:
        dots.append(dot("reference", report["reference"], ""))
    if report["tuned"] and report["saving"]:
        dots.append(dot("tuned", report["tuned"], settings_text(report["settings"])))
    return dots


def lowest_allowed(report: Report) -> float:
    """The limit that the promise sets on the quality."""
    return (
        next(dot.quality for dot in dots_of(report) if dot.kind == "reference") - report["within"]
    )


def charted_dots(report: Report) -> list[Dot]:
    """Variants far below the limit would squeeze the ones that matter into a corner."""
    bottom = lowest_allowed(report) - 3 * report["within"]
    return [dot for dot in dots_of(report) if dot.quality >= bottom]


def is_wide_ranging(dots: list[Dot]) -> bool:
    """Whether costs are best shown on a logarithmic scale."""
    costs = [dot.spent for dot in dots]
    return 0 < 20 * min(costs) < max(costs)


def _plot(report: Report) -> Iterator[Any]:
    dots = sorted(charted_dots(report), key=lambda dot: list(_SYMBOLS).index(dot.kind))
    floor = lowest_allowed(report)
    scale = math.log if is_wide_ranging(dots) else float
    cheapest, costliest = min(dot.spent for dot in dots), max(dot.spent for dot in dots)
    top = max(dot.quality for dot in dots)
    bottom = min(floor, *(dot.quality for dot in dots))

    def line_of(quality: float) -> int:
        return round((top - quality) / (top - bottom) * (_HEIGHT - 1))

    cells = [[styled(" ")] * _WIDTH for _ in range(_HEIGHT)]
    cells[line_of(floor)] = [styled("-", "dim")] * _WIDTH
    for dot in dots:
        across = (scale(dot.spent) - scale(cheapest)) / (scale(costliest) - scale(cheapest) or 1)
        cells[line_of(dot.quality)][round(across * (_WIDTH - 1))] = styled(*_SYMBOLS[dot.kind])
    labels = {line_of(quality): f"{quality:.1%}" for quality in (bottom, top, floor)}
    yield styled(quality_name(report), "dim")
    for at, line in enumerate(cells):
        yield styled("").join([styled(f"{labels.get(at, ''):>6} │", "dim"), *line])
    low, high = money(cheapest) or "0", money(costliest) or "0"
    title = f"{unit_text(report)} a row{', log scale' * (scale is math.log)}"
    yield styled(f"{'':>6} └{'─' * _WIDTH}", "dim")
    yield styled(f"{'':>8}{low}{title:^{max(0, _WIDTH - len(low + high))}}{high}", "dim")
    legend = (f"{symbol} {kind}" for kind, (symbol, _) in reversed(_SYMBOLS.items()))
    yield styled(f"{'':>8}{'  '.join(legend)}  - the limit", "dim")
