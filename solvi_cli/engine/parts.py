"""What a catalog is made of: parts that give facts, and questions that read them."""

from collections.abc import Callable, Container, Mapping
from enum import Enum
from typing import Any, Literal

import msgspec

from solvi_cli.engine.call import Call
from solvi_cli.engine.names import StepName
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Place, Undecided, suggest
from solvi_cli.values.codec import PLAIN, encode
from solvi_cli.values.fail import Fail
from solvi_cli.values.jsontext import Json
from solvi_cli.values.secrets import passwords_in

Facts = Mapping[str, Any]
# From a fact's value and the other facts, where the value's quotes stand.
FindQuotes = Callable[[Any, Facts], list[Any]]
YES_NO = ("yes", "no")
_PLAIN_RESULTS: dict[str, frozenset[type]] = {
    "fact": PLAIN,
    "check": frozenset({bool}),
    "rule": frozenset(),
}


class Reason(msgspec.Struct, frozen=True):
    """Why a check is false when it does not say so itself."""

    default: str
    reads: tuple[str, ...] = ()
    render: Callable[[Facts], str] | None = None


class Part(msgspec.Struct, eq=False):
    """A step of a decision. `run` gives the fact `name`, or raises and leaves it missing."""

    name: str
    run: Callable[[Facts, Tape], Any]
    reads: tuple[str, ...]
    at: Place
    kind: Literal["fact", "check", "rule"] = "fact"
    optional: frozenset[str] = frozenset()  # reads that may be absent, if they are inputs
    also: tuple[str, ...] = ()  # further facts, given by returning `Several`
    uses_model: bool = False
    slow: bool = False  # it waits on something outside, so it may overlap with others that do
    call: Call | None = None  # set when `run` is this call and nothing more
    # In the place of `run` for a row that has secrets, which replay will not have.
    run_with_secrets: Callable[[Facts, Tape], Any] | None = None
    hard: bool = False
    then: Mapping[str, Any] = {}
    reason: Reason | None = None  # every check has one
    evidence: Mapping[str, FindQuotes] = {}  # for those of its facts that hold quotes
    # Two shortcuts for the walk, which `prepare` works out.
    plain_types: frozenset[type] = frozenset()  # of results that are kept as they are
    looks_up_first: bool = False  # an absent fact raises KeyError before any user's code runs

    def prepare(self, provided: Container[str]) -> None:
        """Once all parts are known: a default covers an absent input, never a failed part."""
        if self.optional:
            self.optional = frozenset(name for name in self.optional if name not in provided)
        self.plain_types = _PLAIN_RESULTS[self.kind]
        self.looks_up_first = self.call is not None and self.call.optional == self.optional

    def settle(self, value: Any) -> tuple[Any, Json]:
        """The fact that a result of `run` stands for, and its record. Raises Undecided.

        However a part is run, its result passes through here, unless it is of `plain_types`.
        """
        if self.kind == "fact":
            return value, encode(value)
        if self.kind == "rule":
            return value, None  # only the answer that it leads to is recorded
        if (passed := as_truth(value)) is None:
            raise Undecided(f"it returned {brief(value)}; a check returns True, False or Fail(...)")
        return passed, passed

    @property
    def label(self) -> str:
        """What messages call it."""
        return StepName.parse(self.name).entry

    @property
    def gives(self) -> tuple[str, ...]:
        return (self.name, *self.also)


class Several(msgspec.Struct, frozen=True):
    """The outcome of a part with several facts: those it has, and why not the others."""

    facts: Mapping[str, Any]
    missing: Mapping[str, str] = {}


class Ruling(msgspec.Struct, frozen=True):
    """What a rule may return in place of a bare option. With `answer` None it abstains."""

    answer: Any
    why: str | None = None
    extra: Mapping[str, Json] = {}  # more keys for the answer, encoded


def rule_name(question: str) -> str:
    """The part that answers a question. No fact can have this name."""
    return StepName(question, "").key


class Question(msgspec.Struct, eq=False):
    name: str
    rule: str
    at: Place
    text: str | None = None
    options: tuple[Any, ...] = YES_NO
    multi: bool = False
    requires: tuple[str, ...] = ()
    returns: str | None = None
    precedence: tuple[Any, ...] = ()
    correct: Call | None = None  # says of a labelled row whether its answer is right
    yes_no: bool = False  # worked out from the options

    def __post_init__(self) -> None:
        self.yes_no = not self.multi and set(self.options) == set(YES_NO)

    def option(self, value: Any) -> Any:
        """`value` as this question's answer: an option, or for `multi` a list of them in order."""
        if type(value) is str and value in self.options and not self.multi:
            return value
        if self.yes_no and type(value) is bool:
            return "yes" if value else "no"
        if not self.multi:
            return self._single(value)
        values = value if isinstance(value, list | tuple | set | frozenset) else [value]
        chosen = [self._single(item) for item in values]
        return [option for option in self.options if option in chosen]

    def typed_option(self, text: Any) -> Any:
        """Like `option`, for what a person typed: any case, `true` for yes, commas for `multi`."""
        if not isinstance(text, str) or (text in self.options and not self.multi):
            return self.option(text)
        spelled = {str(option).casefold(): option for option in self.options}
        if self.yes_no:
            spelled |= {"true": "yes", "false": "no"}
        words = [word.strip() for word in (text.split(",") if self.multi else [text])]
        chosen = [w if w in self.options else spelled.get(w.casefold(), w) for w in words]
        return self.option([word for word in chosen if word != ""] if self.multi else chosen[0])

    def _single(self, value: Any) -> Any:
        if isinstance(value, Enum):
            value = value.value
        truth = as_truth(value)
        if truth is not None and self.yes_no:
            return "yes" if truth else "no"
        if isinstance(value, str | int | float) and value in self.options:
            option = self.options[self.options.index(value)]
            if isinstance(option, bool) == isinstance(value, bool):
                return option
        word = value[:80] if isinstance(value, str) else brief(value)
        raise Undecided(f"{brief(value)} is not an option{suggest(word, self.options)}")


def as_truth(value: Any) -> bool | None:
    """True or False for a bool (NumPy's too) or a `Fail`; None for anything else."""
    if isinstance(value, (bool, Fail)) or type(value).__name__ in ("bool", "bool_"):
        return bool(value)
    return None


def brief(value: Any) -> str:
    """A value for a message, with nothing in it that differs between processes."""
    if isinstance(value, str):  # once it is cut short, a connection string is not recognised
        value = passwords_in(str(value)).get(value, value)
    if value is None or isinstance(value, str | float | bool):
        return repr(value)[:80]
    if isinstance(value, int) and value.bit_length() < 200:
        return repr(value)
    return f"a value of type {type(value).__name__}"
