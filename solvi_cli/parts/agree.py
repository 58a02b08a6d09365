"""An agreement as a part: it draws candidates until the vote is clear, and gives three facts."""

from typing import Any

from solvi_cli.binding.linker import Linker
from solvi_cli.engine.parts import Facts, Part, Several, brief
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Undecided
from solvi_cli.parts.keying import CandidateFunction, bind, reads_of
from solvi_cli.parts.polls import FieldsPoll, KeyPoll, Poll
from solvi_cli.parts.tally import OfCandidate
from solvi_cli.settings.agreement import AgreementSettings, StopSettings
from solvi_cli.stats.stopping import StoppingRule


def add_agreement(name: str, settings: AgreementSettings, linker: Linker) -> None:
    linker.catalog.add(Agreement(name, settings, linker).part)


class Agreement:
    def __init__(self, name: str, settings: AgreementSettings, linker: Linker) -> None:
        at = ("agreements", name)
        self._name, self._settings, self._policies = name, settings, settings.policies
        self._key = bind(settings.key, (*at, "key"), linker)
        self._prefer = bind(settings.prefer, (*at, "prefer"), linker)
        self._field_keys = {
            field: CandidateFunction(function, (*at, "field_keys", field), linker)
            for field, function in settings.field_keys.items()
        }
        self._rule = _stopping_rule(settings.stop) if settings.stop else None
        reads, optional = reads_of(self._key, self._prefer, *self._field_keys.values())
        linker.read(settings.of, (*at, "of"))
        self.part = Part(
            name,
            self._run,
            (settings.of, *reads),
            at,
            optional=optional,
            also=(f"{name}_agreement", f"{name}_tally"),
        )

    def _run(self, facts: Facts, tape: Tape) -> Several:
        candidates = facts[self._settings.of]
        if not isinstance(candidates, list | tuple):
            raise Undecided(f"'{self._settings.of}' is {brief(candidates)}, not a list")
        poll, k, drawn = self._poll(facts, tape), len(candidates), 0
        while drawn < (wanted := self._wanted(poll, drawn, k)):
            poll.add(candidates[drawn:wanted])
            drawn = wanted
        tally = poll.tally(k, self._policies, None)
        name = self._name
        given = {f"{name}_tally": tally, f"{name}_agreement": tally["share"]}
        if tally["why"]:
            return Several(given, {name: tally["why"]})
        return Several(given | {name: tally["value"]})

    def _poll(self, facts: Facts, tape: Tape) -> Poll:
        key: OfCandidate = self._key.for_row(facts, tape) if self._key else _itself
        prefer = self._prefer.for_row(facts, tape) if self._prefer else None
        if groups := self._settings.fields:
            keys = {field: key for names in groups for field in names}
            keys |= {field: own.for_row(facts, tape) for field, own in self._field_keys.items()}
            return FieldsPoll(groups, keys, prefer)
        return KeyPoll(key, prefer)

    def _wanted(self, poll: Poll, drawn: int, k: int) -> int:
        """How many candidates to have before the next look: no more, if the vote is clear."""
        if (rule := self._rule) is None:
            return k
        return max(
            drawn
            if drawn and (steady or rule.name != "settled") and rule.is_clear(sizes, k - drawn)
            else rule.next_look(drawn, k, sizes if steady else None)
            for sizes, steady in poll.standings()
        )


def _stopping_rule(stop: StopSettings) -> StoppingRule:
    is_majority = stop.rule == "majority"
    step = stop.step or (2 if is_majority else 1)
    first = stop.first or (5 if is_majority else step)
    return StoppingRule(stop.rule, first, step, stop.confidence)


def _itself(candidate: Any) -> Any:
    return candidate
