"""The order in which questions are answered, and the table that gives each its status."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import chain
from typing import Any, Literal, NotRequired, TypedDict

from solvi_cli.engine.catalog import Catalog
from solvi_cli.engine.parts import FindQuotes, Part, Question, Ruling
from solvi_cli.engine.steps import PlanSteps
from solvi_cli.engine.walk import Walk
from solvi_cli.errors import Undecided
from solvi_cli.values.codec import encode
from solvi_cli.values.jsontext import Json

ALL_PASSED, NO_CHECKS = "every check passed", "no check governs this question"


class Answer(TypedDict):
    """As recorded. A `Ruling` may add keys."""

    answer: Any
    status: Literal["ok", "forced", "abstain"]
    why: str
    value: NotRequired[Json]
    evidence: NotRequired[list[Json]]  # of the quotes in `value`, or in what it was computed from


class QuestionPlan:
    def __init__(self, catalog: Catalog, question: Question) -> None:
        checks = catalog.governing(question)
        self.name = question.name
        self.question = question
        self.checks = tuple(check.name for check in checks)
        self.cheap = tuple(check.name for check in checks if check not in catalog.needs_model)
        self.then = {check.name: check.then.get(question.name) for check in checks}
        self._labels = {c.name: f"{'hard check' if c.hard else 'check'} {c.name}" for c in checks}
        self.targets = (question.rule, question.returns) if question.returns else (question.rule,)
        self._quoting = _quoted_facts(catalog, question.returns) if question.returns else []
        self._why_ok = ALL_PASSED if checks else NO_CHECKS
        self._whole_answers: dict[str | bool, str] = {}  # by what the rule gave, once that is known
        read = catalog.parts_for([*self.checks, *self.targets])
        self._soft = [part.name for part in read if part.kind == "check" and part not in checks]

    def considered(self, walk: Walk) -> tuple[str, ...]:
        """The checks that count. A false cheap one spares the models that could not outrank it."""
        false = [check for check in self.cheap if check in walk.reasons]
        if not false:
            return self.checks
        ranks = [rank for check in false if (rank := self._rank(check)) is not None]
        outranking = self.question.precedence[: min(ranks, default=0)]
        cheap = set(self.cheap)
        return tuple(c for c in self.checks if c in cheap or self.then[c] in outranking)

    def overruled(self, walk: Walk, unmet: list[str]) -> Answer:
        """The answer when some governing checks are false or could not run."""
        if len(unmet) == 1 and unmet[0] in walk.reasons and self.then[unmet[0]] is not None:
            return _forced(self.then[unmet[0]], self._why_unmet(walk, unmet[0]))
        false = [check for check in unmet if check in walk.reasons]
        thens = [self.then[check] for check in unmet]
        if thens.count(thens[0]) == len(thens):
            forced = thens[0]
        elif all(then in self.question.precedence for then in thens):
            forced = min(thens, key=self.question.precedence.index)
        else:
            forced = None
        deciding = [check for check in false if self.then[check] == forced]
        if forced is not None and deciding:
            return _forced(forced, "; ".join([self._why_unmet(walk, check) for check in deciding]))
        why = "; ".join([self._why_unmet(walk, check) for check in unmet])
        if forced is None and None not in thens and len(false) == len(unmet):
            why += "; these force different answers, and `precedence` does not rank them"
        return _abstain(why)

    def ruled(self, walk: Walk) -> Answer:
        """The answer when every governing check passed."""
        rule = self.question.rule
        try:
            ruling = walk.facts[rule]
        except KeyError:
            return _abstain(f"the rule could not run: {walk.cause(rule)}")
        why = why_answered(self._why_ok, self._soft, walk.reasons) if walk.reasons else self._why_ok
        if (type(ruling) is str or type(ruling) is bool) and ruling in self._whole_answers:
            return {"answer": self._whole_answers[ruling], "status": "ok", "why": why}
        if type(ruling) is not Ruling:
            return self._answer(walk, ruling, why)
        if ruling.answer is None:
            answer = _abstain(ruling.why or "the rule abstained")
        else:
            answer = self._answer(walk, ruling.answer, ruling.why or why)
        return answer | ruling.extra  # type: ignore[operator, no-any-return]

    def _answer(self, walk: Walk, value: Any, why: str) -> Answer:
        question, returns = self.question, self.question.returns
        try:
            option = question.option(value)
        except Undecided as error:
            return _abstain(f"the rule's answer {error}")
        if returns is None:
            if type(option) is str and type(value) in (str, bool):
                self._whole_answers[value] = option
            return {"answer": option, "status": "ok", "why": why}
        if returns not in walk.facts:
            return _abstain(f"there is no {returns} to return: {walk.cause(returns)}")
        if question.yes_no and option == "no":
            return {"answer": option, "status": "ok", "why": why}
        stored = walk.computed[returns] if returns in walk.computed else encode(walk.facts[returns])
        answer: Answer = {"answer": option, "status": "ok", "why": why, "value": stored}
        if self._quoting and (evidence := self._evidence(walk)):
            answer["evidence"] = evidence
        return answer

    def _evidence(self, walk: Walk) -> list[Json]:
        """A field of another fact than the returned one starts with that fact's name."""
        evidence = []
        for fact, find_quotes in self._quoting:
            if fact in walk.facts:
                owner = "" if fact == self.question.returns else f"{fact}."
                quotes = find_quotes(walk.facts[fact], walk.facts)
                evidence += [quote | {"field": owner + quote["field"]} for quote in quotes]
        return evidence

    def _why_unmet(self, walk: Walk, check: str) -> str:
        if check not in walk.reasons:
            return f"{self._labels[check]} could not run: {walk.cause(check)}"
        reasons = walk.reasons[check]
        if walk.missing:
            reasons = reasons + walk.causes_behind(check)
        return f"{self._labels[check]} is false: {'; '.join(reasons)}"

    def _rank(self, check: str) -> int | None:
        then, precedence = self.then[check], self.question.precedence
        return precedence.index(then) if then in precedence else None


