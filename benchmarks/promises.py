"""Whether promises hold on Banking77 in ordinary use, and how soon a broken one is caught."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean, median, stdev
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import Figure, data_folder
from benchmarks.workloads.banking import Desk, Pool, Rates, Row, call
from solvi_cli.stats.evidence import ErrorEvidence

RISK, ERROR = {"max_risk": 0.05}, {"max_error": 0.05}
ANSWERING = {"min_confidence": 0.5, "memory": {"mode": "answer"}}
WEEKS = 5


def measure(scratch: Path) -> list[Figure]:
    if (data := data_folder()) is None:
        return []
    pool = Pool(scratch, data)
    parts = (scenarios, groups, monitoring, long_histories, spot_checks, few_labels)
    return [figure for part in parts for figure in part(pool)]


def trials(pool: Pool, count: int, trial: Callable[[Desk], Any]) -> list[Any]:
    def run(seed: int) -> Any:
        desk = Desk(pool, f"{trial.__name__}-{seed}")
        result = trial(desk)
        shutil.rmtree(desk.folder)
        return result

    with ThreadPoolExecutor(2) as threads:
        return list(threads.map(run, range(count)))


def scenarios(pool: Pool) -> Iterator[Figure]:
    for count, trial, figure in (
        (5, one_file_for_memory_and_guarantee, _error),
        (5, the_memorys_own_max_error, _error),
        (10, escalations_added_weekly, _risk),
        (10, weekly_from_the_trace, _risk),
        (10, weekly_from_the_trace_for_max_error, _error),
        (5, cascade, _risk),
        (2, first_stage_alone, _risk),
        (1, weights_overwritten, _ended),
        (1, another_model_served, _ended),
        (1, twenty_rows_twenty_times, _ended),
    ):
        yield figure(trial.__doc__ or "", trials(pool, count, trial))


def one_file_for_memory_and_guarantee(desk: Desk) -> Rates:
    """one file for `memory add`, `calibrate-memory` and `calibrate`; the memory answers"""
    desk.write_decider(ERROR, **ANSWERING)
    labelled, fresh = desk.split(2_000)
    desk.solvi("memory", "add", rows=labelled)
    desk.solvi("calibrate-memory", "--tune")
    desk.calibrate(labelled)
    return desk.fresh(fresh)


def the_memorys_own_max_error(desk: Desk) -> Rates:
    """the answers that a memory supplies, at `--max-error 0.05`"""
    desk.write_decider(None, **{**ANSWERING, "min_confidence": 0.8})
    labelled, fresh = desk.split(5_000)
    desk.solvi("memory", "add", rows=labelled)
    desk.solvi("calibrate-memory", "--tune", "--max-error", 0.05)
    return desk.fresh(fresh, lambda answer: answer["memory"]["action"] == "answered")


def escalations_added_weekly(desk: Desk) -> Rates:
    """each week's escalations added to the labelled file"""
    desk.write_spec(RISK)
    threshold = desk.calibrate(labelled := desk.traffic(1_000))["threshold"]
    for _ in range(WEEKS):
        labelled += (r for r in desk.traffic(1_000) if desk.pool.confidence[r["place"]] < threshold)
        threshold = desk.calibrate(labelled)["threshold"]
    return desk.pool.rates(threshold)


def weekly_from_the_trace(desk: Desk, promise: dict[str, float] = RISK) -> Rates:
    """`monitor` and `calibrate --trace` every week, from a first week that people decide"""
    desk.write_spec(promise)
    threshold = np.inf
    for _ in range(WEEKS):
        desk.week(desk.traffic(1_000))
        desk.monitor()
        threshold = desk.calibrate().get("threshold", threshold)
    return desk.pool.rates(threshold)


def weekly_from_the_trace_for_max_error(desk: Desk) -> Rates:
    """the same for `max_error`"""
    return weekly_from_the_trace(desk, ERROR)


def cascade(desk: Desk, stages: Sequence[str] = ("weak", "strong")) -> Rates:
    """a cascade of a weak and a strong decider, with no thresholds of its own"""
    desk.write_decider(RISK, cascade=[call("probabilities", weights) for weights in stages])
    desk.calibrate(desk.traffic(2_000))
    return desk.fresh(desk.traffic(2_000))


def first_stage_alone(desk: Desk) -> Rates:
    """its first stage alone"""
    return cascade(desk, ["weak"])


