"""Whether a question's calibration still stands, and what it holds an answer to."""

from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, TypedDict, cast

from solvi_cli.binding.linker import Linker
from solvi_cli.binding.spec_data import changed_data
from solvi_cli.features.decider.opinion import likeliest
from solvi_cli.features.guarantee.file import Calibration, calibration_path, parse_calibration
from solvi_cli.features.guarantee.record import Terms

if TYPE_CHECKING:
    from solvi_cli.features.guarantee.guarantee import Guarantee

CALIBRATE = "run `solvi calibrate SPEC LABELLED`"


class Standing(TypedDict, total=False):
    """It is recorded with each decision, so that replay needs no calibration file."""

    threshold: float
    promise: str | None  # None: nobody can vouch for it
    problem: str  # in place of those two: why every answer is withheld
    terms: Terms
    served: dict[str, list[str]]
    # The threshold was also set for a memory's answers and for every stage of a cascade.
    covers_all: bool


class Standings:
    """The calibration file as it was when the spec was linked, judged for one guarantee."""

    fingerprint: str  # the spec's, once it is linked

    def __init__(self, guarantee: "Guarantee", linker: Linker, step: str) -> None:
        self._guarantee, self._linker = guarantee, linker
        self._path = calibration_path(linker.path)
        self._data = linker.learned_files.read(self._path)
        linker.learned[step] = sha256(self._data).hexdigest()[:16]
        self.saved = parse_calibration(self._data)
        self.calibration = self.saved.questions.get(guarantee.name) if self.saved else None
        for file in self.calibration.data if self.calibration else ():
            linker.learned_files.watch(linker.folder / file)
        self._by_group: dict[str | None, Standing] = {}

    @cached_property
    def in_force(self) -> Calibration | str:
        """The calibration; or why none stands, and what to do."""
        saved, found, folder = self.saved, self.calibration, self._linker.folder
        if self._data and saved is None:
            return _unusable(f"a calibration that cannot be read, {self._path.name}")
        if saved is None or found is None:
            return _unusable("no calibration")
        if found.withdrawn:
            return (
                f"the guarantee's calibration was withdrawn, as {found.withdrawn}; "
                "run `solvi calibrate` on new labels, or with --trace"
            )
        if saved.fingerprint != self.fingerprint:
            return _unusable("a stale calibration, as the spec or its code has changed")
        if changed := changed_data(found.data, folder):
            return _unusable(f"a stale calibration, as {changed[0]} has changed")
        for name, digest in found.data.items():
            if self._linker.originals.data.setdefault(str(folder / name), digest) != digest:
                return f"the guarantee was calibrated for a newer {name}; load the spec again"
        if found.memories != self._guarantee.memories():
            return _unusable("a stale calibration, as the memory has changed")
        if found.is_from_format_1 and found.memories and _may_hide_errors(self._guarantee, found):
            return _unusable(
                "a calibration from an earlier release, whose rows may have found their own "
                "labels in the memory"
            )
        return found

    def of(self, group: str | None, is_inner: bool) -> Standing:
        """Nobody reviews or monitors a used spec's answers, so they get only the threshold."""
        standing = self._of_group(group)
        if is_inner and "promise" in standing:
            return standing | {"promise": None, "terms": self._terms | {"spot_check_rate": 0}}
        return standing

    def _of_group(self, group: str | None) -> Standing:
        if isinstance(found := self.in_force, str):
            return {"problem": found}
        if group is not None and group not in found.groups:
            why = _unusable(f"no calibration for {self._guarantee.settings.per} = {group}")
            return {"problem": why, "terms": self._terms}
        if group not in self._by_group:
            self._by_group[group] = self._standing(found, group)
        return self._by_group[group]

    @cached_property
    def _terms(self) -> Terms:
        assert self.calibration
        limit, rate = self._guarantee.limit, self._guarantee.settings.spot_check
        rate = 1.0 if self.calibration.on_probation else rate
        terms = {"calibration": self.calibration.id, limit.setting: limit.share}
        return cast(Terms, terms | {"spot_check_rate": rate})

    def _standing(self, calibration: Calibration, group: str | None) -> Standing:
        found = calibration if group is None else calibration.groups[group]
        if found.threshold is None:
            which = "" if group is None else f" for {self._guarantee.settings.per} = {group}"
            why = f"holds at no threshold{which}, by its calibration on {found.n:,} rows"
            return {"problem": f"the guarantee {why}", "terms": self._terms}
        promise = self._guarantee.limit.promise(found.n, found.error)
        standing: Standing = {
            "threshold": found.threshold,
            "promise": None if calibration.on_probation else promise,
            "terms": self._terms,
            "covers_all": not calibration.is_from_format_1,
        }
        if calibration.served:
            standing["served"] = calibration.served
        return standing


def _unusable(what: str) -> str:
    return f"the guarantee has {what}; {CALIBRATE}"


def _may_hide_errors(guarantee: "Guarantee", found: Calibration) -> bool:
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
