"""Setting a memory's abstain threshold, by leaving each case out in turn."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from solvi_cli.calibrate.tuning import split, tune
from solvi_cli.features.memory.file import Calibration
from solvi_cli.features.memory.memory import Memory
from solvi_cli.features.memory.recall import Recall
from solvi_cli.features.memory.settings import MemorySettings
from solvi_cli.stats.neighbours import DECIMALS, Floats
from solvi_cli.stats.proposals import weigh
from solvi_cli.stats.risk import Curve, Point, at_most, cases_for_risk

_SIGNIFICANT = 0.05
_OVERRULES = (
    "the memory overruled {risk:.0%} of the decider's right answers; if its cases are mostly "
    "mistakes, add confirmed answers or a labelled sample of ordinary traffic"
)
_CONFUSES = (
    "different inputs get the same probabilities, and among those the memory was wrong for "
    "{risk:.0%} of all cases; set `text: true`, or try --tune"
)


@dataclass(frozen=True)
class MemoryCalibration:
    curve: Curve
    chosen: Point
    guarantee: str | None
    settings: MemorySettings
    tuned: dict[str, Any]
    nearest: dict[str, float | None]
    notes: list[str]


def calibrate_memory(memory: Memory, max_risk: float, tuning: bool) -> MemoryCalibration:
    """Saves the threshold in the memory's file. Other writers wait until it is set."""
    with memory.editing() as contents:
        result = _calibrated(memory.recall, memory.settings, max_risk, tuning)
        if not tuning and memory.calibration and memory.calibration.tuned:
            result.notes.append(
                "the spec's settings replace the tuned ones; --tune tunes them anew"
            )
        threshold = result.chosen.threshold
        contents.header.calibration = Calibration(
            min_strength=threshold if math.isfinite(threshold) else None,
            guarantee=result.guarantee,
            tuned=result.tuned,
            settings=memory.settings_digest,
            cases=memory.cases_digest,
        )
    return result


def _calibrated(
    recall: Recall, settings: MemorySettings, max_risk: float, tuning: bool
) -> MemoryCalibration:
    rows, tuned, notes = np.arange(len(recall.cases)), {}, []
    needed = cases_for_risk(max_risk)
    if tuning and not recall.bias:
        for_tuning, for_threshold = split(recall)
        if min(len(for_tuning), len(for_threshold)) >= needed:
            rows, tuned = for_threshold, tune(recall, for_tuning, settings, max_risk)
            settings = settings.model_copy(update=tuned)
        else:
            notes.append(f"nothing was tuned: --tune needs at least {3 * needed} different cases")
    ((labels, distances),) = recall.leave_one_out(rows, settings, [settings.text_share])
    nearest = _nearest(distances[:, 0])

    def curve_among(counted: np.ndarray | slice) -> Curve:
        found = weigh(labels[counted], distances[counted], settings.radius)
        wrong, agree = (
            found.label != recall.labels[rows][counted],
            found.agree(settings.min_agreement),
        )
        pairs = zip(found.strength[agree].tolist(), wrong[agree].tolist(), strict=True)
        return Curve.of(pairs, len(wrong))

    curve = curve_among(slice(None))
    chosen = curve.never if recall.bias else curve.within_risk(max_risk)
    # Two ways in which fresh inputs differ from the cases left out. The promise must survive both.
    trials = {_OVERRULES: curve_among(recall.confirmed[rows])}
    if chosen.answered and (alike := recall.lookalikes(settings)[rows]).any():
        ((labels[alike], distances[alike]),) = recall.leave_one_out(
            rows[alike], settings, [settings.text_share], alike=True
        )
        trials[_CONFUSES] = curve_among(slice(None))
    for fault, trial in trials.items():
        seen = trial.at(chosen.threshold)
        if 1 - at_most(round(seen.wrong) - 1, round(seen.n), max_risk) < _SIGNIFICANT:
            chosen = curve.at(trial.within_risk(max_risk).threshold)
            notes.append(f"the threshold was raised: {fault.format(risk=seen.risk)}")
    if recall.bias:
        notes.append(f"the memory makes no promise and proposes nothing: {recall.bias}")
    if len(rows) < needed:
        notes.append(f"a risk of {max_risk:g} needs at least {needed} cases, not {len(rows)}")
    if len(rows) and (nearest["min"] is None or nearest["min"] >= settings.radius):
        notes.append(_why_isolated(nearest["min"], settings.radius))
    if not chosen.answered and not notes:
        notes.append(f"no threshold keeps the risk within {max_risk:g}; add cases, or try --tune")
    promise = (
        f"P(the memory answers and is wrong) <= {max_risk:g} "
        f"for inputs like its {len(recall.cases)} cases"
    )
    guarantee = promise if chosen.answered else None
    return MemoryCalibration(curve, chosen, guarantee, settings, tuned, nearest, notes)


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