def weights_overwritten(desk: Desk) -> Rates:
    """after the weights are overwritten"""
    desk.write_spec(RISK)
    desk.calibrate(desk.traffic(1_000))
    (desk.folder / "usual.npy").unlink()
    shutil.copy(desk.folder / "weak.npy", desk.folder / "usual.npy")
    return desk.fresh(desk.traffic(1_000))


def another_model_served(desk: Desk) -> Rates:
    """after a server reports another model"""
    desk.write_spec(
        RISK,
        {"expr": "said"},
        models={"m": {"call": "banking_decider.server"}},
        generators={"said": {"model": "m", "prompt": "{{ text }}"}},
    )
    rows = [row for row in desk.traffic(1_000) if row["text"] == row["text"].strip()]
    desk.calibrate(rows)
    assert desk.fresh(rows[:200]).answered > 0.5
    desk.served = "weak"
    return desk.fresh(rows[:200])


def twenty_rows_twenty_times(desk: Desk) -> Rates:
    """twenty rows, repeated twenty times, at `max_error`"""
    desk.write_spec(ERROR)
    desk.calibrate(desk.traffic(20) * 20)
    return desk.fresh(desk.traffic(1_000))


def groups(pool: Pool) -> Iterator[Figure]:
    def risks(thresholds: np.ndarray) -> list[float]:
        wrong = pool.wrong & (pool.confidence >= thresholds)
        return [wrong[pool.answers == intent].mean() for intent in pool.intents]

    def per_answer(desk: Desk) -> list[list[float]]:
        labelled = desk.traffic(6_000)
        desk.write_spec(RISK)
        overall = desk.calibrate(labelled)["threshold"]
        desk.write_spec({**RISK, "per": "intent"})
        own = {
            g: float(found["threshold"]) for g, found in desk.calibrate(labelled)["groups"].items()
        }
        return [risks(np.array([own.get(a, np.inf) for a in pool.answers])), risks(overall)]

    per, overall = np.mean(trials(pool, 20, per_answer), axis=0)
    what = "the mean, and the worst, of 77 intents' risks: with `per`, and without"
    ours, other = (f"{each.mean():.1%}; {each.max():.1%}" for each in (per, overall))
    yield Figure(what, ours, other, target="5%")


class Watched(NamedTuple):
    false_alarm: bool
    false_drift: bool
    labels_to_catch: float


def monitoring(pool: Pool) -> Iterator[Figure]:
    """Calibrated on the whole pool, so that the true risk is 5% until it is made 15%."""
    first = Desk(pool, "at-the-limit")
    first.write_spec(RISK)
    answered, risk = pool.rates(first.calibrate(first.rows(range(len(pool.rows))))["threshold"])
    moved = (0.15 - risk) / (answered - risk)

    def changed(desk: Desk, count: int) -> list[Row]:
        """Some rows now belong elsewhere, which the decider cannot see."""
        rows = desk.traffic(count)
        for row in rows:
            if desk.random.random() < moved:
                others = [intent for intent in pool.intents if intent != pool.answers[row["place"]]]
                row["expected"] = desk.random.choice(others)
        return rows

    def start(desk: Desk) -> None:
        desk.write_spec(RISK)
        shutil.copy(first.folder / "spec.calibration.json", desk.folder)

    def watched(desk: Desk, clean: int = 20_000) -> Watched:
        start(desk)
        answers = desk.week(desk.traffic(clean) + changed(desk, 5_000), escalations=False)
        series = desk.monitor()["series"]
        before = [moment for moment in series if moment["rows"] <= clean]
        caught = next((moment["checked"] for moment in series if moment["evidence"] == 1), np.inf)
        delay = caught - sum("spot_check" in answer for answer in answers[:clean])
        return Watched(before[-1]["evidence"] == 1, before[-1]["drift"] == 1, delay)

    def renewed(desk: Desk) -> Rates:
        start(desk)
        desk.week(desk.traffic(2_000))
        while not desk.monitor()["broken"]:
            desk.week(changed(desk, 2_000))
        desk.week(changed(desk, 500))
        share, wrong = pool.rates(desk.calibrate()["threshold"])
        return Rates(share, wrong + moved * (share - wrong))

    found = trials(pool, 40, watched)
    for what, count in (
        ("a broken promise", sum(trial.false_alarm for trial in found)),
        ("drift", sum(trial.false_drift for trial in found)),
    ):
        what = f"false alarms of {what} in 20,000 rows at a risk of 5%"
        yield Figure(what, f"{count} of {len(found)}", target="5%")
    delay = median(trial.labels_to_catch for trial in found if not trial.false_alarm)
    what = "then it goes to 15%: the median of spot checks until the alarm"
    yield Figure(what, f"{delay:.0f}", target="100; aim 60")
    yield _risk("`calibrate --trace` 500 rows after such an alarm", trials(pool, 10, renewed))


