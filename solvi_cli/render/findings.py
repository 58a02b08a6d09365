"""The reports of `test`, `replay` and `diff`, worded as gates."""

from typing import TYPE_CHECKING, Any

from solvi_cli.errors import Exit
from solvi_cli.features.blocks import answer_text
from solvi_cli.render.gate import Finding, Gate, Listing
from solvi_cli.trace.verification import Problem
from solvi_cli.values.display import as_text, counted, shortened

if TYPE_CHECKING:
    from solvi_cli.audit.diff import DiffReport
    from solvi_cli.audit.flips import Flip
    from solvi_cli.audit.replay import ReplayReport
    from solvi_cli.evaluate.cases import CaseReport

_COUNTS = ("flipped", "allowed")


def cases_gate(report: "CaseReport") -> Gate:
    failures, ok = report.failures, report.exit_code == Exit.DECIDED
    headline = f"{report.passed:,} of {counted(report.passed + len(failures), 'case')} passed"
    if report.min_pass_rate < 1:
        headline += f": {report.pass_rate:.1%}, and {report.min_pass_rate:.1%} must"
    rows = [(as_text(failure["id"]), failure["where"], failure["why"]) for failure in failures]
    findings = [
        Finding(case_key(f["where"], f["id"]), as_text(f["id"]), f["why"], f["kind"] != "wrong")
        for f in failures
    ]
    gate = Gate(ok, headline, findings, [Listing("Failed cases", ("case", "at", "why"), [*rows])])
    if report.halted:
        gate.notes.append(f"Stopped before the last case: {report.halted}")
        findings.append(Finding(None, "the remaining cases", report.halted, is_error=True))
    elif report.never_false:
        gate.notes.append(f"Checks that no case made false: {', '.join(report.never_false)}")
    return gate


def case_key(where: str, row_id: Any) -> str:
    """Neither is enough alone: ids may repeat, and a JSON array may be on one line."""
    return f"{where} {row_id}"


def replay_gate(report: "ReplayReport") -> Gate:
    followed = report.decisions - len(report.mismatches)
    rows = [(as_text(m["id"]), m["step"], m["why"]) for m in report.mismatches]
    gate = Gate(
        report.ok,
        f"{followed:,} of {counted(report.decisions, 'decision')} follow",
        [
            Finding(m["record"], as_text(m["id"]), f"{m['step']}: {m['why']}")
            for m in report.mismatches
        ],
        [Listing("Mismatches", ("row", "step", "why"), [*rows])],
    )
    if report.outage:
        gate.findings.append(Finding(None, "models", report.outage, is_error=True))
    return _with_trace(gate, report.decisions + report.erased, report.problems, report.changed)


def diff_gate(report: "DiffReport") -> Gate:
    counts = {
        "flipped": len({flip["record"] for flip in report.flipped}),
        "allowed": len({flip["record"] for flip in report.allowed}),
        "undecidable": len(report.undecidable),
    }
    said = ", ".join(f"{n:,} {word}" for word, n in counts.items() if n) or "none would change"
    flips = [
        (as_text(flip["id"]), flip["question"], *_change(flip), flip["step"], flip["why"])
        for flip in report.flipped
    ]
    undecidable = [(as_text(entry["id"]), entry["why"]) for entry in report.undecidable]
    directions = [
        (e["question"], *map(answer_text, (e["was"], e["now"])), *(f"{e[k]:,}" for k in _COUNTS))
        for e in report.summary
    ]
    findings = [
        Finding(flip["record"], row[0], "{1}: {2} -> {3}, at {4}: {5}".format(*row))
        for flip, row in zip(report.flipped, flips, strict=True)
    ]
    findings += (Finding(u["record"], as_text(u["id"]), u["why"], True) for u in report.undecidable)
    listings = [
        Listing("Flipped", ("row", "question", "was", "now", "step", "why"), [*flips]),
        Listing("Undecidable", ("row", "why"), [*undecidable]),
        Listing("By question and direction", ("question", "was", "now", *_COUNTS), [*directions]),
    ]
    gate = Gate(report.ok, f"{counted(report.decisions, 'decision')}: {said}", findings, listings)
    if report.new_questions:
        gate.notes.append(f"New, so not compared: {', '.join(report.new_questions)}")
    if report.status_changed:
        gate.notes.append(f"The same answer with another status: {report.status_changed:,}")
    return _with_trace(gate, report.decisions, report.problems, report.changed)


def _change(flip: "Flip") -> tuple[str, str]:
    was, now = answer_text(flip["was"]), answer_text(flip["now"])
    if was == now and "was_value" in flip:
        was += f": {shortened(as_text(flip['was_value']), 80)}"
        now += f": {shortened(as_text(flip['now_value']), 80)}"
    return was, now


def _with_trace(gate: Gate, decisions: int, problems: list[Problem], changed: list[str]) -> Gate:
    rows = [(str(problem["line"]), problem["why"]) for problem in problems]
    gate.listings.append(Listing("The chain is broken", ("line", "why"), [*rows]))
    gate.findings += (Finding(None, f"chain, line {line}", why) for line, why in rows)
    if problems:
        gate.headline += "; the chain is broken"
    elif not decisions:
        gate.findings.append(Finding(None, "trace", "it holds no decision, so nothing was checked"))
    if changed:
        gate.notes.append(f"Changed since the trace: {', '.join(changed)}")
    return gate
