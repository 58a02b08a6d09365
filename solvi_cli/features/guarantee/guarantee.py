"""A question's `guarantee:`: its answers are given only where a signal reaches a threshold."""

import math
from collections.abc import Iterator
from decimal import Decimal
from hashlib import sha256
from numbers import Real
from pathlib import Path
from typing import Any, Literal

import msgspec

from solvi_cli.binding.functions import annotation_of, wire
from solvi_cli.binding.inputs import Input, Inputs
from solvi_cli.binding.linker import Linker
from solvi_cli.engine.names import StepName
from solvi_cli.engine.parts import Facts, Part, Ruling, as_truth, brief
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import SpecError, Undecided
from solvi_cli.features.feature import Doubt, FactUses, Feature
from solvi_cli.features.guarantee.settings import GuaranteeSettings
from solvi_cli.features.procedure import Loop
from solvi_cli.files import read_learned
from solvi_cli.values.jsontext import Json

DECIDERS_SIGNAL = "confidence"
_CALIBRATE = "run `solvi calibrate SPEC LABELLED`"


class Threshold(msgspec.Struct):
    threshold: float | None  # None: no threshold keeps the promise
    promise: str | None
    answered: float
    risk: float
    error: float
    n: int
    memories: list[str] = []  # the fingerprints of those that it depends on


class CalibrationFile(msgspec.Struct):
    format: Literal[1]
    fingerprint: str
    questions: dict[str, Threshold]


def calibration_path(spec: Path) -> Path:
    return spec.with_name(f"{spec.stem}.calibration.json")


def parse_calibration(data: bytes) -> CalibrationFile | None:
    try:
        return msgspec.json.decode(data.removeprefix(b"\xef\xbb\xbf"), type=CalibrationFile)
    except msgspec.DecodeError:
        return None