class Plan:
    """Made once for a set of questions, and run for every row."""

    def __init__(self, catalog: Catalog, questions: Iterable[str]) -> None:
        self.catalog = catalog
        self.questions = {
            name: QuestionPlan(catalog, catalog.questions[name]) for name in questions
        }
        self._plans = plans = tuple(self.questions.values())
        cheap = catalog.parts_for(check for plan in plans for check in plan.cheap)
        checks = catalog.parts_for(check for plan in plans for check in plan.checks)
        rules = catalog.parts_for(target for plan in plans for target in plan.targets)
        # Every part that may run, in the order in which it would.
        self.parts = list(dict.fromkeys(cheap + checks + rules))
        self._cheap_steps = PlanSteps(catalog, cheap)
        self._has_model_checks = len(checks) > len(cheap)
        self._governing = [(plan, plan.checks) for plan in plans]
        self._checks = tuple(dict.fromkeys(check for plan in plans for check in plan.checks))
        self._cheap = set(cheap)
        self._all_rule_steps = self._steps_to_answer(*plans)
        # Bounded, since many questions can fail in endless combinations.
        self._rule_steps = lru_cache(256)(self._steps_to_answer)

    def answer(self, walk: Walk) -> dict[str, Answer]:
        """Checks that need no model run first, then the other checks, then the rules."""
        self._cheap_steps.run(walk)
        for check in self._checks:
            if walk.facts.get(check) is not True:
                return self._answer_past_checks(walk)
        self._all_rule_steps.run(walk)
        answers = {}
        for plan in self._plans:
            answers[plan.name] = plan.ruled(walk)
        return answers

    def _answer_past_checks(self, walk: Walk) -> dict[str, Answer]:
        """When some check is false, could not run, or needs a model and has not run yet."""
        governing = self._governing
        if self._has_model_checks:
            governing = [(plan, plan.considered(walk)) for plan in self._plans]
            walk.need(*chain.from_iterable(checks for _, checks in governing))
        unmet: dict[QuestionPlan, list[str]] = {}
        for plan, checks in governing:
            for check in checks:
                if walk.facts.get(check) is not True:
                    unmet.setdefault(plan, []).append(check)
        if len(unmet) < len(governing):
            self._rule_steps(*[plan for plan in self._plans if plan not in unmet]).run(walk)
        answers = {}
        for plan in self._plans:
            if plan in unmet:
                answers[plan.name] = plan.overruled(walk, unmet[plan])
            else:
                answers[plan.name] = plan.ruled(walk)
        return answers

    def _steps_to_answer(self, *plans: QuestionPlan) -> PlanSteps:
        parts = self.catalog.parts_for(fact for plan in plans for fact in plan.targets)
        return PlanSteps(self.catalog, [part for part in parts if part not in self._cheap])


def why_answered(usual: str, soft: Iterable[str], reasons: Mapping[str, list[str]]) -> str:
    """In the place of `usual`, for a row with false checks. The question reads the `soft` ones."""
    false = [
        f"soft check {check} is false: {'; '.join(reasons[check])}".removesuffix(
            f": {check} is false"
        )
        for check in soft
        if check in reasons
    ]
    if not false and reasons and usual == ALL_PASSED:
        return "every check of this question passed"
    return "; ".join(false) or usual


def _quoted_facts(catalog: Catalog, fact: str) -> list[tuple[str, FindQuotes]]:
    """The nearest facts behind one that have evidence, with no model between them and it."""
    facts, seen, found = [fact], {fact}, dict[Part, tuple[str, FindQuotes]]()
    for name in facts:
        if (part := catalog.providers.get(name)) is None:
            continue
        if name in part.evidence:
            found.setdefault(part, (name, part.evidence[name]))  # its facts have the same quotes
        elif name == part.name and not part.uses_model:
            facts += [read for read in part.reads if read not in seen]
            seen.update(part.reads)
    return list(found.values())


def _forced(then: Any, why: str) -> Answer:
    return {"answer": encode(then), "status": "forced", "why": why}


def _abstain(why: str) -> Answer:
    return {"answer": None, "status": "abstain", "why": why}
