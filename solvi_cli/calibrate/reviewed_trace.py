"""Calibrating from what people reviewed: each row is decided anew, and weighed by its chance."""

from collections.abc import Callable, Sequence
from functools import partial

from solvi_cli.calibrate.facts import is_of_another_spec, row_digest
from solvi_cli.calibrate.guarantees import Calibrated, last_calibration
from solvi_cli.calibrate.observations import Example, Observation, observe
from solvi_cli.calibrate.review_sample import ReviewSample, Sampled
from solvi_cli.engine.names import StepName
from solvi_cli.engine.tape import Recording, without_outages
from solvi_cli.errors import SolviError
from solvi_cli.evaluate.judge import Verdict
from solvi_cli.features.guarantee.guarantee import Guarantee
from solvi_cli.models.reply import Reply
from solvi_cli.review.corrections import latest_corrections
from solvi_cli.review.health import Health
from solvi_cli.review.monitor import Watches
from solvi_cli.review.queue import is_traffic, time_of
from solvi_cli.review.verdicts import bears_out
from solvi_cli.runtime.outcome import questions_for_a_person
from solvi_cli.spec.loader import Spec
from solvi_cli.tables.row import Row
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import Decision, is_final
from solvi_cli.trace.selection import Traces
from solvi_cli.values.codec import decode

_FEWEST_SPOT_CHECKS = 30


def from_trace(
    spec: Spec, questions: Sequence[str], traces: Traces, advance: Callable[[], None]
) -> dict[str, Calibrated]:
    samples = {name: ReviewSample(name) for name in questions}
    health, guarantees = _read(spec, traces, samples), spec.linker.all(Guarantee)
    chosen = {
        name: _chosen(spec, samples[name], health[name], guarantees[name]) for name in questions
    }
    results = {}
    for name, rows in chosen.items():
        examples = [
            Example(_row(spec, row.decision), {name: partial(_verdict, spec, name, row)})
            for row in rows
        ]
        observed = observe(spec, examples, advance)[name]
        _weigh(observed, rows)
        notes = samples[name].notes
        if undone := sum(_is_unlabelled(*pair) for pair in zip(observed, rows, strict=True)):
            notes.append(f"{undone:,} rows have no correction, and count as wrong if answered")
        results[name] = result = Calibrated.of(spec, guarantees[name], observed, notes)
        if not result.promise and (advice := result.whole.advice):
            raise SolviError(f"{name}: too few reviews, so nothing was saved; {advice}")
    return results


def _read(spec: Spec, traces: Traces, samples: dict[str, ReviewSample]) -> dict[str, Health]:
    corrections, watches = latest_corrections(TraceReader(traces)), Watches(spec)
    for header, record in TraceReader(traces).records():
        watches.add(header, record)
        if "kind" in record or not is_traffic(header):
            continue
        if not is_final(record) or is_of_another_spec(header, spec):
            continue
        key = row_digest(spec, {**record["input"], "id": record["id"]})
        for name in samples.keys() & record["answers"].keys():
            correction = corrections.get((record["hash"], name))
            samples[name].add(record, time_of(header, record), key, correction)
    return watches.health()


def _chosen(
    spec: Spec, sample: ReviewSample, health: Health, guarantee: Guarantee
) -> list[Sampled]:
    """Rows from before a promise broke would hide what broke it."""
    last = last_calibration(spec, guarantee)
    refutation = last and last.refutation
    onset = health.last_break.time if health.last_break else ""
    onset, since = max(onset, refutation.onset if refutation else ""), ""
    if onset:
        since = f" since {onset}, when the promise broke"
        sample.notes.append(f"only the rows{since}, were used")
    elif health.drift:
        sample.notes.append("the signal has drifted; --since leaves out the rows from before")
    rows = list(sample.rows(onset))[::-1]
    labels = sum(row.correction is not None for row in rows)
    whole = sum(row.least_chance == 1 for row in rows)  # from times when every row was reviewed
    needed = guarantee.limit.cases_needed()
    if sample.spot_checks is not None:
        needed = max(needed, _FEWEST_SPOT_CHECKS)
    if not labels or whole + (sample.spot_checks or 0) < needed:
        found = f"{sample.spot_checks or 0:,} spot checks among {labels:,} usable reviews{since}"
        advice = "Run `solvi review`, raise `spot_check`, or calibrate on a labelled file"
        if health.broken:
            advice = "Once `solvi monitor` has withdrawn the promise, every row is reviewed"
        raise SolviError(
            f"{sample.question}: {guarantee.limit} needs at least {needed} spot checks, or as many "
            f"rows that were all reviewed, and there are {found}; nothing was saved. {advice}"
        )
    return rows


def _row(spec: Spec, decision: Decision) -> Row:
    find_type = spec.linker.modules.find_type
    return Row(
        decision["hash"][:12],
        decode(decision["input"], find_type),
        "record",
        0,
        earlier=_reusable(decision.get("recorded", {})),
    )


def _reusable(recorded: Recording) -> Recording:
    """Servers' replies and `recorded` facts. Functions are called again: weights may be new."""

    def is_reusable(part: str, entry: object) -> bool:
        reply = Reply.on_tape(entry)
        return reply.model is not None if reply else StepName.parse(part).role is None

    return {
        part: {key: entry for key, entry in entries.items() if is_reusable(part, entry)}
        for part, entries in without_outages(recorded).items()
    }


def _verdict(spec: Spec, name: str, row: Sampled, decision: Decision) -> Verdict:
    """What no person has vouched for counts as wrong, such as another value than they saw."""
    if name in questions_for_a_person(decision):
        return Verdict("escalated")
    returns = spec.catalog.questions[name].returns or ""
    is_same = decision["facts"].get(returns) == row.decision["facts"].get(returns)
    is_right = row.correction and is_same and bears_out(row.correction, decision, spec)
    return Verdict("right" if is_right else "wrong")


def _weigh(observed: Sequence[Observation], rows: Sequence[Sampled]) -> None:
    """By 1 / chance, scaled so that the heaviest rows of each period and group weigh 1.

    Each period stands for the traffic on its own, so any mix of them does. This mix lets one whose
    rows were all reviewed count in full beside one that had only spot checks.
    """
    least: dict[tuple[int, str | None], float] = {}
    for seen, row in zip(observed, rows, strict=True):
        cell = row.period, seen.group
        least[cell] = min(least.get(cell, 1), row.least_chance)
    for seen, row in zip(observed, rows, strict=True):
        seen.weight = least[row.period, seen.group] / row.chance


def _is_unlabelled(seen: Observation, row: Sampled) -> bool:
    return row.correction is None and any(stage.answered for stage in seen.stages)