class Guarantee(Feature):
    """The part after a question's rule. `calibrate` sets `measuring`, to see every answer."""

    def __init__(self, name: str, settings: GuaranteeSettings, linker: Linker) -> None:
        self.at = at = ("questions", name, "guarantee")
        self.question, self.settings = linker.question(name, at), settings
        self.name, self._step = name, StepName(name, "guarantee?").key
        self.measuring = False
        self._linker, self._rule = linker, self.question.rule
        self._decider = None
        if linker.sections["questions"][name].decider:
            from solvi_cli.features.decider.decider import Decider

            self._decider = linker.all(Decider)[name]
        self._from_decider = (
            self._decider is not None
            and settings.signal == DECIDERS_SIGNAL
            and settings.signal not in linker.fact_names
        )
        self.reads: tuple[str, ...] = (self._rule,)
        if not self._from_decider:
            if "signal" not in settings.model_fields_set:
                raise SpecError("name the fact to hold to a threshold, as in `signal: FACT`", at)
            self.reads += (linker.read(settings.signal, (*at, "signal")),)
        self.correct = None
        if settings.correct is not None:
            self.correct = linker.function(settings.correct, (*at, "correct"), reads_facts=False)
        self._path = calibration_path(linker.path)
        self._data = read_learned(self._path)
        linker.learned[self._step] = sha256(self._data).hexdigest()[:16]
        self._standing: Json = None
        self._fingerprint = ""
        linker.catalog.add(Part(self._step, self, self.reads, at, kind="rule"))
        self.question.rule = self._step

    def finish(self, inputs: Inputs, fingerprint: str) -> None:
        self._fingerprint = fingerprint

    def lint(self, uses: FactUses) -> Iterator[Doubt]:
        if problem := self.standing().get("problem"):
            yield Doubt("calibration", self.at, f"'{self.name}' will always abstain: {problem}")

    def __call__(self, facts: Facts, tape: Tape) -> Ruling:
        given = facts[self._rule]
        ruling = given if type(given) is Ruling else Ruling(self._option(given))
        record = {"signal": self.settings.signal, "value": None, "threshold": None, "promise": None}
        extra = {**ruling.extra, "guarantee": record}
        record["value"] = value = self._signal(facts, ruling)
        standing = {} if self.measuring else tape.pin(self._step, "threshold", self.standing)
        record["threshold"] = threshold = standing.get("threshold")
        if (
            ruling.answer is None
            or self.measuring
            or (threshold is not None and rests_on_memory(extra))
        ):
            return Ruling(ruling.answer, ruling.why, extra)
        if threshold is not None and value >= threshold:
            record["promise"] = standing["promise"]
            return Ruling(ruling.answer, ruling.why, extra)
        record["withheld"] = ruling.answer  # by which loops know not to try again
        why = standing.get("problem") or (
            f"{self.settings.signal} {value:g} is below {threshold:g}, the guarantee's threshold"
        )
        return Ruling(None, why, extra)

    def standing(self) -> Json:
        """The threshold and promise in force, or the `problem` that keeps it from answering."""
        if self._standing is None:
            try:
                found = self._calibrated()
                self._standing = {"threshold": found.threshold, "promise": found.promise}
            except Undecided as problem:
                self._standing = {"problem": f"the guarantee {problem}"}
        return self._standing

    @property
    def ignores_memory(self) -> bool:
        """A memory that only checks takes answers away, which cannot raise the risk."""
        memories = self._decider.memories if self._decider else []
        return (
            self.settings.max_risk is not None
            and not self._linker.all(Loop)
            and all(m.decider is self._decider and m.settings.mode == "check" for m in memories)
        )

    def memories(self) -> list[str]:
        if self._decider is None or self.ignores_memory:
            return []
        return [memory.fingerprint for memory in self._decider.memories]

    def row_fields(self, inputs: Inputs) -> Iterator[Input]:
        """The fields of a labelled row that `correct` alone reads, typed by its annotations."""
        if self.correct is None or (settings := self.settings.correct) is None:
            return
        linker = self._linker
        others = {*linker.catalog.providers, *inputs.by_name, self.question.name, "expected"}
        if settings.expr is not None:
            for name in set(self.correct.reads) - others:
                yield Input(name, untyped_in=((settings.expr, name),))
            return
        function = linker.resolve(settings.call or "", self.at)
        for parameter, argument in wire(function, settings, None, self.at):
            if argument.fact and argument.fact not in others:
                hint = annotation_of(function, parameter)
                untyped = ((function, parameter.name),) if hint is Any else ()
                yield Input(argument.fact, hint, untyped_in=untyped)

    def _calibrated(self) -> Threshold:
        saved = parse_calibration(self._data)
        if self._data and saved is None:
            raise Undecided(
                f"has a calibration that cannot be read, {self._path.name}; {_CALIBRATE}"
            )
        if saved is None or (found := saved.questions.get(self.question.name)) is None:
            raise Undecided(f"has no calibration; {_CALIBRATE}")
        if saved.fingerprint != self._fingerprint or found.memories != self.memories():
            changed = "memory" if saved.fingerprint == self._fingerprint else "spec or its code"
            raise Undecided(f"has a stale calibration, as the {changed} has changed; {_CALIBRATE}")
        if found.threshold is None:
            raise Undecided(f"holds at no threshold, by its calibration on {found.n} cases")
        return found

    def _option(self, value: Any) -> Any:
        try:
            return self.question.option(value)
        except Undecided as error:
            raise Undecided(f"the rule's answer {error}") from None

    def _signal(self, facts: Facts, ruling: Ruling) -> Any:
        signal = self.settings.signal
        value = ruling.extra[signal] if self._from_decider else facts[signal]
        numeric = isinstance(value, Real | Decimal) or as_truth(value) is not None
        if not numeric or not math.isfinite(number := float(value if value else 0)):
            raise Undecided(f"the guarantee's signal {signal} is {brief(value)}, not a number")
        return number


def rests_on_memory(answer: Any) -> bool:
    """Whether a memory gave this answer under a promise of its own."""
    memory = answer.get("memory", {})
    return memory.get("action") == "answered" and memory["guarantee"] is not None
