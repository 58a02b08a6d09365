"""What a pass over a space found, as it is recorded, and how far that can be trusted."""

from typing import Any, NotRequired, TypedDict

from solvi_cli.features.search.audit import BOUND, Audit, CounterExample
from solvi_cli.features.search.explore import Explorer
from solvi_cli.features.search.judge import UNDECIDED
from solvi_cli.values.codec import Unrecordable, encode
from solvi_cli.values.display import as_text, counted, shortened, shown
from solvi_cli.values.jsontext import Json


class Findings(TypedDict):
    """Pinned on the tape, so that a replay asks only the winner again."""

    domains: list[str]
    kept: list[dict[str, Json]]
    asked: int
    accepted: int
    rejected: dict[str, int]
    pruned: dict[str, int]
    exact: bool
    why_exact: str
    escalation: str | None
    audit: NotRequired[dict[str, Json]]
    outage: NotRequired[str]
    interrupted: NotRequired[bool]


def nothing_found(why: str) -> Findings:
    return {
        "domains": [],
        "kept": [],
        "asked": 0,
        "accepted": 0,
        "rejected": {},
        "pruned": {},
        "exact": False,
        "why_exact": f"not exact: {why}",
        "escalation": f"nothing was searched: {why}",
    }


def findings_of(explorer: Explorer, domains: tuple[str, ...], stopped: str | None) -> Findings:
    """`stopped` says what ended the search, unless it ended by itself."""
    doubts = [stopped] if stopped else []
    if undecided := explorer.rejected.get(UNDECIDED):
        doubts.append(
            f"{counted(undecided, 'candidate')} could not be decided "
            f"({explorer.judge.why_undecided})"
        )
    if explorer.audit:
        doubts += map(_broken_promise, explorer.audit.found.values())
    try:
        kept = [{"candidate": encode(c), "value": encode(v)} for c, v in explorer.ranking.kept]
    except Unrecordable as error:
        kept = []
        doubts.append(f"a kept candidate cannot be recorded: {error}")
    findings: Findings = {
        "domains": list(domains),
        "kept": kept,
        "asked": explorer.asked,
        "accepted": explorer.accepted,
        "rejected": dict(explorer.rejected),
        "pruned": dict(explorer.pruned),
        "exact": not doubts,
        "why_exact": f"not exact: {'; '.join(doubts)}" if doubts else _why_exact(explorer),
        "escalation": None if kept else _escalation(explorer, doubts),
    }
    if explorer.audit:
        findings["audit"] = _audit_record(explorer.audit)
    return findings


def best_so_far(explorer: Explorer) -> str:
    text = f"{explorer.asked:,} asked, {explorer.accepted:,} accepted"
    ranking = explorer.ranking
    return (
        f"{text}, best {_short(ranking.kept[0][1])}" if ranking.by_value and ranking.kept else text
    )


def _why_exact(explorer: Explorer) -> str:
    ranking, pruned = explorer.ranking, explorer.pruned
    text = "exact: every candidate was asked or cut"
    if pruned:
        text += f", pruned by {_tally(pruned)}"
    if not ranking.kept:
        text += "; none is accepted"
    elif ranking.by_value:
        text += "; the best of the space by the objective"
    else:
        text += "; the first accepted in the space's order"
        if ranking.keep > 1:
            text += " (and not the only one)" if len(ranking.kept) > 1 else " (and the only one)"
    promises = [
        "the bound is optimistic" if cause == BOUND else f"{cause} stays false below a node"
        for cause in pruned
    ]
    if promises:
        text += f", given that {' and '.join(promises)}"
        if explorer.audit:
            text += f"; an audit of {counted(explorer.audit.reopened, 'cut')} found no exception"
    return text


def _escalation(explorer: Explorer, doubts: list[str]) -> str:
    if not explorer.asked and not doubts:
        return "nothing was accepted: the space is empty"
    details = [
        f"{verb} by {_tally(counts)}"
        for verb, counts in (("rejected", explorer.rejected), ("pruned", explorer.pruned))
        if counts.keys() - {UNDECIDED}
    ]
    outcome = "no winner" if explorer.accepted else "nothing was accepted"
    extent = "" if doubts else " in the whole space"
    return f"{outcome}{extent}: {'; '.join(doubts + details) or 'no node is complete'}"


def _broken_promise(example: CounterExample) -> str:
    cut, node, below = example.cut, _short(example.cut.node), _short(example.below)
    if cut.check:
        return (
            f"the prune check {cut.check} is not monotone: it is false on {node}, "
            f"and true on {below} below it"
        )
    return (
        f"the bound is not optimistic: it is {_short(cut.bound)} at {node}, "
        f"and {below} below it reaches {_short(example.value)}"
    )


def _audit_record(audit: Audit) -> dict[str, Json]:
    examples = [
        {
            "cut_by": example.cut.check or BOUND,
            "node": _encoded(example.cut.node),
            "bound": _encoded(example.cut.bound),
            "below": _encoded(example.below),
            "accepted": example.accepted,
            "value": _encoded(example.value),
        }
        for example in audit.found.values()
    ]
    return {
        "reopened": audit.reopened,
        "unfinished": audit.unfinished,
        "counter_examples": examples,
    }


def _encoded(value: Any) -> Json:
    """A partial node need not be recordable, as it never wins."""
    try:
        return encode(value)
    except Unrecordable:
        return f"a {type(value).__name__}"


def _short(value: Any) -> str:
    return shortened(as_text(shown(_encoded(value))), 200)


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} ({n:,})" for name, n in counts.items() if name != UNDECIDED)
