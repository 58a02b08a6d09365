"""Setting a memory's abstain threshold, by leaving each case out in turn."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from solvi_cli.calibrate.tuning import split, tune
from solvi_cli.errors import SolviError
from solvi_cli.features.decider.opinion import Opinion
from solvi_cli.features.memory.file import Calibration
from solvi_cli.features.memory.memory import Memory
from solvi_cli.features.memory.recall import Recall
from solvi_cli.features.memory.settings import MemorySettings
from solvi_cli.features.promise import Limit
from solvi_cli.stats.neighbours import DECIMALS, Floats, Indexes
from solvi_cli.stats.proposals import weigh
from solvi_cli.stats.risk import Curve, Point

_USUAL_RISK, _CONFIDENCE = 0.05, 0.95
_SIGNIFICANT = 0.05
# Each case left out is compared with all others, so only a sample is. The promise holds for any
# random sample, and at this size a risk of 5% is known to a fifth of a point.
_MOST_LEFT_OUT = 10_000
_OVERRULES = (
    "the memory overruled {share:.0%} of the decider's right answers; if its cases are mostly "
    "mistakes, add confirmed answers or a labelled sample of ordinary traffic"
)
_CONFUSES = (
    "different inputs get the same probabilities, and with those the memory was wrong for "
    "{share:.0%}; set `text: true`, or try --tune"
)


@dataclass(frozen=True)
class MemoryCalibration:
    curve: Curve
    chosen: Point
    supplied: Point | None  # the same for the answers that it gives in the decider's place
    guarantee: str | None
    settings: MemorySettings
    tuned: dict[str, Any]
    nearest: dict[str, float | None]
    notes: list[str]


class _LeftOut:
    """Some of the cases, each with the nearest of the others."""

    def __init__(self, recall: Recall, rows: Indexes, settings: MemorySettings) -> None:
        self.recall, self.rows, self.settings = recall, rows, settings
        ((self._labels, self.distances),) = recall.leave_one_out(
            rows, settings, [settings.text_share]
        )

    def curve(self, among: np.ndarray | slice = slice(None)) -> Curve:
        return self._curve(self._labels, self.distances, among)

    def trials(self) -> Iterator[tuple[str, Curve]]:
        """Two ways in which fresh inputs differ from these cases. The promise must survive both."""
        recall, rows, settings = self.recall, self.rows, self.settings
        yield _OVERRULES, self.curve(recall.confirmed[rows])
        if (alike := recall.lookalikes(settings)[rows]).any():
            labels, distances = self._labels.copy(), self.distances.copy()
            ((labels[alike], distances[alike]),) = recall.leave_one_out(
                rows[alike], settings, [settings.text_share], alike=True
            )
            yield _CONFUSES, self._curve(labels, distances, slice(None))

    def _curve(self, labels: Indexes, distances: Floats, among: np.ndarray | slice) -> Curve:
        found = weigh(labels[among], distances[among], self.settings.radius)
        wrong = found.label != self.recall.labels[self.rows][among]
        agree = found.agree(self.settings.min_agreement)
        pairs = zip(found.strength[agree].tolist(), wrong[agree].tolist(), strict=True)
        return Curve.of(pairs, len(wrong))


def calibrate_memory(
    memory: Memory, max_risk: float | None, max_error: float | None, tuning: bool | None
) -> MemoryCalibration:
    """Saves the threshold in the memory's file. Other writers wait until it is set.

    With neither limit, or with `tuning` None, that of the last calibration is kept.
    """
    with memory.editing() as contents:
        if memory.outdated:
            raise SolviError(f"{memory.name}: {memory.outdated}")
        if (last := contents.header.calibration) and max_risk is None and max_error is None:
            max_error = last.max_error
        limit = Limit(max_error, _CONFIDENCE) if max_error else Limit(max_risk or _USUAL_RISK)
        result = _calibrated(memory, limit, tuning)
        if last and last.tuned and not memory.calibration and tuning is None:
            result.notes.append("the spec's new settings replace the tuned ones; try --tune again")
        threshold = result.chosen.threshold
        contents.header.calibration = Calibration(
            min_strength=threshold if math.isfinite(threshold) else None,
            guarantee=result.guarantee,
            tuned=result.tuned,
            settings=memory.settings_digest,
            cases=memory.cases_digest,
            max_error=max_error,
            supplied_below=memory.decider.thresholds if result.supplied and max_error else None,
        )
    return result


def _calibrated(memory: Memory, limit: Limit, tuning: bool | None) -> MemoryCalibration:
    recall, notes, needed = memory.recall, list[str](), limit.cases_needed()
    rows, tuned = _tuned(memory, limit, tuning, notes)
    most = max(_MOST_LEFT_OUT, 50 * needed)
    if len(rows) > most:  # cases are in the order of their ids, which are digests
        rows = rows[np.linspace(0, len(rows) - 1, most).astype(np.intp)]
    settings = memory.settings.model_copy(update=tuned)
    left_out = _LeftOut(recall, rows, settings)
    curve, nearest = left_out.curve(), _nearest(left_out.distances[:, 0])
    chosen = curve.never if recall.bias else limit.lowest_threshold(curve)
    for fault, trial in left_out.trials() if chosen.answered else ():
        seen = trial.at(chosen.threshold)
        if limit.is_exceeded(seen, _SIGNIFICANT):
            chosen = limit.lowest_threshold(curve, limit.lowest_threshold(trial).threshold)
            notes.append(f"the threshold was raised: {fault.format(share=limit.measure(seen))}")
    supplied = None
    if (unsure := _where_it_answers(memory, rows)).any():
        answers = left_out.curve(unsure)
        if limit.confidence is not None and chosen.answered:
            chosen = curve.at(limit.lowest_threshold(answers, chosen.threshold).threshold)
            if not chosen.answered:
                notes.append(
                    f"where the decider is unsure ({unsure.sum():,} cases), no threshold shows "
                    f"{limit}; add cases, or try --tune"
                )
        supplied = replace(answers.at(chosen.threshold), n=len(rows))
    if recall.bias:
        notes.append(f"the memory makes no promise and proposes nothing: {recall.bias}")
    if len(rows) < needed:
        notes.append(f"{limit} needs at least {needed} cases, not {len(rows)}")
    if len(rows) and (nearest["min"] is None or nearest["min"] >= settings.radius):
        notes.append(_why_isolated(nearest["min"], settings.radius))
    if not chosen.answered and not notes:
        notes.append(f"no threshold keeps to {limit}; add cases, or try --tune")
    guarantee = _promise(limit, chosen, supplied) if chosen.answered else None
    return MemoryCalibration(curve, chosen, supplied, guarantee, settings, tuned, nearest, notes)


def _tuned(
    memory: Memory, limit: Limit, tuning: bool | None, notes: list[str]
) -> tuple[Indexes, dict[str, Any]]:
    """The cases to set the threshold on, and settings that were chosen on the others."""
    recall, needed = memory.recall, limit.cases_needed()
    kept = memory.calibration.tuned if memory.calibration and tuning is not False else {}
    if not kept and not (tuning and not recall.bias):
        return np.arange(len(recall.cases)), {}
    for_tuning, for_threshold = split(recall)
    if not tuning or recall.bias:
        return for_threshold, kept
    if min(len(for_tuning), len(for_threshold)) >= needed:
        return for_threshold, tune(recall, for_tuning, memory.settings, limit)
    notes.append(f"nothing was tuned: --tune needs at least {3 * needed} different cases")
    return (for_threshold if kept else np.arange(len(recall.cases))), kept


def _where_it_answers(memory: Memory, rows: Indexes) -> np.ndarray:
    def is_unsure(row: int) -> bool:
        opinion = Opinion.of(memory.question, memory.recall.cases[row].probabilities.tolist())
        opinion.hold_to(*memory.decider.thresholds)
        return opinion.unsure

    may_answer = memory.settings.mode == "answer"
    return np.array([may_answer and is_unsure(row) for row in rows.tolist()], bool)


def _promise(limit: Limit, chosen: Point, supplied: Point | None) -> str:
    cases = round(chosen.n)
    if supplied and limit.confidence is not None:
        return limit.promise(cases, None, "supplied answer")
    promise = limit.promise(cases, chosen.error, "proposal")
    if supplied and supplied.answered:
        return f"{promise}, and of those that became answers, {supplied.error:.1%}"
    return promise


def _nearest(distances: Floats) -> dict[str, float | None]:
    found = np.sort(distances[np.isfinite(distances)]).tolist()
    if not found:
        return dict.fromkeys(("min", "median", "max"))
    median = (found[len(found) // 2] + found[(len(found) - 1) // 2]) / 2
    return {"min": found[0], "median": round(median, DECIMALS), "max": found[-1]}


def _why_isolated(nearest: float | None, radius: float) -> str:
    if nearest is None:
        return "every case is a twin of every other, so none can vouch for another; add other cases"
    return (
        f"no case has another within the radius {radius:g} (the nearest two are {nearest:g} "
        "apart), so the memory proposes nothing; raise `radius`, or try --tune"
    )
