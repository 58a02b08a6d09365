"""An entry that runs another spec, and gives its value and its answers as two facts."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from solvi_cli.binding.inputs import Inputs
from solvi_cli.binding.linker import Linker
from solvi_cli.engine.parts import Facts, Part, Several
from solvi_cli.engine.plan import Answer, Plan
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Outage, SpecError, Undecided, suggest
from solvi_cli.features.demands import Demands
from solvi_cli.features.estimate import Demand, RowSizes
from solvi_cli.features.feature import Doubt, FactUses, Feature
from solvi_cli.features.procedure import LoopOptions, procedure_of
from solvi_cli.features.recorded_calls import TapeKey
from solvi_cli.features.uses.arguments import Arguments, Values
from solvi_cli.features.uses.estimate import demands_of
from solvi_cli.features.uses.evidence import with_quoted_pages
from solvi_cli.features.uses.settings import UsesSettings
from solvi_cli.features.uses.side_by_side import SideBySide
from solvi_cli.trace.records import Decision, InnerDecisions, escalation_of
from solvi_cli.values.codec import decode
from solvi_cli.values.jsontext import dumps
from solvi_cli.waiting.scope import raise_if_cancelled

if TYPE_CHECKING:
    from solvi_cli.spec.loader import Spec

_THREADS_FOR_SERVICES = 16
_NAMES_NO = re.compile("[\"']no[\"']").search


class _Item(NamedTuple):
    tape: Tape
    opening: Decision  # its scope and its own inputs
    given: Values | str  # or why it cannot be decided


class Uses(Feature):
    def __init__(self, name: str, settings: UsesSettings, linker: Linker) -> None:
        self.name, self.at = name, (at := ("uses", name))
        self.settings, self.linker = settings, linker
        self._inner = inner = linker.inner_spec(name, settings.spec, (*at, "spec"))
        self._question = _question_of(settings, inner, name)
        self.arguments = Arguments(settings, inner, linker, at)
        self._plan = Plan(inner.catalog, inner.catalog.questions)
        self._loops = list(inner.loops.values())
        self._procedure = procedure_of(self._loops, LoopOptions())
        self._results = f"{name}_results"
        parts = inner.catalog.parts.values()
        self._part = part = Part(name, self._run, self.arguments.facts, at, also=(self._results,))
        part.optional = self.arguments.optional
        part.evidence = {name: self._quotes_in_value, self._results: self._quotes_in_results}
        part.uses_model = any(own.uses_model for own in parts)
        part.slow = any(own.slow for own in parts)
        linker.catalog.add(part)

    def finish(self, inputs: Inputs, fingerprint: str) -> None:
        self.arguments.finish(inputs)
        # A few more than the models take, so that a freed slot never waits for a prompt.
        threads = self.linker.gateway.concurrency * 5 // 4 + 1
        if any(part.slow and not part.uses_model for part in self._inner.catalog.parts.values()):
            threads += _THREADS_FOR_SERVICES
        self._side_by_side = SideBySide(threads)

    def lint(self, uses: FactUses) -> Iterable[Doubt]:
        question, linker = self._inner.catalog.questions[self._question], self.linker
        rule = self._inner.settings.questions[question.name].expr
        checks = self._inner.catalog.governing(question)
        may_be_no = rule != "True" or any(question.name in check.then for check in checks)
        readers = [read.parameter[0] for read in linker.reads if read.parameter]
        code = [text for text in readers if isinstance(text, str)]
        code += (text.decode(errors="replace") for text in linker.originals.code_texts.values())
        is_handled = self._results in uses.decisive or any(map(_NAMES_NO, code))
        if question.returns and question.yes_no and may_be_no and not is_handled:
            why = f"where {self._inner.source.name} answers no, '{self.name}' holds \"no\" in place"
            advice = f"test for that, or read '{self._results}'"
            yield Doubt("no-among-values", self.at, f"{why} of a value; {advice}")

    def estimate(self, row: RowSizes) -> Iterable[Demand]:
        return demands_of(self, self._demands, row) if self._part.uses_model else ()

    @cached_property
    def _demands(self) -> Demands:
        return Demands(self._inner, self._plan, self._loops)

    def _run(self, facts: Facts, tape: Tape) -> Several:
        arguments, has_each = self.arguments, bool(self.settings.each)
        own = arguments.items(facts) if has_each else [{}]
        shared = arguments.admitted(arguments.for_all(facts), tape)
        note: InnerDecisions = {"each": has_each, "input": arguments.stored(shared), "items": []}
        items = list(self._items(own, arguments.constants | shared, note, tape))
        distinct = list({id(item): item for item in items}.values())
        works = [partial(self._decide, item) for item in distinct]
        if tape.live and self._part.slow:
            made = self._side_by_side.results(works)
        else:
            made = [work() for work in works]
        decided = dict(zip(map(id, distinct), made, strict=True))
        note["items"] = [decided[id(item)] for item in items]
        tape.notes[self.name] = note
        for item in distinct:
            tape.add_inner(self.name, item.tape)
        # Neither fact is given then, or a rule could take an item that was never asked for a no.
        for index, item in enumerate(items):
            if item.tape.outage:
                raise Outage(self._of_item(index, item.tape.outage))
            if item.tape.unrecorded:
                raise Undecided(self._of_item(index, "the record holds no reply to a request"))
        return self._outcome([self._answers(decision) for decision in note["items"]])

    def _items(
        self, own: list[Values], shared: Values, note: InnerDecisions, tape: Tape
    ) -> Iterator[_Item]:
        """Equal items are one, and are decided once."""
        keys, seen = TapeKey(tape.keyable(note["input"])), dict[bytes, _Item]()
        for index, values in enumerate(own):
            given: Values | str
            try:
                values = self.arguments.admitted(values, tape)
                stored, given = self.arguments.stored(values), shared | values
            except Undecided as error:
                stored, given = {}, str(error)
            identity = dumps(given if isinstance(given, str) else stored)
            if identity not in seen:
                key = keys.of(tape.keyable(stored))[:16]
                inner = tape.inner(self.name, key, index if note["each"] else None)
                seen[identity] = _Item(inner, {"scope": inner.scope, "input": stored}, given)
            yield seen[identity]

    def _decide(self, item: _Item) -> Decision:
        raise_if_cancelled()
        if self.linker.gateway.closed:  # how Ctrl-C reaches a row that runs on another thread
            raise KeyboardInterrupt
        if isinstance(item.given, str):
            abstention: Answer = {"answer": None, "status": "abstain", "why": item.given}
            answers = dict.fromkeys(self._plan.questions, abstention)
            return item.opening | Decision(facts={}, answers=answers)
        decision: Decision = item.opening | self._procedure(self._plan, item.given, item.tape)
        item.tape.unrecorded_work.clear()
        if "interrupted" in decision:
            raise KeyboardInterrupt
        if item.tape.outage:
            decision["outage"] = item.tape.outage
        return decision

    def _answers(self, decision: Decision) -> dict[str, Any]:
        """Where the inner spec's loop gave up, its last try is no answer."""
        if why := escalation_of(decision):
            abstention = {"answer": None, "status": "abstain", "why": why}
            return dict.fromkeys(decision["answers"], abstention)
        answers = decision["answers"]
        decoded = {name: decode(answers[name], self.linker.modules.find_type) for name in answers}
        for answer in decoded.values():
            if "evidence" in answer:
                answer["value"] = with_quoted_pages(answer["value"], answer["evidence"])
        return decoded

    def _outcome(self, results: list[dict[str, Any]]) -> Several:
        asked = [answers[self._question] for answers in results]
        values = [answer.get("value", answer["answer"]) for answer in asked]
        has_each = bool(self.settings.each)
        facts = {self._results: results if has_each else results[0]}
        abstaining = [index for index, answer in enumerate(asked) if answer["status"] == "abstain"]
        if not abstaining:
            return Several({self.name: values if has_each else values[0]} | facts)
        why = self._of_item(abstaining[0], asked[abstaining[0]]["why"])
        count = f"{len(abstaining):,} of {len(asked):,} items abstained; " if has_each else ""
        return Several(facts, {self.name: count + why})

    def _of_item(self, index: int, why: str) -> str:
        return f"item {index}: {why}" if self.settings.each else why

    def _quotes_in_value(self, value: Any, facts: Facts) -> list[Any]:
        return [
            quote | {"field": start + quote["field"]}
            for start, answers in self._by_item(facts[self._results])
            for quote in answers[self._question].get("evidence", ())
        ]

    def _quotes_in_results(self, results: Any, facts: Facts) -> list[Any]:
        return [
            quote | {"field": f"{start}{question}.value.{quote['field']}"}
            for start, answers in self._by_item(results)
            for question, answer in answers.items()
            for quote in answer.get("evidence", ())
        ]

    def _by_item(self, results: Any) -> list[tuple[str, Any]]:
        """Each item's answers, after what the paths into them start with."""
        if not self.settings.each:
            return [("", results)]
        return [(f"{index}.", answers) for index, answers in enumerate(results)]


def _question_of(settings: UsesSettings, inner: "Spec", name: str) -> str:
    known, wanted, file = inner.catalog.questions, settings.question, inner.source.name
    if wanted is None and len(known) > 1:
        why = f"{file} has several questions ({', '.join(known)}); name one with `question:`"
        raise SpecError(why, ("uses", name))
    if wanted is not None and wanted not in known:
        why = f"{file} has no question '{wanted}'{suggest(wanted, known)}"
        raise SpecError(why, ("uses", name, "question"))
    return wanted or next(iter(known))
