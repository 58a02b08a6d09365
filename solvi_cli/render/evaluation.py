"""An evaluation as JSON, and worded for the terminal, Markdown and JUnit."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from solvi_cli.errors import Exit
from solvi_cli.evaluate.evaluation import Evaluation, GateResult
from solvi_cli.evaluate.scores import (
    CONFIDENCE,
    Comparison,
    Counts,
    QuestionScores,
    Scores,
    Share,
)
from solvi_cli.render.gate import Finding, Gate, Listing
from solvi_cli.render.outline import money
from solvi_cli.values.display import as_text, counted

_WIDEST_MATRIX = 6  # answers; with more, the commonest confusions are listed
_MOST_IDS = 12
SHARES = {
    "accuracy": "right",
    "risk": "wrong",
    "escalation": "escalated",
    "error": "wrong, of the answered",
}


def evaluation_json(found: Evaluation) -> dict[str, Any]:
    questions = {name: _question_json(own) for name, own in found.scores.questions.items()}
    for name, compared in found.comparisons.items():
        differences = {"won": compared.won, "lost": compared.lost, "p": compared.right.p}
        questions[name]["against"] = asdict(compared.other) | differences
    result = {
        "ok": found.exit_code == Exit.DECIDED,
        **_run_json(found.scores),
        "trace": found.trace and str(found.trace),
        "questions": questions,
        "gates": [gate._asdict() for gate in found.gates],
        "notes": list(notes_of(found)),
    }
    if found.other:
        trace = found.other_trace and str(found.other_trace)
        result["against"] = _run_json(found.other) | {"trace": trace}
    return result


def _run_json(scores: Scores) -> dict[str, Any]:
    usage = scores.usage
    # No reply costs nothing, where a reply without a price costs an unknown sum.
    cost = usage["cost"] if usage["replies"] or usage["cost"] else 0.0
    return {
        "rows": scores.rows,
        "bad_rows": scores.bad_rows,
        "outages": scores.outages,
        "requests": usage["replies"],
        "input_tokens": usage["input_tokens"],
        "output_tokens": usage["output_tokens"],
        "cost": cost and float(f"{cost:.12g}"),
        "seconds": scores.latency(),
    }


def _question_json(scores: QuestionScores) -> dict[str, Any]:
    shares = scores.counts.shares
    return {
        **asdict(scores.counts),
        **{name: share.value for name, share in shares.items()},
        "intervals": {name: share.interval for name, share in shares.items()},
        "options": {
            option: asdict(own) | {"precision": own.precision.value, "recall": own.recall.value}
            for option, own in sorted(scores.options.items())
        },
        "confusion": {label: dict(answers) for label, answers in sorted(scores.confusion.items())},
        "by": {group: asdict(counts) for group, counts in sorted(scores.groups.items())},
        "wrong_rows": scores.wrong_rows,
        "escalated_rows": scores.escalated_rows,
    }


def gate_key(gate: GateResult) -> str:
    return f"{gate.question} {gate.gate}"


def evaluation_gate(found: Evaluation) -> Gate:
    listings = [
        listing
        for name, scores in found.scores.questions.items()
        for listing in _listings(name, scores, found)
    ]
    listings.append(cost_listing(found))
    rows = [(g.question, g.gate, "passed" if g.ok else "failed", g.why) for g in found.gates]
    listings.append(Listing("Gates", ("question", "gate", "result", "why"), [*rows]))
    findings = [Finding(gate_key(g), gate_key(g), g.why) for g in found.gates if not g.ok]
    findings += (Finding(None, "rows", why, is_error=True) for why in _unjudged(found))
    ok = found.exit_code == Exit.DECIDED
    return Gate(
        None if ok and not found.gates else ok,
        _headline(found),
        findings,
        listings,
        list(notes_of(found)),
    )


def _headline(found: Evaluation) -> str:
    said = [
        f"{name}: {own.counts.right:,} right, {own.counts.wrong:,} wrong, "
        f"{own.counts.escalated:,} escalated"
        for name, own in found.scores.questions.items()
    ]
    return "; ".join([counted(found.scores.rows, "row"), *said])


def _listings(name: str, scores: QuestionScores, found: Evaluation) -> Iterator[Listing]:
    compared = found.comparisons.get(name)
    yield _outcomes(name, scores.counts, compared)
    if compared:
        sides = (("won", compared.won), ("lost", compared.lost))
        rows = [(side, f"{len(ids):,}", _some(ids)) for side, ids in sides]
        yield Listing(comparison_text(compared).capitalize(), ("rows", "count", "ids"), [*rows])
    options = [
        (option, f"{o.labelled:,}", f"{o.escalated:,}", percent(o.precision), percent(o.recall))
        for option, o in sorted(scores.options.items(), key=lambda pair: pair[1].recall.value or 0)
    ]
    yield Listing("By option", ("label", "rows", "escalated", "precision", "recall"), [*options])
    yield _confusion(scores)
    groups = [
        (group, *(f"{n:,}" for n in asdict(counts).values()), *_share(counts.shares["accuracy"]))
        for group, counts in sorted(scores.groups.items(), key=lambda pair: -pair[1].rows)
    ]
    columns = ("group", "right", "wrong", "escalated", "accuracy", f"{CONFIDENCE:.0%} interval")
    yield Listing("By group", columns, [*groups])
    wrong = [(as_text(row["id"]), row["why"]) for row in scores.wrong_rows[:5]]
    yield Listing("Some wrong rows", ("row", "why"), [*wrong])


def _outcomes(name: str, counts: Counts, compared: Comparison | None) -> Listing:
    columns = ("outcome", "rows", "share", f"{CONFIDENCE:.0%} interval")
    rows: list[tuple[str, ...]] = []
    for key, words in SHARES.items():
        share, other = counts.shares[key], [compared.other.shares[key]] if compared else []
        beside = (f"{each.part:,} ({percent(each)})" for each in other)
        rows.append((words, f"{share.part:,}", *_share(share), *beside))
    return Listing(f"Question {name}", columns + ("other spec",) * bool(compared), rows)


def _confusion(scores: QuestionScores) -> Listing:
    cells = [(label, *cell) for label, row in scores.confusion.items() for cell in row.items()]
    ranked = sorted(cells, key=lambda cell: -cell[2])
    names = sorted({name for label, answer, _ in cells for name in (label, answer)})
    if len(names) > _WIDEST_MATRIX:
        rows = [(label, answer, f"{n:,}") for label, answer, n in ranked if label != answer]
        return Listing("Commonest confusions", ("label", "answer", "rows"), [*rows])
    matrix = [
        (label, *(f"{scores.confusion[label][name]:,}" for name in names))
        for label in sorted(scores.confusion)
    ]
    return Listing("Confusion: a line for each label", ("label", *names), [*matrix])


def cost_listing(found: Evaluation) -> Listing:
    def line(name: object, scores: Scores) -> tuple[str, ...]:
        run = _run_json(scores)
        return (
            str(name),
            *(f"{run[key]:,}" for key in ("requests", "input_tokens", "output_tokens")),
            "no price" if run["cost"] is None else money(run["cost"]),
            *(duration(run["seconds"][key]) for key in ("median", "p90")),
        )

    columns = ("spec", "requests", "tokens in", "tokens out", "cost", "median row", "90% under")
    rows = map(line, (found.spec, found.other_spec), found.runs)
    return Listing("Cost and time", columns, list(rows))


def comparison_text(compared: Comparison) -> str:
    verdict = ("no clear difference from", "better than", "worse than")[compared.right.direction]
    if compared.is_worse and compared.right.direction >= 0:
        verdict = "wrong more often than"
    return f"{verdict} the other spec ({compared})"


def notes_of(found: Evaluation) -> Iterator[str]:
    yield from _unjudged(found)
    for name, scores in found.scores.questions.items():
        if scores.failures:
            yield f"`correct` of {name} failed on {counted(scores.failures, 'row')}, counted wrong"
    for spec, run in zip((found.spec, found.other_spec), found.runs, strict=False):
        if run.unpriced and run.usage["cost"] is not None:
            yield f"{spec}: the cost leaves out {counted(run.unpriced, 'request')} without a price"
        if tokens := run.overhead.input_tokens + run.overhead.output_tokens:
            cost = f" (cost {money(run.overhead.cost)})" * bool(run.overhead.cost)
            yield f"{spec}: {counted(tokens, 'token')}{cost} went to probes and discarded replies"
    if found.by and found.scores.rows and not found.scores.has_groups:
        yield f"--by {found.by}: no row has this field"
    if found.trace and found.scores.rows:
        yield f"To see why a row came out as it did: solvi explain {found.trace} ID"


def _unjudged(found: Evaluation) -> Iterator[str]:
    for name, run in zip((found.spec, found.other_spec), found.runs, strict=False):
        if run.bad_rows:
            yield f"{name}: {counted(run.bad_rows, 'bad row')} could not be judged"
        if run.outages or run.halted:
            why = run.halted or f"{counted(run.outages, 'row')} hit an outage"
            yield f"{name}: the scores are incomplete: {why}; --resume decides what is left"


def percent(share: Share) -> str:
    return "-" if share.value is None else f"{share.value:.1%}"


def interval_text(share: Share) -> str:
    return "{:.1%} to {:.1%}".format(*share.interval) if share.whole else ""


def duration(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def _share(share: Share) -> tuple[str, str]:
    return percent(share), interval_text(share)


def _some(ids: list[Any]) -> str:
    return ", ".join(map(as_text, ids[:_MOST_IDS])) + ", ..." * (len(ids) > _MOST_IDS)
