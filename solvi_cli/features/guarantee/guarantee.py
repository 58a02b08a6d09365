"""A question's `guarantee:`: its answers are given only where a signal reaches a threshold."""

import math
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from numbers import Real
from random import SystemRandom
from typing import Any

from solvi_cli.binding.inputs import Inputs
from solvi_cli.binding.linker import Linker
from solvi_cli.engine.names import StepName
from solvi_cli.engine.parts import Facts, Part, Ruling, as_truth, brief
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import SpecError, Undecided
from solvi_cli.features.decider.combine import route_key
from solvi_cli.features.feature import Doubt, FactUses, Feature
from solvi_cli.features.guarantee.measuring import Measuring
from solvi_cli.features.guarantee.record import is_spot_check
from solvi_cli.features.guarantee.settings import GuaranteeSettings
from solvi_cli.features.guarantee.standing import CALIBRATE, Standing, Standings
from solvi_cli.features.procedure import Loop
from solvi_cli.features.promise import Limit
from solvi_cli.trace.records import Decision
from solvi_cli.values.jsontext import Json

DECIDERS_SIGNAL = "confidence"
# Not the `random` module's own, which users' code may seed and a fork would repeat.
draw = SystemRandom().random


class Guarantee(Feature):
    """The part after a question's rule."""

    def __init__(self, name: str, settings: GuaranteeSettings, linker: Linker) -> None:
        self.at = at = ("questions", name, "guarantee")
        self.question, self.settings = linker.question(name, at), settings
        self.name, self._step = name, StepName(name, "guarantee?").key
        self.limit = Limit(settings.max_risk or 0)
        if settings.max_error is not None:
            self.limit = Limit(settings.max_error, settings.confidence)
        self._linker, self._rule = linker, self.question.rule
        self.decider = None
        if linker.sections["questions"][name].decider:
            from solvi_cli.features.decider.decider import Decider

            self.decider = linker.all(Decider)[name]
        self.reads_confidence = (
            self.decider is not None
            and settings.signal == DECIDERS_SIGNAL
            and settings.signal not in linker.fact_names
        )
        self.steers_cascade = bool(self.reads_confidence and self.decider and self.decider.cascades)
        self.per_answer = settings.per == name and name not in linker.fact_names
        self._part = Part(self._step, self, self._link_reads(), at, kind="rule")
        linker.catalog.add(self._part)
        self.question.rule = self._step
        self._standings = Standings(self, linker, self._step)
        self.calibration, self.calibration_file = self._standings.calibration, self._standings.saved

    def fingerprinted(self, written: Json) -> Json:
        return {key: item for key, item in written.items() if key != "spot_check"}

    def finish(self, inputs: Inputs, fingerprint: str) -> None:
        self._standings.fingerprint = fingerprint
        # It waits for the returned fact, to see which model wrote it, but runs without it too.
        self._part.optional = frozenset(self._part.reads) - self._needs

    def lint(self, uses: FactUses) -> Iterator[Doubt]:
        found = self._standings.in_force
        if isinstance(found, str):
            yield Doubt("calibration", self.at, f"'{self.name}' will always abstain: {found}")
        elif not found.answered:
            why = f"the guarantee holds at no threshold, by its calibration on {found.n:,} rows"
            yield Doubt("calibration", self.at, f"'{self.name}' will always abstain: {why}")
        elif found.on_probation:
            why = "it was calibrated on rows whose promise broke; run `solvi calibrate --trace`"
            yield Doubt("calibration", self.at, f"'{self.name}' makes no promise: {why}")
        elif found.is_from_format_1:
            why = "is from an earlier release, and would not notice other weights or another model"
            yield Doubt("calibration", self.at, f"the calibration {why}; {CALIBRATE}")

    def summary_tags(self, decision: Decision) -> Iterator[str]:
        if self.name in decision["answers"] and is_spot_check(decision, self.name):
            yield "spot_check"

    def __call__(self, facts: Facts, tape: Tape) -> Ruling:
        given = facts[self._rule]
        ruling = given if type(given) is Ruling else Ruling(self._option(given))
        value, group = self._signal(facts, ruling), self._group(facts, ruling)
        standing = self._standing(group, tape)
        record: dict[str, Any] = {
            "signal": self.settings.signal,
            "value": value,
            "threshold": standing.get("threshold"),
            "promise": None,
            **standing.get("terms", {}),
            **({} if group is None else {"group": group}),
        }
        extra = {**ruling.extra, "guarantee": record}
        memory = extra.get("memory", {})
        measuring = isinstance(tape, Measuring)
        if measuring and memory.get("action") == "escalated" and self._ignores_memory:
            return Ruling(memory["model_answer"], None, extra)  # a later memory may let it through
        if ruling.answer is None or measuring:
            return Ruling(ruling.answer, ruling.why, extra)
        by_memory = memory.get("action") == "answered"
        if by_memory and memory["guarantee"] and standing.keys() == {"threshold", "promise"}:
            return Ruling(ruling.answer, ruling.why, extra)  # a replay of the first release's rule
        if why := self._objection(standing, value, by_memory, tape):
            record["withheld"] = ruling.answer  # by which loops know not to try again
            return Ruling(None, why, extra)
        record["promise"] = standing["promise"]
        rate = record.get("spot_check_rate")
        if rate and tape.pin(self._step, "spot_check", lambda: draw() < rate):
            extra["spot_check"] = True
        return Ruling(ruling.answer, ruling.why, extra)

    @cached_property
    def calibration_id(self) -> str | None:
        return self.calibration.id if self.calibration else None

    @property
    def problem(self) -> str | None:
        """Why no calibration stands."""
        found = self._standings.in_force
        return found if isinstance(found, str) else None

    @cached_property
    def _ignores_memory(self) -> bool:
        """A memory that only checks takes answers away, which cannot raise the risk."""
        memories = self.decider.memories if self.decider else []
        return (
            self.settings.max_risk is not None
            and not self._linker.all(Loop)
            and all(m.decider is self.decider and m.settings.mode == "check" for m in memories)
        )

    def memories(self) -> list[str]:
        if self.decider is None or self._ignores_memory:
            return []
        return [memory.fingerprint for memory in self.decider.memories]

    def served(self, tape: Tape) -> set[tuple[str, str]]:
        """The models that this row's answer rests on, each with the name its server reported."""
        replies = tape.served.copy()  # other parts may be adding to it
        return {(model, name) for part, model, name in replies if part not in self._unrelated}

    def _link_reads(self) -> tuple[str, ...]:
        settings, linker, at = self.settings, self._linker, self.at
        needs = [self._rule]
        if not self.reads_confidence:
            if "signal" not in settings.model_fields_set:
                raise SpecError("name the fact to hold to a threshold, as in `signal: FACT`", at)
            needs.append(linker.read(settings.signal, (*at, "signal")))
        grouping = []
        if settings.per is not None and not self.per_answer:
            grouping.append(linker.read(settings.per, (*at, "per")))
        if self.decider and self.steers_cascade:
            if self.per_answer:
                why = "which stage of a cascade answers depends on the threshold; group by a fact"
                raise SpecError(why, (*at, "per"))
            self.decider.seek(self._sought, grouping)
        self._needs = frozenset(needs + grouping)
        return tuple(filter(None, dict.fromkeys([*needs, *grouping, self.question.returns])))

    @cached_property
    def _unrelated(self) -> set[str]:
        """The parts that only other questions need."""
        catalog = self._linker.catalog
        checks = (check.name for check in catalog.governing(self.question))
        others = set(catalog.parts.values()) - set(catalog.parts_for([self._step, *checks]))
        return {fact for part in others for fact in part.gives}

    def _standing(self, group: str | None, tape: Tape) -> Standing:
        if isinstance(tape, Measuring):
            return {}
        key = "threshold" if group is None else f"threshold:{group}"
        standing: Standing = tape.pin(
            self._step, key, lambda: self._standings.of(group, tape.outer is not None)
        )
        return standing

    def _sought(self, facts: Facts, tape: Tape) -> float:
        if isinstance(tape, Measuring):
            return tape.sought.get(self.name, 0.0)
        group = None if self.settings.per is None else route_key(facts[self.settings.per])
        standing = self._standing(group, tape)
        return standing["threshold"] if standing.get("covers_all") else 0.0

    def _objection(
        self, standing: Standing, value: float, by_memory: bool, tape: Tape
    ) -> str | None:
        if "problem" in standing:
            return standing["problem"]
        for model, name in sorted(self.served(tape)) if tape.served else ():
            if name not in (known := standing.get("served", {}).get(model, [name])):
                return (
                    f"the guarantee has a stale calibration, as the server of '{model}' now "
                    f"reports the model '{name}', not '{known[0]}'; {CALIBRATE}"
                )
        if by_memory and standing.get("covers_all") is False:
            return f"the guarantee's calibration does not cover the memory's answers; {CALIBRATE}"
        if value < (threshold := standing["threshold"]):
            signal = self.settings.signal
            return f"{signal} {value:g} is below {threshold:g}, the guarantee's threshold"
        return None

    def _option(self, value: Any) -> Any:
        try:
            return self.question.option(value)
        except Undecided as error:
            raise Undecided(f"the rule's answer {error}") from None

    def _signal(self, facts: Facts, ruling: Ruling) -> float:
        signal = self.settings.signal
        value = ruling.extra[signal] if self.reads_confidence else facts[signal]
        numeric = isinstance(value, Real | Decimal) or as_truth(value) is not None
        if not numeric or not math.isfinite(number := float(value if value else 0)):
            raise Undecided(f"the guarantee's signal {signal} is {brief(value)}, not a number")
        return number

    def _group(self, facts: Facts, ruling: Ruling) -> str | None:
        if self.settings.per is None:
            return None
        return route_key(ruling.answer if self.per_answer else facts[self.settings.per])
