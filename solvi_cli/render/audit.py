"""What `verify` and `replay` found, as JSON and for a terminal."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from solvi_cli.render.console import Output, styled
from solvi_cli.trace.verification import Problem, Verification

if TYPE_CHECKING:
    from rich.text import Text

    from solvi_cli.audit.replay import ReplayReport

_MAX_LISTED = 20


def show_verification(found: Verification, output: Output) -> None:
    if output.as_json:
        output.json({"ok": found.ok, **asdict(found)})
        return
    counts = f"{found.records:,} records, {found.decisions:,} of them decisions"
    counts += _erased(found.erased)
    output.show(
        _verdict("chain intact", found.ok, counts),
        *_listed(_problem_lines(found.problems)),
        *_listed(found.notes),
        *([styled(f"head {found.head}", "dim")] if found.ok else []),
    )


def show_replay(report: "ReplayReport", output: Output) -> None:
    followed = report.decisions - len(report.mismatches)
    verdicts: dict[str, Any] = {
        "chain_intact": not report.problems,
        "same_code": not report.changed,
        "same_result": report.same_result,
    }
    if output.as_json:
        output.json({"ok": report.ok, **verdicts, **vars(report)})
        return
    results = (
        f"{followed:,} of {report.decisions:,} decisions follow from {', '.join(report.specs)}"
    )
    output.show(
        _verdict("chain intact", verdicts["chain_intact"], _erased(report.erased).lstrip(", ")),
        *_listed(_problem_lines(report.problems)),
        _verdict("same code", verdicts["same_code"], ", ".join(report.changed), bad="yellow"),
        _verdict(
            "same result", verdicts["same_result"], results if report.decisions else "no decisions"
        ),
        *_listed([f"row {m['id']}, step {m['step']}: {m['why']}" for m in report.mismatches]),
    )


def _erased(lines: int) -> str:
    return f", {lines:,} erased" if lines else ""


def _verdict(claim: str, holds: bool, detail: str, bad: str = "bold red") -> "Text":
    answer = styled("yes", "green") if holds else styled("no ", bad)
    return styled(f"{claim:14}") + answer + styled(f"  {detail}", "dim")


def _problem_lines(problems: list[Problem]) -> list[str]:
    return [f"line {problem['line']}: {problem['why']}" for problem in problems]


def _listed(lines: list[str]) -> list["Text"]:
    more = [f"and {len(lines) - _MAX_LISTED:,} more; --json lists them"] * (
        len(lines) > _MAX_LISTED
    )
    return [styled(f"  {line}") for line in lines[:_MAX_LISTED] + more]
