"""Calibrating from a labelled file, which must stand for the traffic to come."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from solvi_cli.calibrate.facts import HOW_TO_LABEL, row_digest
from solvi_cli.calibrate.guarantees import Calibrated, last_calibration
from solvi_cli.calibrate.observations import Example, Observation, observe
from solvi_cli.calibrate.thresholds import Fit, fit, fit_groups
from solvi_cli.errors import BadRow, SolviError
from solvi_cli.evaluate.judge import Judge, with_row_fields
from solvi_cli.features.guarantee.file import Calibration, Sample
from solvi_cli.features.guarantee.guarantee import Guarantee
from solvi_cli.features.promise import Limit
from solvi_cli.spec.loader import Spec
from solvi_cli.tables.labelled import read_labelled
from solvi_cli.tables.row import ReadOptions, Row
from solvi_cli.values.codec import encode
from solvi_cli.values.jsontext import Json

_SIGNIFICANT = 3.1  # standard errors: once in a thousand by chance
_BY_CHANCE = 0.001
_MOST_REFUTED = 0.1  # a new sample may have a few inputs in common with an old one
_ADDED_ESCALATIONS = (
    "the {:,} rows added to the earlier sample escalate far more often than it does, so they were "
    "not allowed to lower the threshold; `solvi calibrate --trace` learns from reviewed "
    "escalations, and a new random sample from changed traffic"
)
_REFUTED_ROWS = (
    "{:,} of these rows gave the promise that spot checks showed broken, so nothing is promised, "
    "and every answer is drawn for a spot check; once those are reviewed, run `solvi calibrate "
    "--trace`, or calibrate on new rows alone"
)


def from_labelled(
    spec: Spec,
    questions: Sequence[str],
    path: Path,
    reading: ReadOptions,
    column: str | None,
    advance: Callable[[], None],
) -> dict[str, Calibrated]:
    """Every label is read before any model is paid."""
    typed = with_row_fields(spec, questions)
    rows = read_labelled(
        path, typed, reading, column, questions[0] if len(questions) == 1 else None
    )
    judges = {name: Judge(typed, name, column) for name in questions}
    examples: dict[object, Example] = {}
    count = 0
    for count, (row, labels) in enumerate(rows, 1):
        key = row_digest(spec, row.data) if "id" in row.data else count
        example = _example(row, labels, judges)
        earlier = examples[key].judges if key in examples else {}
        examples[key] = Example(row, {**earlier, **example.judges})
    notes = _about_repeats(spec, [example.row for example in examples.values()], count)
    observed = observe(typed, list(examples.values()), advance)
    guarantees = spec.linker.all(Guarantee)
    for name in set(questions) - observed.keys():
        raise SolviError(f"no row has a label for '{name}'; {HOW_TO_LABEL}")
    return {name: _calibrated(spec, guarantees[name], observed[name], notes) for name in questions}


def _example(row: Row, labels: dict[str, Any], judges: dict[str, Judge]) -> Example:
    try:
        if row.problem:
            raise BadRow(row.problem)
        if row.data.keys() >= {"record", "question", "reason"}:
            raise BadRow(
                "rows from `review --export` are no random sample; record them with "
                "`solvi correct --from`, then run `solvi calibrate --trace`"
            )
        usable = [name for name, judge in judges.items() if judge.can_judge(labels.get(name))]
        if not usable:
            raise BadRow(f"this row has no label; {HOW_TO_LABEL}")
    except BadRow as error:
        raise BadRow(f"{row.where}: {error}") from None
    return Example(
        row, {q: partial(judges[q].verdict, row.data, label=labels.get(q)) for q in usable}
    )


def _about_repeats(spec: Spec, rows: Sequence[Row], read: int) -> list[str]:
    if read > len(rows):
        return [
            f"{read - len(rows):,} rows repeat the id and inputs of another; "
            "each counts once, with its last label"
        ]
    if 2 * (distinct := len({row_digest(spec, row.data) for row in rows})) <= len(rows):
        return [
            f"the {len(rows):,} rows have only {distinct:,} different inputs; "
            "an `id` for each tells copies from rows that happen to be equal"
        ]
    return []


def _calibrated(
    spec: Spec, guarantee: Guarantee, observed: list[Observation], notes: list[str]
) -> Calibrated:
    result = Calibrated.of(spec, guarantee, observed, notes)
    last = last_calibration(spec, guarantee)
    result.sample = sample = Sample(sorted(spec.inputs.by_name))
    rows = [encode(seen.row.data) for seen in observed]
    sample.packed = b"".join(sorted(map(sample.mark_of, rows)))
    if last and last.sample:
        kept, added = _split(observed, rows, last.sample)
        if added and 2 * len(kept) > len(last.sample.marks):
            before = fit_groups(guarantee, kept)
            if _are_withheld_more(added, kept, before):
                # They were picked, or traffic has become harder. The stricter threshold suits both.
                result.hold_to({group: fit for group, fit in before.items() if fit.chosen.answered})
                result.notes.append(_ADDED_ESCALATIONS.format(len(added)))
                result.sample = last.sample
    if last and result.refutation and _repeats_format_1(result.whole, last):
        result.refutation = msgspec.structs.replace(result.refutation, sample=sample)
    if last and result.refutation and result.refutation.sample:
        refuted, _ = _split(observed, rows, result.refutation.sample)
        if _show_the_break(refuted, last, guarantee.limit):
            result.refutation = msgspec.structs.replace(result.refutation, sample=None)
        elif len(refuted) > _MOST_REFUTED * len(observed):
            result.on_probation = True
            result.notes.append(_REFUTED_ROWS.format(len(refuted)))
    return result


def _repeats_format_1(new: Fit, last: Calibration) -> bool:
    """That format does not say which rows it had, but the same rows give the same figures."""
    is_same = (new.rows, new.chosen.risk) == (last.n, last.risk)
    return last.is_from_format_1 and is_same and new.chosen.coverage == last.answered


def _split(
    observed: list[Observation], rows: list[Json], earlier: Sample
) -> tuple[list[Observation], list[Observation]]:
    """Those that the earlier sample had too, and the others."""
    unmatched = Counter(earlier.marks)
    kept: list[Observation] = []
    added: list[Observation] = []
    for seen, mark in zip(observed, map(earlier.mark_of, rows), strict=True):
        unmatched[mark] -= 1
        (kept if unmatched[mark] >= 0 else added).append(seen)
    return kept, added


def _show_the_break(observed: list[Observation], last: Calibration, limit: Limit) -> bool:
    """They do if they were labelled anew, or if it was the decider that changed."""
    for group in {seen.group for seen in observed}:
        own = [seen for seen in observed if seen.group == group]
        if (threshold := last.threshold_for(group)) is not None and limit.is_exceeded(
            fit(limit, own).curve.at(threshold), _BY_CHANCE
        ):
            return True
    return False


def _are_withheld_more(
    added: list[Observation], kept: list[Observation], fits: dict[str | None, Fit]
) -> bool:
    """As reviewed escalations are. They would dilute the errors of the answered rows."""
    thresholds = {group: fit.chosen.threshold for group, fit in fits.items() if fit.chosen.answered}

    def answered(observed: list[Observation]) -> list[bool]:
        return [
            any(stage.answered and stage.signal >= thresholds[seen.group] for stage in seen.stages)
            for seen in observed
            if seen.group in thresholds
        ]

    old, new = answered(kept), answered(added)
    if not old or not new:
        return False
    pooled = sum(old + new) / len(old + new)
    noise = math.sqrt(pooled * (1 - pooled) * (1 / len(old) + 1 / len(new)))
    return sum(old) / len(old) - sum(new) / len(new) > _SIGNIFICANT * noise
