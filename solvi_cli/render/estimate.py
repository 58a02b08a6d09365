"""An estimate, as JSON and for a terminal."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from solvi_cli.render.console import Output, say, styled
from solvi_cli.values.display import counted


def _duration(seconds: float) -> str:
    if seconds >= 86_400:
        return f"{seconds / 86_400:,.1f} days"
    return str(timedelta(seconds=round(seconds)))


_LINES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "requests": ("requests", "{:,}".format),
    "worst_case_requests": ("  with every retry", "{:,}".format),
    "input_tokens": ("tokens in", "{:,}".format),
    "output_tokens": ("tokens out", "{:,}".format),
    "cost": ("cost", "{:,.4f}".format),
    "worst_case_cost": ("  with every retry", "{:,.4f}".format),
    "seconds": ("time", _duration),
    "estimated_seconds": ("  with every retry", _duration),
    "worst_case_seconds": ("  if all time out", _duration),
}


def show_estimate(found: dict[str, Any], output: Output) -> None:
    for problem in found["problems"]:
        say(f"solvi: {problem}")
    if output.as_json:
        output.json(found)
        return
    from rich.table import Table

    columns = [*found["models"].items(), *[("total", found)] * (len(found["models"]) != 1)]
    table = Table("at most", box=None, pad_edge=False)
    for name, _ in columns:
        table.add_column(styled(name), justify="right")
    for key, (label, worded) in _LINES.items():
        table.add_row(
            label, *("unknown" if of[key] is None else worded(of[key]) for _, of in columns)
        )
    notes = [f"{counted(found['rows'], 'row')}, at {found['seconds_per_request']:g} s a request"]
    for name, needs in found["ensembles"].items():
        told = (f"{key.replace('_', ' ')} {n}" for key, n in needs.items() if n is not None)
        notes.append(f"ensemble {name}: {', '.join(told)}")
    output.show(table, *(styled(note, "dim") for note in notes + found["notes"]))
