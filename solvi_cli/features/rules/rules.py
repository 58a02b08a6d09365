"""Facts, checks and questions that are plain functions."""

from collections.abc import Callable
from functools import cached_property, partial, wraps
from inspect import cleandoc
from typing import Any

from solvi_cli.binding.linker import Linker, lookup
from solvi_cli.engine.call import Call
from solvi_cli.engine.parts import Facts, Part, Question, Reason, rule_name
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Place, SpecError, Undecided
from solvi_cli.features.recorded_calls import TapeKey, from_service, observe, portable, read_back
from solvi_cli.features.rules.settings import CheckSettings, FactSettings, QuestionSettings
from solvi_cli.function_settings import FunctionSettings
from solvi_cli.values.codec import encode


def add_fact(
    name: str, settings: FactSettings, linker: Linker, mask: Callable[[Any], Any] | None = None
) -> None:
    """A `mask` is applied to the function's result, before anything records that."""
    at = ("facts", name)
    call = linker.function(settings, at)
    if mask:
        call = Call(_masking(call.function, mask), call.arguments, call.waits)
    linker.catalog.add(_part(name, call, settings, at, linker))


def _masking(function: Callable[..., Any], mask: Callable[[Any], Any]) -> Callable[..., Any]:
    @wraps(function)
    def masked(*arguments: Any, **named: Any) -> Any:
        value = function(*arguments, **named)
        return None if value is None else mask(value)

    return masked


def add_check(name: str, settings: CheckSettings, linker: Linker) -> None:
    at = ("checks", name)
    if settings.then and not settings.hard:
        raise SpecError(
            f"check '{name}' has a `then` but is soft, so it would force nothing; add `hard: true`",
            (*at, "then"),
        )
    call = linker.function(settings, at)
    check = _part(name, call, settings, at, linker)
    check.kind, check.hard = "check", settings.hard
    check.then = {
        asked: _option(linker.question(asked, (*at, "then", asked)), answer, (*at, "then", asked))
        for asked, answer in settings.then.items()
    }
    doc = cleandoc(call.doc or "")
    check.reason = Reason(doc.splitlines()[0] if doc else f"{name} is false")
    if settings.reason is not None:
        template = linker.template(settings.reason.strip(), (*at, "reason"))
        check.reason = Reason(check.reason.default, template.reads, template.render)
    linker.catalog.add(check)


def add_question(name: str, settings: QuestionSettings, linker: Linker) -> None:
    """The question alone, since checks name it before its rule is there."""
    at = ("questions", name)
    question = Question(
        name, rule_name(name), at, settings.text, tuple(settings.options), settings.multi
    )
    for position, check in enumerate(settings.requires):
        lookup(linker.sections["checks"], check, "check", (*at, "requires", position))
    question.requires = tuple(linker.read(check, (*at, "requires")) for check in settings.requires)
    if settings.returns is not None:
        question.returns = linker.read(settings.returns, (*at, "returns"))
    question.precedence = tuple(
        _option(question, answer, (*at, "precedence", position))
        for position, answer in enumerate(settings.precedence)
    )
    if settings.judged_by is not None:
        is_own = settings.judged_by is settings.correct
        place = (*at, "correct") if is_own else (*at, "guarantee", "correct")
        question.correct = linker.function(settings.judged_by, place, reads_facts=False)
    linker.catalog.questions[name] = question


def add_rule(name: str, settings: QuestionSettings, linker: Linker) -> None:
    if settings.rule is None and settings.expr is None:  # a feature adds the part that answers
        return
    at: Place = ("questions", name, "rule") if settings.rule else ("questions", name)
    function = settings.function
    rule = _part(rule_name(name), linker.function(function, at), function, at, linker)
    rule.kind = "rule"
    linker.catalog.add(rule)


def _option(question: Question, answer: Any, at: Place) -> Any:
    try:
        return question.option(answer)
    except Undecided as error:
        raise SpecError(f"for question '{question.name}', {error}", at) from None


def _part(name: str, call: Call, settings: FunctionSettings, at: Place, linker: Linker) -> Part:
    part = Part(name, call.invoke, call.reads, at, optional=call.optional, slow=call.waits)
    is_wrapped = call.waits and settings.call
    function = linker.resolve(settings.call or "", (*at, "call")) if is_wrapped else call.function
    if hasattr(function, "is_repeatable"):
        part.run = _PinningCall(name, call, function, settings, linker).run
    elif isinstance(settings, FactSettings) and settings.recorded:
        part.run, part.slow = _TapedCall(name, call, settings, linker).from_outside, True
    else:
        if settings.timeout is None:
            part.call = call
        else:
            part.run = _TapedCall(name, call, settings, linker).in_time
        part.run_with_secrets = _PinningCall(name, call, function, settings, linker).run
    return part


class _PinningCall:
    """The call, with its outcome kept on the tape whenever replay could not make it again."""

    def __init__(
        self, name: str, call: Call, function: Any, settings: FunctionSettings, linker: Linker
    ) -> None:
        self._linked = name, call, function, settings, linker

    def run(self, facts: Facts, tape: Tape) -> Any:
        return self._run(facts, tape)

    @cached_property
    def _run(self) -> Callable[[Facts, Tape], Any]:
        """Made on first use, since most parts are never handed a secret."""
        from solvi_cli.features.database_calls import DatabaseCall

        name, call, function, settings, linker = self._linked
        always = isinstance(settings, FactSettings) and settings.recorded
        taped = DatabaseCall(name, call, function, linker, always)
        key = _TapedCall(name, call, settings, linker).key
        return lambda facts, tape: taped.run(facts, tape, partial(key, facts, tape))


class _TapedCall:
    """A call whose value, or whose overrun, replay must take from the record."""

    def __init__(self, name: str, call: Call, settings: FunctionSettings, linker: Linker) -> None:
        self._name, self._call, self._find_type = name, call, linker.modules.find_type
        self._called = TapeKey([name, settings.call, settings.expr, encode(settings.with_)])

    def from_outside(self, facts: Facts, tape: Tape) -> Any:
        fetch = partial(observe, partial(from_service, partial(self._call.invoke, facts)))
        return read_back(tape.take(self._name, self.key(facts, tape), fetch), self._find_type)

    def in_time(self, facts: Facts, tape: Tape) -> Any:
        key, work = partial(self.key, facts, tape), partial(self._call.invoke, facts)
        return tape.unless_timed_out(self._name, key, work)

    def key(self, facts: Facts, tape: Tape) -> str:
        """What was called, and with what: a record stands in for that very call alone."""
        arguments = [portable(facts[fact]) for fact in self._call.reads if fact in facts]
        return self._called.of(tape.keyable(arguments))
