"""A row's label for one question, and how an answer differs from it."""

from contextlib import suppress
from decimal import Decimal
from typing import Any

from solvi_cli.engine.parts import Question
from solvi_cli.errors import Undecided, suggest
from solvi_cli.trace.records import Decision
from solvi_cli.values.codec import encode, tag_of
from solvi_cli.values.display import as_text, shown
from solvi_cli.values.jsontext import Json
from solvi_cli.values.sameness import identity

_KEYS = ("answer", "status", "value")
_STATUSES = ("ok", "forced", "abstain")

# Some of `_KEYS` -> what it must be.
Expected = dict[str, Any]


def expectation(question: Question, label: Any) -> Expected:
    """`label` is an answer, `abstain`, or a mapping of `_KEYS`. Raises Undecided."""
    wanted = dict(label) if isinstance(label, dict) else {"answer": label}
    for key in wanted.keys() - set(_KEYS):
        raise Undecided(f"unknown key '{key}'{suggest(key, _KEYS)}")
    if not wanted:
        raise Undecided(f"give '{question.name}' an `answer`, a `status` or a `value`")
    if wanted.get("status", "ok") not in _STATUSES:
        raise Undecided(f"'{wanted['status']}' is no status{suggest(wanted['status'], _STATUSES)}")
    if wanted.get("answer") == "abstain" and "abstain" not in question.options:
        wanted["answer"] = None
    elif wanted.get("answer") is not None:
        wanted["answer"] = question.typed_option(wanted["answer"])
    return wanted


def is_about_status(question: Question, label: Any) -> bool:
    """Such a label says how the row must come out, not what the right answer is."""
    if isinstance(label, dict):
        return label.keys() <= set(_KEYS) and label.get("status") in _STATUSES
    return label == "abstain" and label not in question.options


def difference(
    wanted: Expected, decision: Decision, question: str, wording: str = "{} is {}, not {}"
) -> str | None:
    """The first way in which the decision's answer is not as expected."""
    winner = decision.get("refine", {}).get("proposal", decision.get("search", {}).get("best"))
    answer: Any = {"value": winner, **decision["answers"][question]}
    if all(type(want) is str and want == answer[key] for key, want in wanted.items()):
        return None
    for key in (key for key in _KEYS if key in wanted):
        want, got = shown(encode(wanted[key])), answer[key]
        if not _equal(want, got):
            what = question if key == "answer" else f"the {key} of {question}"
            cause = "" if key == "value" and answer["status"] == "ok" else f" ({answer['why']})"
            return wording.format(what, _worded(key, shown(got)), _worded(key, want)) + cause
    return None


def _equal(wanted: Json, got: Json) -> bool:
    """`got` is encoded, so that a Decimal matches however its number is written."""
    if isinstance(got, dict) and (tag := tag_of(got)):
        if tag == "$decimal" and got[tag] != wanted:
            with suppress(ArithmeticError):
                return Decimal(str(wanted)) == Decimal(got[tag])
        if tag in ("$set", "$frozenset") and isinstance(wanted, list):
            return set(map(identity, wanted)) == set(map(identity, shown(got)))
        got = got[tag]["fields"] if tag == "$object" else got.get("$tuple", shown(got))
    if isinstance(got, list) and isinstance(wanted, list):
        return len(got) == len(wanted) and all(map(_equal, wanted, got))
    if isinstance(got, dict) and isinstance(wanted, dict):
        return got.keys() == wanted.keys() and all(_equal(wanted[key], got[key]) for key in got)
    return identity(wanted) == identity(got)


def _worded(key: str, value: Json) -> str:
    if value is None:
        return "an abstention" if key == "answer" else "absent"
    return repr(value) if key == "value" and isinstance(value, str) else as_text(value)
