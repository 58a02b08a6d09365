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
    from solvi_cli.calibrate.thresholds import Fit

_CURVE_POINTS = 12
_BAR = 20
_LEGEND = "risk: wrong, as a share of all inputs; error: wrong, as a share of the answers"


def show_guarantees(results: Mapping[str, "Calibrated"], output: Output) -> None:
    fields = {}
    for name, result in results.items():
        whole, settings, notes = result.whole, result.guarantee.settings, list(result.warnings())
        groups = {group: fit for group, fit in result.fits.items() if group is not None}
        fields[name] = {
            **_fit_fields(whole),
            **_outcome(whole.chosen, whole.rows, result.promise, notes),
            "signal": settings.signal,
            "auroc": whole.curve.separation(),
        }
        if settings.per is None:
            fields[name]["curve"] = _curve_fields(whole.curve, whole.chosen)
        else:
            unproven = {"guarantee": None} if result.on_probation else {}
            by_value = {group: _fit_fields(fit) | unproven for group, fit in groups.items()}
            fields[name] |= {"threshold": None, "advice": None, "groups": by_value}
        if not output.as_json:
            output.show(styled(name, "bold") + styled(f"  calibrated on {whole.rows:,} rows"))
            if settings.per is not None:
                _draw_groups(settings.per, settings.signal, groups, output)
            else:
                _draw(settings.signal, "answered", whole.curve, whole.chosen, output)
        _conclude(name, result.promise, notes, output)
        if not output.as_json and whole.promise and fields[name]["advice"]:
            output.show(styled(whole.advice, "dim"))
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
            **_outcome(result.chosen, round(result.chosen.n), result.guarantee, result.notes),
            **_supplied_fields(result.supplied),
            "nearest": result.nearest,
            **used,
            "tuned": bool(result.tuned),
            "cases": learned.n,
            **learned_fields(learned),
            "curve": _curve_fields(result.curve, result.chosen),
        }
        tell_skipped(learned)
        if not output.as_json:
            heading = styled(f"  threshold set on {result.curve.n:,} cases")
            output.show(styled(name, "bold") + heading)
            _draw("strength", "proposed", result.curve, result.chosen, output)
            listed = ", ".join(f"{key} {value}".lower() for key, value in used.items())
            output.show(
                styled(f"{learned.n:,} cases, {learned.added:,} of them new; {listed}", "dim")
            )
        _conclude(name, result.guarantee, result.notes, output)
    if output.as_json:
        output.json(shown(encode(fields)))


def _supplied_fields(supplied: Point | None) -> dict[str, float]:
    if supplied is None:
        return {}
    return {"answered": supplied.coverage, "answered_error": supplied.error}


def _fit_fields(fit: "Fit") -> dict[str, Any]:
    return {
        "threshold": fit.chosen.threshold,
        "answered": fit.chosen.coverage,
        **_outcome(fit.chosen, fit.rows, fit.promise, []),
        "advice": fit.advice,
    }


def _outcome(chosen: Point, n: int, promise: str | None, notes: list[str]) -> dict[str, Any]:
    note = {"note": "; ".join(notes)} if notes else {}
    return {"error": chosen.error, "risk": chosen.risk, "n": n, "guarantee": promise, **note}


def _drawn(curve: Curve, chosen: Point) -> list[Point]:
    points = {*spread(curve.points[1:], _CURVE_POINTS), chosen} - {curve.never}
    return sorted(points, key=lambda point: point.answered)


def _curve_fields(curve: Curve, chosen: Point) -> list[dict[str, float]]:
    return [
        {"threshold": point.threshold, "coverage": point.coverage, "risk": point.risk}
        for point in _drawn(curve, chosen)
    ]


def _draw(score: str, verb: str, curve: Curve, chosen: Point, output: Output) -> None:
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
    if points:
        output.show(table, styled(_LEGEND, "dim"))


def _draw_groups(per: str, signal: str, groups: Mapping[str, "Fit"], output: Output) -> None:
    from rich.table import Column, Table

    titles = ("rows", styled(f"{signal} ≥"), "answered", "risk", "error")
    columns = (Column(title, justify="right") for title in titles)
    table = Table(Column(styled(per)), *columns, "", box=None, pad_edge=False)
    for group, fit in groups.items():
        point = fit.chosen
        shares = (f"{share:.1%}" for share in (point.coverage, point.risk, point.error))
        figures = [f"{point.threshold:.4g}", *shares] if fit.promise else ["none", "", "", ""]
        advice = "" if fit.promise else fit.advice or ""
        table.add_row(styled(group), f"{fit.rows:,}", *figures, styled(advice, "dim"))
    output.show(table, styled(_LEGEND, "dim"))


def _conclude(name: str, promise: str | None, notes: list[str], output: Output) -> None:
    if not output.as_json:
        output.show(
            styled(f"promise: {promise}", "green") if promise else styled("no promise", "red")
        )
    for note in notes:
        say(f"warning: {name}: {note}")
