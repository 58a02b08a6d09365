"""Each promise's spot checks and drift: the verdict, and how it came about over time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

import msgspec

from solvi_cli.render.console import Output, say, styled
from solvi_cli.render.gate import Finding, Gate
from solvi_cli.review.health import Health, Moment

_BARS = "▁▂▃▄▅▆▇█"
_BESIDE_THE_CHART = 46  # columns


def show_health(health: Mapping[str, Health], withdrawn: Sequence[str], output: Output) -> None:
    for name, found in health.items():
        if not output.as_json:
            _draw(name, found, output)
        if found.broken:
            outcome = "is withdrawn" if name in withdrawn or found.problem else "was left in force"
            say(f"{name}: the promise is broken: {found.why}; the calibration {outcome}")
        elif found.untested:
            say(f"{name}: the promise is not being tested: {found.untested}")
        for warning in _warnings(found):
            say(f"warning: {name}: {warning}")
    if output.as_json:
        questions = {
            name: {**msgspec.to_builtins(found), "withdrawn": name in withdrawn}
            for name, found in health.items()
        }
        output.json({"ok": health_gate(health).ok, "questions": questions})


def health_gate(health: Mapping[str, Health]) -> Gate:
    findings = [
        Finding(name, name, why, is_error=not found.broken)
        for name, found in health.items()
        if (why := found.why or found.untested)
    ]
    checked = sum(found.checked for found in health.values())
    broken = sum(found.broken for found in health.values())
    notes = [f"{name}: {note}" for name, found in health.items() for note in _warnings(found)]
    return Gate(not findings, f"{checked:,} spot checks, {broken} broken", findings, notes=notes)


def _warnings(health: Health) -> Iterator[str]:
    if health.broken:
        return
    if health.drift:
        yield "the signal has drifted from its calibration; check more answers, or calibrate again"
    if health.problem:
        yield f"it answers nothing: {health.problem}"
    elif health.untested:
        return
    elif not health.rows:
        yield "the traces have no decision under this calibration"
    elif health.waiting:
        yield f"{health.waiting:,} spot checks wait for `solvi review`, and show nothing until then"
    elif not health.checked:
        yield "no answer was drawn for a spot check, so the promise is untested"


def _draw(name: str, health: Health, output: Output) -> None:
    from rich.table import Table

    is_tested = health.checked and not health.untested
    verdict = styled("not shown broken", "green") if is_tested else styled("untested", "yellow")
    verdict = styled("broken", "bold red") if health.broken else verdict
    counts = f"  {health.wrong:,} wrong in {health.checked:,} spot checks, of {health.rows:,} rows"
    output.show(styled("") + styled(f"{name}  ", "bold") + verdict + styled(counts))
    if not health.series:
        return
    width = max(10, output.console.width - _BESIDE_THE_CHART)
    series, last = health.series, health.series[-1]
    ends = sorted({(len(series) * (at + 1) - 1) // width for at in range(width)})
    spans = list(pairwise([Moment("", "", 0, 0, 0, 0, 0, 0), *(series[end] for end in ends)]))

    def line(height: Callable[[Moment, Moment], float]) -> str:
        levels = (height(*span) for span in spans)
        return "".join(_BARS[min(7, int(8 * level))] if level else "·" for level in levels)

    most_wrong = max(end.wrong - start.wrong for start, end in spans) or 1
    changes = "".join(" ▲"[start.calibration != end.calibration] for start, end in spans)
    grid = Table.grid(padding=(0, 2))
    for title, chart, style, figure in (
        (
            "answered",
            line(lambda a, b: (b.answered - a.answered) / (b.rows - a.rows)),
            "green",
            f"{last.answered / last.rows:.0%} of {last.rows:,} rows",
        ),
        (
            "found wrong",
            line(lambda a, b: (b.wrong - a.wrong) / most_wrong),
            "red",
            f"{last.wrong:,} of {last.checked:,} checked",
        ),
        (
            "evidence",
            line(lambda _, b: b.evidence),
            "red",
            f"{last.evidence:.0%} of the way to broken",
        ),
        (
            "drift",
            line(lambda _, b: b.drift),
            "yellow",
            f"{last.drift:.0%} of the way to a warning",
        ),
        ("calibrated", changes, "cyan", ""),
        ("", f"{series[0].time[:16]} to {last.time[:16]}".replace("T", " "), "dim", ""),
    ):
        grid.add_row(styled(title, "dim"), styled(chart, style), figure)
    output.show(grid)
    for group, own in health.groups.items():
        if own.wrong:
            output.show(styled(f"  {group}: {own.wrong:,} wrong in {own.checked:,}", "dim"))