def long_histories(pool: Pool, answered: float = 0.75) -> Iterator[Figure]:
    """The detector alone, for more trials and rows than the commands could run."""
    rng = np.random.default_rng(0)

    def checks(count: int, risk: float, rate: float) -> np.ndarray:
        drawn = answered * rate
        escalated = rng.binomial(rng.geometric(drawn, count) - 1, (1 - answered) / (1 - drawn))
        return np.array([rng.random(count) < risk / answered, rate * escalated, [rate] * count])

    for rate, history in (0.05, 0), (0.05, 8_000), (0.5, 8_000):
        in_20_000_rows, false_alarms, delays = round(20_000 * answered * rate), [], []
        for _ in range(500):
            test = ErrorEvidence(0.05)
            levels = test.extend(*checks(history + in_20_000_rows, 0.05, rate))
            if not (levels[:history] == 1).any():
                false_alarms.append(levels.max() == 1)
            if levels.max() < 1:
                delays.append(test.extend(*checks(1_000, 0.15, rate)).argmax() + 1)
        what = f"simulated at `spot_check: {rate}` after {history:,} checks: false alarms; median"
        yield Figure(what, f"{fmean(false_alarms):.1%}; {median(delays):.0f}", target="5%; 100")


def spot_checks(pool: Pool) -> Iterator[Figure]:
    def sampled_and_full(desk: Desk) -> tuple[Rates, Rates]:
        desk.write_spec({**RISK, "spot_check": 0.1})
        desk.calibrate(desk.traffic(500))
        desk.week(rows := desk.traffic(2_000))
        return pool.rates(desk.calibrate()["threshold"]), pool.rates(
            desk.calibrate(rows)["threshold"]
        )

    sampled, full = zip(*trials(pool, 100, sampled_and_full), strict=True)
    what = "2,000 rows: from 10% spot checks, and from full labels"
    yield Figure(what, _risk("", sampled).ours, _risk("", full).ours, target="within 2 points")


def few_labels(pool: Pool) -> Iterator[Figure]:
    for size in (500, 1_000):

        def split(desk: Desk, size: int = size) -> tuple[Any, Any]:
            desk.write_spec(ERROR)
            rows = desk.traffic(size)
            places = [row["place"] for row in rows]
            sample = np.column_stack([pool.confidence[places], ~pool.wrong[places]])
            return desk.calibrate(rows)["threshold"], sample.tolist()

        thresholds, samples = zip(*trials(pool, 60, split), strict=True)
        (pool.folder / "splits.json").write_text(json.dumps(samples))
        ours = list(map(pool.rates, thresholds))
        for rule, theirs in pool.ask_peer("thresholds", "splits.json").items():
            others = list(map(pool.rates, theirs))
            ratio = fmean(r.answered for r in ours) / fmean(r.answered for r in others)
            what = f"`max_error: 0.05` from {size:,} labels, and {rule}; ours / theirs"
            target = "1.17x" if (rule, size) == ("Bonferroni", 1_000) else ""
            yield Figure(what, _error("", ours).ours, _error("", others).ours, ratio, target)


def _risk(what: str, found: Sequence[Rates]) -> Figure:
    risks = [rates.risk for rates in found]
    noise = stdev(risks) / len(risks) ** 0.5
    answered = f"{fmean(rates.answered for rates in found):.1%} answered"
    return Figure(
        what, f"{answered}; risk {fmean(risks):.2%} ± {noise:.2%}", target="5% on average"
    )


def _error(what: str, found: Sequence[Rates]) -> Figure:
    answered = f"{fmean(rates.answered for rates in found):.1%} answered"
    over = f"over 5% in {sum(rates.error > 0.05 for rates in found)} of {len(found)}"
    error = sum(rates.risk for rates in found) / (sum(rates.answered for rates in found) or 1)
    return Figure(what, f"{answered}; error {error:.1%}, {over}", target="over in 1 of 20")


def _ended(what: str, found: Sequence[Rates]) -> Figure:
    return Figure(what, f"{found[0].answered:.0%} answered", target="0%")
