"""When a round of `refine` or a candidate of `search` is accepted."""

from collections.abc import Container, Sequence
from functools import cached_property
from typing import Any, cast

import msgspec
from pydantic import ValidationError

from solvi_cli.binding.linker import Linker
from solvi_cli.engine.call import Call
from solvi_cli.engine.parts import Question, as_truth, brief
from solvi_cli.engine.plan import Answer, Plan
from solvi_cli.engine.walk import Walk
from solvi_cli.errors import Place, SpecError, Undecided, describe
from solvi_cli.function_settings import FunctionSettings, path_as_call


class Verdict(msgspec.Struct, frozen=True):
    accepted: bool
    false_checks: tuple[str, ...] = ()  # the governing ones, in the spec's order
    reasons: tuple[str, ...] = ()
    decided: bool = True  # false if the rejection is only that something could not run
    causes: tuple[str, ...] = ()  # why it could not, as the walk has them


class Acceptance:
    """Every governing check ran and passed, the question did not abstain, and `accept` holds.

    `accept` is `checks`, an answer, a list of answers, or a function of facts and of `answer`.
    """

    def __init__(self, question: str | None, accept: Any, linker: Linker, at: Place) -> None:
        """`at` is the section. Without `question`, the spec must have only one."""
        if question is None and len(linker.catalog.questions) > 1:
            raise SpecError("the spec has several questions; name one with `question:`", at)
        name = question or next(iter(linker.catalog.questions))
        self.question: Question = linker.question(name, (*at, "question"))
        self.answers: list[Any] | None = None
        self.test: Call | None = None
        self.reads: tuple[str, ...] = ()  # the facts that `test` reads
        if accept != "checks":
            self._bind(accept, linker, (*at, "accept"))
        elif not linker.catalog.governing(self.question):
            raise SpecError(
                f"no check governs '{name}', so `accept: checks` would accept anything; "
                "add a hard check, or write `accept: yes`",
                (*at, "accept"),
            )
        self._catalog = linker.catalog

    @cached_property
    def plan(self) -> Plan:
        """Of the one question. Not to be read until the spec is linked."""
        return Plan(self._catalog, [self.question.name])

    def verdict(self, walk: Walk, answer: Answer) -> Verdict:
        """For a walk that has given `answer` to the question."""
        checks = self.plan.questions[self.question.name].checks
        if false := tuple(filter(walk.reasons.__contains__, checks)):
            return Verdict(False, false, tuple([why for c in false for why in walk.reasons[c]]))
        given = answer["answer"]
        if given is None:
            # Asking again below a guarantee's threshold would be more tries than were calibrated.
            given = cast(Any, answer).get("guarantee", {}).get("withheld")
        needed = (*checks, *self.plan.questions[self.question.name].targets)
        if given is None or not all(map(walk.facts.__contains__, needed)):
            causes = dict.fromkeys(walk.missing[fact] for fact in needed if fact in walk.missing)
            return Verdict(False, (), tuple(causes) or (answer["why"],), False, tuple(causes))
        try:
            if self._wanted(walk, given):
                return Verdict(True)
        except (Exception, SystemExit) as error:
            why = describe(error)
            return Verdict(False, (), (f"accept: {why}",), False, (why,))
        return Verdict(False, (), (f"the answer {given} is not accepted",))

    def _wanted(self, walk: Walk, answer: Any) -> bool:
        if self.test is None:
            return self.answers is None or answer in self.answers
        require(walk, self.reads, self.test.optional)
        facts = {fact: walk.view[fact] for fact in self.reads if fact in walk.facts}
        value = self.test.invoke({**facts, "answer": answer})
        if (wanted := as_truth(value)) is None:
            raise Undecided(f"it returned {brief(value)}, not True or False")
        return wanted

    def _bind(self, accept: Any, linker: Linker, at: Place) -> None:
        is_path = isinstance(accept, str) and "." in accept and accept not in self.question.options
        try:
            if is_path or isinstance(accept, dict):
                settings = FunctionSettings.model_validate(path_as_call(accept))
                self.test = linker.function(settings, at, reads_facts=False)
                self.reads = tuple(fact for fact in self.test.reads if fact != "answer")
                for fact in self.reads:
                    linker.read(fact, at, optional=fact in self.test.optional)
            else:
                listed = accept if isinstance(accept, list) else [accept]
                self.answers = [self.question.option(answer) for answer in listed]
        except Undecided as error:
            raise SpecError(f"accept: {error}", at) from None
        except ValidationError:
            raise SpecError("accept: a function takes one of `call:` and `expr:`", at) from None


def require(walk: Walk, facts: Sequence[str], optional: Container[str]) -> None:
    """Compute what a function that is no part reads. Raises Undecided, with the root cause."""
    walk.need(*(fact for fact in facts if fact not in walk.facts))
    for fact in facts:
        if fact not in walk.facts and (fact in walk.missing or fact not in optional):
            raise Undecided(walk.cause(fact))
