"""The bars that a decision counts towards in a report's charts, and is filtered by in its table."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from solvi_cli.audit.entries import shares_of
from solvi_cli.audit.usage import Usage
from solvi_cli.audit.wording import blocking_checks
from solvi_cli.runtime.outcome import questions_for_a_person
from solvi_cli.trace.records import Decision, Header
from solvi_cli.values.display import as_text, shortened, shown
from solvi_cli.values.jsontext import Json

Kind = Literal[
    "outcome", "answer", "reason", "check", "review", "agreement", "confidence", "rounds", "cost"
]

_PARTICULARS = re.compile(
    r"""(?<!\w)(?<!input )(?<!model )('[^']*'|"[^"]*"|-?\d[\d.,:/-]*(?<![.,:]))"""
)
_LONGEST_REASON = 90
_BY_GRAVITY = ("abstain", "forced", "ok")


class Facet(NamedTuple):
    kind: Kind
    chart: str  # the question, vote or unit, where a kind has several charts
    bar: Any  # a label, or the lower edge of a histogram's bin


def facets_of(header: Header, decision: Decision, outcome: str, usage: Usage) -> Iterator[Facet]:
    yield Facet("outcome", "", outcome)
    for question, given in given_answers(decision).items():
        for option in given if isinstance(given, list) and given else [given]:
            yield Facet("answer", question, None if option is None else as_text(shown(option)))
        if isinstance(confidence := decision["answers"][question].get("confidence"), float | int):
            yield Facet("confidence", question, _tenth(confidence))
    asks = [*decision.get("rounds", ()), decision]
    for check in dict.fromkeys(check for ask in asks for check in ask.get("reasons", ())):
        yield Facet("check", "", check)
    if outcome in ("escalated", "outage"):
        yield Facet("reason", "", _reason(decision))
    for name, share in shares_of(header, decision).items():
        yield Facet("agreement", name, _tenth(share))
    if "rounds" in decision and outcome != "outage":
        accepted = decision["refine"]["accepted"]
        yield Facet("rounds", "", len(decision["rounds"]) if accepted else math.inf)
    if usage["cost"]:
        yield Facet("cost", "cost", _bin(usage["cost"]))
    elif tokens := usage["input_tokens"] + usage["output_tokens"]:
        yield Facet("cost", "tokens", _bin(tokens))


def review_facets(corrections: list[Json]) -> tuple[Facet, ...]:
    def verdict(made: Json) -> str:
        if made["was"] is None:
            return "A person settled it"
        return "A person agreed" if made["answer"] == made["was"] else "A person disagreed"

    latest = {made["question"]: made for made in corrections}.values()
    verdicts = {verdict(made) for made in latest if "undone" not in made}
    return tuple(Facet("review", "", said) for said in sorted(verdicts))


def given_answers(decision: Decision) -> dict[str, Json]:
    """None for a question that was left to a person, whatever a loop's last try answered."""
    answers = {question: answer["answer"] for question, answer in decision["answers"].items()}
    return answers | dict.fromkeys(questions_for_a_person(decision))


def why_of(decision: Decision) -> str:
    """The one sentence that says most about how a decision came out."""
    loop = decision.get("refine") or decision.get("search") or {}
    return decision.get("outage") or loop.get("escalation") or _gravest(decision)


def _gravest(decision: Decision) -> str:
    return min(decision["answers"].values(), key=lambda a: _BY_GRAVITY.index(a["status"]))["why"]


def _reason(decision: Decision) -> str:
    questions = [] if "outage" in decision else questions_for_a_person(decision)
    for question in questions:
        if checks := blocking_checks(decision, question):
            return f"The check {checks[0]} failed"
    answers: Any = (decision["answers"][question] for question in questions)
    for answer in (each for each in answers if each["status"] == "abstain"):
        if "withheld" in answer.get("guarantee", ()):
            return "The promise did not cover the answer"
        if answer.get("memory", {}).get("action") == "escalated":
            return "Similar cases were decided otherwise"
        if "probabilities" in answer:
            return "The model was not sure enough"
    why = why_of(decision)
    causes = (cause for cause in decision.get("missing", {}).values() if cause in why)
    return _in_general(next(causes, why))


@lru_cache(4096)
def _in_general(why: str) -> str:
    """A reason without one row's numbers and quotations, so that like ones count together."""
    general = _PARTICULARS.sub(
        "…", why[: 4 * _LONGEST_REASON].partition("\n")[0].partition("; ")[0]
    )
    return shortened(general, _LONGEST_REASON)


def _tenth(share: float) -> int:
    return math.floor(round(min(max(share, 0), 1) * 10, 9))


def _bin(amount: float) -> float:
    """The step at or below `amount` on the scale 1, 2, 5, 10, 20 ..."""
    digits, _, exponent = f"{amount:e}".partition("e")
    return float(f"{max(step for step in '125' if step <= digits[0])}e{exponent}")
