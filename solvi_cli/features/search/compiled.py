"""The steps that read the candidate, compiled into one straight-line Python function.

This is what makes a search some 100 times faster than asking each candidate. The function decides
only the plain cases: every result settles, the rule gives an option, the objective can be ranked.
Anything else (an exception, a missing fact, a part with a model, a timeout or a record) goes to
`otherwise`, which is the ordinary ask.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from solvi_cli.engine.call import Argument, Call, function_from, name_in
from solvi_cli.engine.parts import as_truth
from solvi_cli.engine.walk import Walk
from solvi_cli.features.search.criteria import Criteria, Shape
from solvi_cli.features.search.isolation import HeldCopies, copier
from solvi_cli.features.search.ranking import why_unranked
from solvi_cli.values.copying import IMMUTABLE

# What a candidate that passed every check is counted under when `accept` turns it down.
UNWANTED = "(accept)"

_FRAME = """
def judge(candidate):
    try:
        {}
    except KeyboardInterrupt:
        raise
    except BaseException:
        pass
    return otherwise(candidate)
"""


class _NotPlain(Exception):
    """Only the ordinary ask can take it from here."""


class LoopCompiler:
    """Compiles one function, for the facts that one row holds."""

    def __init__(
        self, criteria: Criteria, shape: Shape, held: Walk, held_copies: HeldCopies
    ) -> None:
        self._criteria = criteria
        self._shape = shape
        self._held = held
        self._held_copies = held_copies
        self._scope: dict[str, Any] = {
            "IMMUTABLE": IMMUTABLE,
            "copier": copier,
            "truth": _truth,
            "why_unranked": why_unranked,
        }
        self._lines: list[str] = []
        self._variables: dict[str, str] = {}  # by fact
        self._copiers: set[str] = set()  # the variables whose copier has been worked out
        self._unpack()

    def first_false(
        self, checks: Iterable[str], otherwise: Callable[[Any], str | None]
    ) -> Callable[[Any], str | None]:
        """A function that gives the first of these checks that is false, or None."""
        with suppress(_NotPlain):
            self._checks(checks)
            self._lines.append("return None")
        return self._function(otherwise)

    def verdict(self, otherwise: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """A function that gives what rejects a candidate, or else `(objective,)`."""
        with suppress(_NotPlain):
            self._checks(self._criteria.checks)
            self._answer()
            self._rank()
        return self._function(otherwise)

    def _unpack(self) -> None:
        shape = self._shape
        for name in shape.domains:
            self._give(name, f"candidate[{name!r}]")
        if shape.into:
            self._give(shape.into, self._combination() if shape.domains else "candidate")

    def _give(self, fact: str, source: str) -> None:
        variable = self._assign(fact, source)
        if fact in self._shape.types:
            kind = name_in(self._scope, self._shape.types[fact][0])
            typed = name_in(self._scope, partial(self._shape.typed, fact))
            self._lines.append(
                f"if type({variable}) is not {kind}: {variable} = {typed}({variable})"
            )

    def _combination(self) -> str:
        return f"{{{', '.join(f'{n!r}: {self._private(n)}' for n in self._shape.domains)}}}"

    def _checks(self, checks: Iterable[str]) -> None:
        catalog = self._criteria.catalog

        def is_costly(check: str) -> bool:
            behind = catalog.parts_for([check], known=self._shape.names)
            return any(part.uses_model for part in behind if part.name not in self._held.facts)

        for check in sorted(checks, key=is_costly) if catalog.needs_model else checks:
            if self._held.facts.get(check) is not True:
                self._lines.append(f"if not {self._shared(check)}: return {check!r}")

    def _answer(self) -> None:
        question, acceptance = self._criteria.question, self._criteria.acceptance
        ruling = self._shared(question.rule)
        if question.returns:
            self._shared(question.returns)
        answer = f"{name_in(self._scope, question.option)}({ruling})"
        if question.yes_no:
            answer = f"'yes' if {ruling} is True else 'no' if {ruling} is False else {answer}"
        self._lines.append(f"answer = {answer}")
        if acceptance.test is not None:
            wanted = f"truth({self._call(acceptance.test, supplied='answer')})"
            self._lines.append(f"if not {wanted}: return {UNWANTED!r}")
        elif acceptance.answers is not None:
            answers = name_in(self._scope, acceptance.answers)
            self._lines.append(f"if answer not in {answers}: return {UNWANTED!r}")

    def _rank(self) -> None:
        objective, into = self._criteria.objective, self._shape.into
        if objective is None:
            self._lines.append("return (None,)")
            return
        if any(argument.subject for argument in objective.arguments):
            subject = self._private(into) if into else self._combination()
            self._lines.append(f"subject = {subject}")
        self._lines.append(f"value = {self._call(objective)}")
        number = "type(value) is int or (type(value) is float and value == value)"
        self._lines.append(f"if {number} or not why_unranked(value): return (value,)")

    def _shared(self, fact: str) -> str:
        """The name of a fact's value, after the lines that compute it. Not for users' code."""
        if fact in self._variables:
            return self._variables[fact]
        if fact in self._held.facts:
            return name_in(self._scope, self._held.facts[fact])
        if fact not in self._criteria.catalog.providers:
            raise _NotPlain
        for part in self._criteria.catalog.parts_for([fact], known=self._variables):
            if part.name in self._variables or part.name in self._held.facts:
                continue
            if part.call is None or part.name in self._held.missing:
                raise _NotPlain
            value = self._assign(part.name, self._call(part.call))
            if part.kind != "rule":
                plain, settle = (name_in(self._scope, of) for of in (part.plain_types, part.settle))
                # The test for a bool comes first, as it is the quickest and most checks give one.
                not_bool = f"{value} is not True and {value} is not False and " * bool(part.reason)
                self._lines.append(
                    f"if {not_bool}type({value}) not in {plain}: {value} = {settle}({value})[0]"
                )
        if fact not in self._variables:  # one of several that a held part could not give
            raise _NotPlain
        return self._variables[fact]

    def _private(self, fact: str, reader: Call | None = None) -> str:
        """An expression for a fact's value that its reader is free to change."""
        if fact in self._held.facts:
            take = self._held_copies.supplier(reader, fact, self._held.facts[fact])
            return f"{name_in(self._scope, take)}()" if take else self._shared(fact)
        name = self._shared(fact)
        provider = self._criteria.catalog.providers.get(fact)
        if provider and provider.kind == "check":
            return name
        if name not in self._copiers:
            self._copiers.add(name)
            self._lines.append(f"copy_{name} = type({name}) not in IMMUTABLE and copier({name})")
        return f"(copy_{name}({name}) if copy_{name} else {name})"

    def _call(self, call: Call, supplied: str | None = None) -> str:
        """`supplied` is a name that the call reads from a local variable, not from a fact."""
        known = (self._variables, self._held.facts, self._criteria.catalog.providers)

        def source(argument: Argument) -> str:
            if supplied and argument.fact == supplied:
                return supplied
            if argument.optional and not any(argument.fact in facts for facts in known):
                return name_in(self._scope, argument.value)
            return self._private(argument.fact or "", call)

        return call.source(self._scope, source)

    def _assign(self, fact: str, source: str) -> str:
        variable = self._variables[fact] = f"fact{len(self._variables)}"
        self._lines.append(f"{variable} = {source}")
        return variable

    def _function(self, otherwise: Callable[[Any], Any]) -> Callable[[Any], Any]:
        self._scope["otherwise"] = otherwise
        return function_from(_FRAME.format("\n        ".join(self._lines)), self._scope)


def _truth(value: Any) -> bool:
    if (truth := as_truth(value)) is None:
        raise _NotPlain
    return truth
