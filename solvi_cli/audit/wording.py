"""Reading the sentences of stored decisions, and rewording the first release's misleading ones."""

from typing import Any

from solvi_cli.engine.plan import ALL_PASSED, NO_CHECKS, why_answered
from solvi_cli.features.decider.ties import as_first_released, tied_between
from solvi_cli.trace.records import Decision, Header
from solvi_cli.values.display import shown
from solvi_cli.values.jsontext import Json

_WORDED = ("answers", "refine", "search")
_SENTENCES = ("why", "escalation", "replaced", "reasons")


def checks_cited(decision: Decision, question: str) -> list[str]:
    """The false or unrun checks that its answer rests on.

    A record lists its checks for the whole row. Only an answer's `why` says which bore on it.
    """
    why = decision["answers"][question]["why"]
    unmet = *decision.get("reasons", ()), *decision.get("missing", ())
    return [check for check in unmet if f"check {check} " in why]


def blocking_checks(decision: Decision, question: str) -> list[str]:
    """The false checks that kept this question from being answered by its rule."""
    if decision["answers"][question]["status"] == "ok" or "reasons" not in decision:
        return []
    return [check for check in checks_cited(decision, question) if check in decision["reasons"]]


def reworded(header: Header, decision: Decision) -> Decision:
    if header.get("format") != 1:
        return decision
    # Such a record does not say which question a soft check bears on.
    reasons, is_hard = decision.get("reasons", {}), header.get("checks", {})
    soft = [check for check in reasons if not is_hard.get(check)]
    changes: dict[str, str] = {}
    for answer in decision["answers"].values():
        if answer["why"] in (ALL_PASSED, NO_CHECKS):
            changes[answer["why"]] = why_answered(answer["why"], soft, reasons)
        changes |= _ties(answer)
    if all(old == new for old, new in changes.items()):
        return decision
    worded: Any = {key: part for key, part in decision.items() if key in _WORDED}
    return decision | _replaced(worded, changes)  # type: ignore[no-any-return]


def _ties(opinion: Json) -> dict[str, str]:
    """Of a decider and of its members: each one's own sentence, and what it should have been."""
    changes = {old: new for m in opinion.get("members", ()) for old, new in _ties(m).items()}
    tie = "probabilities" in opinion and tied_between(shown(opinion["probabilities"]).items())
    said = (
        opinion.get("memory", {}).get("replaced") or opinion.get("why") or opinion.get("escalation")
    )
    if tie and said and not changes and (old := as_first_released(tie)) in said:
        changes[said] = said.replace(old, tie)
    return changes


def _replaced(tree: Json, changes: dict[str, str], key: str = "") -> Json:
    if isinstance(tree, dict) and key not in ("value", "proposal", "kept", "best"):
        return {name: _replaced(item, changes, name) for name, item in tree.items()}
    if isinstance(tree, list):
        return [_replaced(item, changes, key) for item in tree]
    for old, new in changes.items() if key in _SENTENCES and isinstance(tree, str) else ():
        tree = tree.replace(old, new)
    return tree
