"""A calibration's threshold, and the curve of risk against coverage that it lies on."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from solvi_cli.calibrate.learning import Learned
from solvi_cli.render.console import Output, say, styled
from solvi_cli.render.memory import learned_fields, tell_skipped
from solvi_cli.stats.risk import Curve, Point, spread
from solvi_cli.values.codec import encode
from solvi_cli.values.display import shown

if TYPE_CHECKING:
    from solvi_cli.calibrate.guarantees import Calibrated
    from solvi_cli.calibrate.memory import MemoryCalibration

_CURVE_POINTS = 12
_BAR = 20


def show_guarantees(results: Mapping[str, "Calibrated"], output: Output) -> None:
    fields = {
        name: {
            "threshold": result.chosen.threshold,
            "answered": result.chosen.coverage,
            **_outcome(result.chosen, result.promise, result.notes),
            "signal": result.signal,
            "auroc": result.curve.separation(),
            "curve": _curve_fields(result.curve, result.chosen),
        }
        for name, result in results.items()
    }
    for name, result in results.items():
        if not output.as_json:
            _draw(name, result.signal, "answered", result.curve, result.chosen, output)
        _conclude(name, result.promise, result.notes, output)
    if output.as_json:
        output.json(shown(encode(fields)))


def show_memory_calibrations(
    results: Mapping[str, tuple["MemoryCalibration", Learned]], output: Output
) -> None:
    fields = {}
    for name, (result, learned) in results.items():
        settings = result.settings
        used = {
            **settings.model_dump(include={"radius", "k", "min_agreement", "distinctive"}),
            "text": settings.text_share > 0,
            "text_weight": settings.text_weight,
        }
        fields[name] = {
            "min_strength": result.chosen.threshold,
            "proposed": result.chosen.coverage,
            **_outcome(result.chosen, result.guarantee, result.notes),
            "nearest": result.nearest,
            **used,
            "tuned": bool(result.tuned),
            "cases": learned.n,
            **learned_fields(learned),
            "curve": _curve_fields(result.curve, result.chosen),
        }
        tell_skipped(learned)
        if not output.as_json:
            _draw(name, "strength", "proposed", result.curve, result.chosen, output)
            listed = ", ".join(f"{key} {value}".lower() for key, value in used.items())
            output.show(
                styled(f"{learned.n:,} cases, {learned.added:,} of them new; {listed}", "dim")
            )
        _conclude(name, result.guarantee, result.notes, output)
    if output.as_json:
        output.json(shown(encode(fields)))


def _outcome(chosen: Point, promise: str | None, notes: list[str]) -> dict[str, Any]:
    note = {"note": "; ".join(notes)} if notes else {}
    return {"error": chosen.error, "risk": chosen.risk, "n": chosen.n, "guarantee": promise, **note}


def _drawn(curve: Curve, chosen: Point) -> list[Point]:
    points = {*spread(curve.points[1:], _CURVE_POINTS), chosen} - {curve.never}
    return sorted(points, key=lambda point: point.answered)


def _curve_fields(curve: Curve, chosen: Point) -> list[dict[str, float]]:
    return [
        {"threshold": point.threshold, "coverage": point.coverage, "risk": point.risk}
        for point in _drawn(curve, chosen)
    ]


def _draw(name: str, score: str, verb: str, curve: Curve, chosen: Point, output: Output) -> None:
    from rich.table import Column, Table

    points = _drawn(curve, chosen)
    titles = (styled(f"{score} ≥"), verb, "", "risk", "", "error", "")
    columns = (Column(title, justify="right" if title else "left") for title in titles)
    table = Table(*columns, box=None, pad_edge=False)
    worst = max((point.risk for point in points), default=0) or 1
    for point in points:
        table.add_row(
            f"{point.threshold:.4g}",
            f"{point.coverage:.1%}",
            styled("█" * round(_BAR * point.coverage), "green"),
            f"{point.risk:.1%}",
            styled("█" * round(_BAR / 2 * point.risk / worst), "red"),
            f"{point.error:.1%}",
            "◀ chosen" if point == chosen else "",
            style="bold" if point == chosen else "dim" if point.answered > chosen.answered else "",
        )
    heading = styled(name, "bold") + styled(f"  threshold set on {curve.n:,} cases")
    output.show(heading, *([table] if points else []))


def _conclude(name: str, promise: str | None, notes: list[str], output: Output) -> None:
    if not output.as_json:
        output.show(
            styled(f"promise: {promise}", "green") if promise else styled("no promise", "red")
        )
    for note in notes:
        say(f"warning: {name}: {note}")
