"""Why an item is in the inbox, for somebody who has never seen the spec."""

from typing import Any

from solvi_cli.audit.wording import blocking_checks, reworded
from solvi_cli.features.blocks import answer_text
from solvi_cli.features.vote.groups import how_it_went
from solvi_cli.features.vote.tally import tally_name
from solvi_cli.review.item import ReviewItem
from solvi_cli.review.queue import ranked_options, reasons_to_review
from solvi_cli.trace.records import Decision
from solvi_cli.values.display import shortened, shown

_DRAWN = "This was answered automatically, and drawn at random to be checked."
_LONGEST = 400


def why_here(item: ReviewItem, is_hidden: bool = True) -> str:
    """`is_hidden` keeps a spot check's answer out of it."""
    decision = reworded(item.header, item.decision)
    given = answer_text(shown(item.proposed))
    match reasons_to_review(decision).get(item.question.name):
        case None:
            done = (
                "accepted automatically"
                if item.asks_about_value
                else f"answered automatically: {given}"
            )
            failed = _failed_checks(item, decision)
            return " ".join([f"This was {done}.", *failed, "You can confirm or correct it."])
        case "spot check" if item.asks_about_value:
            return _DRAWN
        case "spot check":
            told = "is hidden, so that it does not sway yours" if is_hidden else f"was {given}"
            return f"{_DRAWN} That answer {told}."
        case "outage":
            return "A service was down, so this could not be decided. It may be tried again."
    tries = len(decision.get("rounds", ()))
    tried = f"It was tried {'twice' if tries == 2 else f'{tries} times'}. " if tries > 1 else ""
    return tried + _obstacle(item, decision)


def _obstacle(item: ReviewItem, decision: Decision) -> str:
    answer: Any = decision["answers"][item.question.name]
    causes = [cause for cause in decision.get("missing", {}).values() if cause in answer["why"]]
    search = {} if "refine" in decision else decision.get("search", {})
    if search.get("escalation") and (search["asked"] or not causes):
        return _sentence(f"The search settled on nothing: {search['escalation']}")
    if failed := _failed_checks(item, decision):
        return " ".join(failed)
    if "withheld" in (guarantee := answer.get("guarantee", {})):
        if guarantee["threshold"] is not None and guarantee["value"] < guarantee["threshold"]:
            return "The system was not sure enough of its answer to keep the promised accuracy."
        return "The system has an answer, but no promise of accuracy covers it at present."
    if "probabilities" in answer and answer["status"] == "abstain":
        return _doubt(item, answer)
    for name in decision.get("missing", ()):
        vote = decision["facts"].get(tally_name(name))
        if vote and vote["why"] and vote["why"] in answer["why"]:
            return f"The vote among the candidates had no winner: {how_it_went(vote)}."
    if causes:
        step, _, fault = causes[0].partition(": ")
        if fault and step in decision["missing"]:
            return _sentence(f"The step “{step}” failed: {fault}")
        return _sentence(f"A step failed: {causes[0]}")
    why = decision.get("refine", {}).get("escalation") if answer["answer"] else answer["why"]
    return _sentence(f"It could not be decided automatically: {why}")


def _failed_checks(item: ReviewItem, decision: Decision) -> list[str]:
    false = blocking_checks(decision, item.question.name)
    return [_failed(check, decision["reasons"][check]) for check in false]


def _failed(check: str, reasons: list[str]) -> str:
    if reasons == [f"{check} is false"]:
        return f"The check “{check.replace('_', ' ')}” failed."
    return _sentence(f"A check failed: {reasons[0]}")


def _doubt(item: ReviewItem, answer: Any) -> str:
    memory = answer.get("memory", {})
    if memory.get("action") == "escalated":
        return (
            f"The model chose {answer_text(memory['model_answer'])}, but similar cases were "
            f"decided as {answer_text(memory['proposal'])}."
        )
    if len({str(member["answer"]) for member in answer.get("members", ())}) > 1:
        return "The models that were asked do not agree."
    if item.question.multi:
        return "The model was not sure enough which of the options apply."
    options = ranked_options(item)
    tied = [str(option) for option, share in options if share == options[0][1]]
    if len(tied) > 1:
        between = " and ".join(tied) if len(tied) == 2 else f"{len(tied)} options"
        return f"The model could not choose between {between}."
    best, share = options[0]
    return f"The model was not sure enough: its best guess is {best}, at {share or 0:.0%}."


def _sentence(text: str) -> str:
    text = shortened(text.partition("\n")[0], _LONGEST)
    return text if text.endswith((".", "?", "!")) else f"{text}."
