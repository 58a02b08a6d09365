"""A question's calibration as a whole: its thresholds, what to warn of, and saving it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from solvi_cli.binding.spec_data import SpecData
from solvi_cli.calibrate.copies import without_copies
from solvi_cli.calibrate.observations import Observation
from solvi_cli.calibrate.thresholds import Fit, fit_groups
from solvi_cli.errors import SolviError, suggest
from solvi_cli.evaluate.judge import with_row_fields
from solvi_cli.features.guarantee.file import (
    Calibration,
    Refutation,
    Sample,
    Threshold,
    calibration_path,
    editing_calibration,
    read_calibrations,
    withdrawals_path,
)
from solvi_cli.features.guarantee.guarantee import Guarantee
from solvi_cli.review.verdicts import may_accept_others
from solvi_cli.spec.loader import Spec
from solvi_cli.stats.histogram import histogram_of
from solvi_cli.stats.risk import Curve, Point

_WEAK_SEPARATION = 0.6
_BY_CHANCE = 1e-4
_MOST_GROUPS_NAMED = 8


@dataclass
class Calibrated:
    guarantee: Guarantee
    observed: Sequence[Observation]
    fits: dict[str | None, Fit]  # by group; without `per`, one under None
    served: dict[str, list[str]]
    notes: list[str]
    sample: Sample | None = None  # None: that of the last labelled file is kept
    refutation: Refutation | None = None
    on_probation: bool = False

    @classmethod
    def of(
        cls, spec: Spec, guarantee: Guarantee, observed: Sequence[Observation], notes: list[str]
    ) -> Self:
        failed = [seen for seen in observed if seen.failure]
        first = f"{failed[0].row.where}: {failed[0].failure}" if failed else ""
        if failed and len(failed) == sum(any(s.answered for s in o.stages) for o in observed):
            raise SolviError(f"`correct` of '{guarantee.name}' failed on every row: {first}")
        if failed:
            counted = f"`correct` failed on {len(failed):,} rows, which count as wrong"
            notes = [*notes, f"{counted}; the first is {first}"]
        fits = fit_groups(guarantee, observed)
        result = cls(guarantee, observed, fits, _served(observed), list(notes))
        last = last_calibration(spec, guarantee)
        result.refutation = last.refutation if last else None
        if len(distinct := without_copies(spec, observed)) < len(observed) and result.hold_to(
            fit_groups(guarantee, distinct)
        ):
            result.notes.append(
                f"{len(observed) - len(distinct):,} rows without an `id` repeat the text and "
                "inputs of another, and the threshold holds without them too; if they are no "
                "copies, give each row an `id`"
            )
        return result

    def hold_to(self, others: Mapping[str | None, Fit]) -> bool:
        """Takes each of the other thresholds that is no lower, and says if there was one."""
        stricter = {
            group: fit
            for group, fit in others.items()
            if fit.chosen.threshold >= self.fits[group].chosen.threshold
        }
        self.fits |= stricter
        return bool(stricter)

    @property
    def whole(self) -> Fit:
        """With `per`, the sum of the groups, which has no one threshold."""
        if None in self.fits:
            return self.fits[None]
        chosen, n = [fit.chosen for fit in self.fits.values()], sum(o.weight for o in self.observed)
        total = Point(math.inf, sum(p.answered for p in chosen), sum(p.wrong for p in chosen), n)
        curve = Curve((step for seen in self.observed for step in seen.steps()), n)
        return Fit(self.guarantee.limit, curve, total, len(self.observed))

    @property
    def promise(self) -> str | None:
        if self.on_probation:
            return None
        if None in self.fits:
            return self.fits[None].promise
        if not (promised := sum(bool(fit.promise) for fit in self.fits.values())):
            return None
        whole = self.whole
        each = f"for each of {promised:,} values of {self.guarantee.settings.per} on its own"
        return f"{each}: {whole.promise}"

    def warnings(self) -> Iterator[str]:
        yield from self.notes
        whole, settings = self.whole, self.guarantee.settings
        if not any(stage.answered for seen in self.observed for stage in seen.stages) and (
            first := next((seen for seen in self.observed if seen.why_not), None)
        ):
            yield (
                "no row is answered at any threshold, so the question will always abstain; "
                f"the first is {first.row.where}: {first.why_not}"
            )
        elif silent := [
            str(group) for group, fit in self.fits.items() if group and not fit.promise
        ]:
            more = ", ..." * (len(silent) > _MOST_GROUPS_NAMED)
            yield (
                f"no threshold keeps the promise for {len(silent):,} values of {settings.per} "
                f"({', '.join(silent[:_MOST_GROUPS_NAMED])}{more}), so those will always abstain"
            )
        elif not whole.promise:
            yield "no threshold keeps the promise, so the question will always abstain"
            yield whole.advice or (
                f"even its surest answers are wrong too often for {whole.limit}, "
                "so more labels would not help"
            )
        if (separation := whole.curve.separation()) is not None and separation < _WEAK_SEPARATION:
            yield (
                f"{settings.signal} does not separate right answers from wrong ones "
                f"(AUROC {separation:.2f}, where 0.5 is chance); try another signal"
            )


def guaranteed(spec: Spec, question: str | None, if_none: str) -> list[str]:
    """The questions that have a guarantee: all, or the one named. `if_none` is advice."""
    known = spec.linker.all(Guarantee)
    if not known:
        raise SolviError(f"{spec.source.name}: no question has a `guarantee:`; {if_none}")
    if question is not None and question not in known:
        raise SolviError(f"there is no guarantee on '{question}'{suggest(question, known)}")
    return [question] if question else list(known)


def last_calibration(spec: Spec, guarantee: Guarantee) -> Calibration | None:
    """Whether or not it stands. If its file is damaged or gone, the last that was withdrawn."""
    return guarantee.calibration or _withdrawn(spec).get(guarantee.name)


def save(spec: Spec, results: Mapping[str, Calibrated], read: SpecData) -> None:
    inputs = with_row_fields(spec, results).inputs
    rows = (seen.row.data for result in results.values() for seen in result.observed)
    data = read.for_calibration(map(inputs.facts, rows))
    with editing_calibration(calibration_path(spec.path)) as saved:
        last, lost = dict(saved.questions), _withdrawn(spec)
        if saved.fingerprint != spec.fingerprints.whole:
            saved.fingerprint = spec.fingerprints.whole
            saved.questions = {name: found for name, found in last.items() if found.withdrawn}
        for name, result in results.items():
            saved.questions[name] = _calibration(result, data, last.get(name) or lost.get(name))
            saved.questions[name].accepts_others = may_accept_others(spec, name)


def _withdrawn(spec: Spec) -> dict[str, Calibration]:
    return read_calibrations(withdrawals_path(spec.path))


def _calibration(result: Calibrated, data: dict[str, str], last: Calibration | None) -> Calibration:
    fits = result.fits
    signals = (
        (
            seen.signal_at(fits[seen.group].chosen.threshold if seen.group in fits else 0),
            seen.weight,
        )
        for seen in result.observed
    )
    return Calibration(
        **_figures(result.whole, result.promise),
        groups={
            name: Threshold(**_figures(fit, result.promise and fit.promise))
            for name, fit in fits.items()
            if name is not None
        },
        memories=result.guarantee.memories(),
        data=data,
        served=result.served,
        signals=histogram_of(signals),
        sample=result.sample or (last.sample if last else None),
        withdrawals=last.withdrawals + bool(last.withdrawn) if last else 0,
        refutation=result.refutation,
        on_probation=result.on_probation,
    )


def _figures(fit: Fit, promise: str | None) -> dict[str, Any]:
    point = fit.chosen
    return {
        "threshold": point.threshold if math.isfinite(point.threshold) else None,
        "promise": promise,
        "answered": point.coverage,
        "risk": point.risk,
        "error": point.error,
        "n": fit.rows,
    }


def _served(observed: Sequence[Observation]) -> dict[str, list[str]]:
    """A server may mix several models, but not change from one to another among the rows."""
    replies: defaultdict[str, list[str]] = defaultdict(list)
    for seen in observed:
        for model, name in seen.served:
            replies[model].append(name)
    for model, names in replies.items():
        for name in (known := sorted(set(names))):
            absent = max(names.index(name), names[::-1].index(name))
            if (1 - absent / len(names)) ** names.count(name) < _BY_CHANCE:
                raise SolviError(
                    f"the server of '{model}' changed its model among the rows "
                    f"({', '.join(known)}), so nothing was saved; calibrate again, "
                    "without the earlier one's replies in a --cache or a --trace (see --since)"
                )
    return {model: sorted(set(names)) for model, names in sorted(replies.items())}
