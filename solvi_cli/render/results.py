"""A batch's results as they come: JSON Lines, CSV or a table; then its summary."""

from collections.abc import Callable
from typing import Any

from solvi_cli.batch.run import Summary
from solvi_cli.models.governor import Usage
from solvi_cli.render.console import say
from solvi_cli.render.progress import Progress
from solvi_cli.values.display import counted
from solvi_cli.values.jsontext import loads

_MAX_COMPLAINTS = 10
_VOTE_OUTCOMES = ("majority", "plurality", "tie", "scattered", "no_answer")

# Turns some results into the bytes that show them.
View = Callable[[list[dict[str, Any]]], bytes]


class Printer:
    """A batch's output. Without a `view` it prints the JSON lines as they are."""

    def __init__(
        self, write: Callable[[bytes], None], progress: Progress, view: View | None
    ) -> None:
        self._write, self._progress, self._view = write, progress, view
        self._complaints = 0

    def results(self, lines: list[bytes]) -> None:
        data = self._view(list(map(loads, lines))) if self._view else b"\n".join(lines) + b"\n"
        with self._progress.hidden():
            self._write(data)
        self._progress.done += len(lines)

    def complain(self, message: str) -> None:
        self._complaints += 1
        with self._progress.hidden():
            if self._complaints <= _MAX_COMPLAINTS:
                say(f"solvi: {message}")
            elif self._complaints == _MAX_COMPLAINTS + 1:
                say("solvi: further problems are in the results alone")


def summary_text(summary: Summary, usage: Usage | None) -> str:
    counts = summary.counts
    said = [f"{counts['ok']:,} ok", f"{counts['forced']:,} forced"]
    said.append(f"{counts['abstain']:,} abstained")
    rare = {
        "escalated": "escalated",
        "spot_check": "drawn for a spot check",
        "error": "bad",
        "outage": "hit by an outage",
        "unexpected": "not as expected",
        "reused": "reused from the trace",
    }
    said += [f"{counts[tag]:,} {words}" for tag, words in rare.items() if counts[tag]]
    lines = [f"{counted(summary.rows, 'row')}: {', '.join(said)}"]
    outcomes = [*_VOTE_OUTCOMES, *["over_limit"] * bool(counts["vote:over_limit"])]
    if any(counts[f"vote:{outcome}"] for outcome in outcomes):
        votes = ", ".join(f"{counts[f'vote:{name}']:,} {name}" for name in outcomes)
        lines.append(f"votes: {votes}; {counted(counts['vote:first'], 'tie')} settled by the first")
    if usage is not None:
        lines.append(usage_text(usage))
    if summary.halted:
        lines.append(f"solvi: stopped: {summary.halted}")
    if summary.halted or counts["outage"]:
        lines.append("run it again with --resume to decide what is left")
    return "\n".join(lines)


def usage_text(usage: Usage) -> str:
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    return (
        f"models: {counted(usage.requests, 'request')}, {usage.cached:,} stored replies, "
        f"{usage.input_tokens:,} tokens in{cached}, {usage.output_tokens:,} out, "
        f"cost {usage.cost:.4f}"
    )
