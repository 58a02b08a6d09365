"""Each promise with its spot checks and its drift over time, as cards for a page."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

from solvi_cli.features.blocks import Paragraph, Table, Tone
from solvi_cli.render.charts import AnyBlock, Axis, Card, Figure, Figures, Grid, Plot, Point, Series
from solvi_cli.review.health import Health, Moment
from solvi_cli.stats.shares import wilson_interval
from solvi_cli.values.display import counted

_SPANS = 24
_MOST_GROUPS = 20
_NO_CALIBRATION = (
    "No answer was drawn for a spot check: either it had not been calibrated, or these decisions "
    "are from a release without spot checks."
)
_NO_CHECKS = "No spot check of this promise has been done, so nothing shows whether it holds."
_MAY_OVERCOUNT = (
    "Here every answer that a person changed counts as wrong, though the spec may accept some of "
    "them; `solvi monitor` gives the exact count."
)
_DRIFTED = (
    "Recent inputs do not look like those that the promise was measured on. That can be harmless; "
    "only spot checks can tell."
)


def promise_cards(health: Mapping[str, Health], note: str = "") -> Iterator[AnyBlock]:
    for question, found in health.items():
        verdict, tone, meaning = _verdict(found)
        blocks: list[AnyBlock] = [Paragraph(_capitalised(found.promise))] * bool(found.promise)
        blocks.append(Paragraph(meaning, "dim" if tone == "ok" else tone))
        if found.drift:
            blocks.append(Paragraph(_DRIFTED, "forced"))
        if (last := found.last_break) and not found.broken:
            blocks.append(
                Paragraph(f"An earlier promise broke around {last.time[:10]}: {last.why}.", "dim")
            )
        if found.series:
            blocks += [_figures(found), Grid(list(_charts(found.series))), *_groups(found)]
        yield Card(f"The promise on “{question}”", blocks, note, verdict, tone)


def _verdict(found: Health) -> tuple[str, Tone, str]:
    if found.broken and found.may_overcount:
        return "May be broken", "forced", f"{_capitalised(found.why)} {_MAY_OVERCOUNT}"
    if found.broken:
        return "Broken", "error", _capitalised(found.why)
    if found.problem:
        return "Not in force", "forced", f"Every row goes to a person: {found.problem}."
    if found.untested:
        return "Untested", "forced", _capitalised(found.untested)
    if found.calibration is None:
        return "Untested", "forced", _NO_CALIBRATION
    if not found.checked:
        return "Untested", "forced", _NO_CHECKS
    tested = "People test it, by checking a random share of the automatic answers."
    return (
        "No sign that it is broken",
        "ok",
        f"{tested} {_MAY_OVERCOUNT * found.may_overcount}".strip(),
    )


def _figures(found: Health) -> Figures:
    wrong = Figure("Found wrong", f"{found.wrong:,}")
    if found.checked:
        low, high = wilson_interval(found.wrong, found.checked, 0.95, "two_sided")
        share = found.wrong / found.checked
        wrong.note = f"{share:.1%} of them; of all answers, likely {low:.0%} to {high:.0%}"
    answered = f"{found.answered / found.rows:.1%}" if found.rows else "–"
    return Figures(
        [
            Figure(
                "Answered alone", answered, f"of {counted(found.rows, 'row')} under this promise"
            ),
            Figure("Spot checks done", f"{found.checked:,}", "under this promise"),
            wrong,
            Figure("Spot checks waiting", f"{found.waiting:,}"),
        ]
    )


def _charts(series: list[Moment]) -> Iterator[Card]:
    # A batch decides its rows within moments, so only their order tells anything.
    by_time = series[0].time[:13] != series[-1].time[:13]
    across = Axis("", "time") if by_time else Axis("Rows decided", low=0, high=series[-1].rows)

    def at(moment: Moment, height: float) -> Point:
        return Point(moment.time if by_time else moment.rows, height)

    ends = series[:: -max(1, len(series) // _SPANS)][::-1]
    spans = pairwise([Moment("", "", 0, 0, 0, 0, 0, 0), *ends])
    answered = [at(b, (b.answered - a.answered) / (b.rows - a.rows)) for a, b in spans]
    share = Axis("", "percent", 0, 1)
    has_several = len({moment.calibration for moment in series}) > 1
    span = "over this promise and earlier ones" if has_several else "over time"
    checks = [
        Series("done", [at(m, m.checked) for m in series], "area"),
        Series("found wrong", [at(m, m.wrong) for m in series], "area", "error"),
    ]
    warnings = [
        Series("too many wrong", [at(m, m.evidence) for m in series], tone="error"),
        Series("drift", [at(m, m.drift) for m in series]),
    ]
    yield Card(
        "Answered alone",
        [Plot(across, share, [Series("answered", answered, "area", "ok")])],
        "The share of rows, as time went on.",
    )
    yield Card("Spot checks", [Plot(across, Axis("", low=0), checks)], f"Added up {span}.")
    yield Card("Warning signs", [Plot(across, share, warnings)], "At 100%, the alarm is raised.")


def _groups(found: Health) -> Iterator[Table]:
    ranked = sorted(found.groups.items(), key=lambda pair: -pair[1].wrong)
    rows = [
        [name, f"{own.checked:,}", f"{own.wrong:,}", f"{own.waiting:,}"] for name, own in ranked
    ]
    if rows:
        more = f"And {len(rows) - _MOST_GROUPS:,} more." * (len(rows) > _MOST_GROUPS)
        columns = ["Group", "Done", "Found wrong", "Waiting"]
        yield Table(columns, rows[:_MOST_GROUPS], "Each group has its own promise", more)


def _capitalised(text: str | None) -> str:
    return f"{text[0].upper()}{text[1:].rstrip('.')}." if text else ""
