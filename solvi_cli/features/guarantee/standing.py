"""Whether a question's calibration still stands, and what it holds an answer to."""

from typing import TYPE_CHECKING, Any, TypedDict

from solvi_cli.binding.spec_data import changed_data
from solvi_cli.errors import Undecided
from solvi_cli.features.decider.opinion import likeliest
from solvi_cli.features.guarantee.file import Calibration, Threshold
from solvi_cli.features.guarantee.record import Terms

if TYPE_CHECKING:
    from solvi_cli.features.guarantee.guarantee import Guarantee

CALIBRATE = "run `solvi calibrate SPEC LABELLED`"


class Standing(TypedDict, total=False):
    """It is recorded with each decision, so that replay needs no calibration file."""

    threshold: float
    promise: str
    problem: str  # in place of those two: why every answer is withheld
    terms: Terms
    served: dict[str, list[str]]
    # The threshold was also set for a memory's answers and for every stage of a cascade.
    covers_all: bool


def in_force(guarantee: "Guarantee", fingerprint: str) -> Calibration:
    """Raises Undecided, with what to do, unless the question has a calibration that stands."""
    saved, found = guarantee.saved, guarantee.calibration
    if guarantee.is_damaged:
        raise _unusable(f"a calibration that cannot be read, {guarantee.path.name}")
    if saved is None or found is None:
        raise _unusable("no calibration")
    if found.withdrawn:
        raise Undecided(
            f"the guarantee's calibration was withdrawn, as {found.withdrawn}; "
            "run `solvi calibrate` on new labels, or with --trace"
        )
    if saved.fingerprint != fingerprint:
        raise _unusable("a stale calibration, as the spec or its code has changed")
    if changed := changed_data(found.data, guarantee.path.parent):
        raise _unusable(f"a stale calibration, as {changed[0]} has changed")
    if found.memories != guarantee.memories():
        raise _unusable("a stale calibration, as the memory has changed")
    if found.is_from_format_1 and found.memories and _may_have_hidden_errors(guarantee, found):
        raise _unusable(
            "a calibration from an earlier release, whose rows may have found their own labels "
            "in the memory"
        )
    return found


def standing_of(guarantee: "Guarantee", calibration: Calibration, group: str | None) -> Standing:
    limit, settings = guarantee.limit, guarantee.settings
    found: Threshold | None = calibration if group is None else calibration.groups.get(group)
    terms: Any = {
        "calibration": guarantee.calibration_id,
        limit.setting: limit.share,
        "spot_check_rate": settings.spot_check,
    }
    which = "" if group is None else f" for {settings.per} = {group}"
    if found is None:
        return {"problem": str(_unusable(f"no calibration{which}")), "terms": terms}
    if found.threshold is None:
        why = f"the guarantee holds at no threshold{which}, by its calibration on {found.n} cases"
        return {"problem": why, "terms": terms}
    standing: Standing = {
        "threshold": found.threshold,
        "promise": limit.promise(found.n, found.error),
        "terms": terms,
        "covers_all": not calibration.is_from_format_1,
    }
    if calibration.served:
        standing["served"] = calibration.served
    return standing


def _unusable(what: str) -> Undecided:
    return Undecided(f"the guarantee has {what}; {CALIBRATE}")


def _may_have_hidden_errors(guarantee: "Guarantee", found: Calibration) -> bool:
    """A row's own case hid its error only if the decider had it wrong above the threshold."""
    decider = guarantee.decider
    assert decider is not None
    is_plain = guarantee.reads_confidence and not decider.question.multi
    return any(
        not (is_plain and memory.decider is decider)
        or (
            max(case.probabilities) >= (found.threshold or 0)
            and likeliest(decider.question, case.probabilities) != case.label
        )
        for memory in decider.memories
        for case in memory.contents.cases
    )
