"""The one tally: ballots in, groups and an outcome out."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict, get_args

import msgspec
from msgspec.structs import replace

from solvi_cli.errors import Outage, OverLimit, Undecided, describe
from solvi_cli.values.partial_key import PartialKey
from solvi_cli.values.sameness import identity

# From the weakest to the strongest.
Outcome = Literal["no_answer", "over_limit", "scattered", "tie", "plurality", "majority"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)

OfCandidate = Callable[[Any], Any]
_PREFERRED, _DETAILS = attrgetter("preferred"), attrgetter("details")


def tally_name(vote: str) -> str:
    """The fact that holds a vote's `Tally`."""
    return f"{vote}_tally"


def share_name(vote: str) -> str:
    """The fact that holds the share of its candidates that agree."""
    return f"{vote}_agreement"


class CandidateEntry(TypedDict):
    index: int
    key: NotRequired[Any]
    why: NotRequired[str]
    voted: bool


class Tally(TypedDict):
    """The record of a vote. docs/voting.md says what each field means."""

    index: int
    value: Any
    key: Any
    share: float
    drawn_share: float
    k: int
    drawn: int
    counted: int
    support: int
    lead: int
    outcome: Outcome
    settled_by: str | None
    why: str | None
    groups: list[list[int]]
    candidates: list[CandidateEntry]
    # Only in a vote by fields.
    written_by: NotRequired[list[int]]
    synthetic: NotRequired[bool]
    fields: NotRequired[dict[str, "Tally"]]


class Ballot(msgspec.Struct, frozen=True, gc=False):
    """One candidate's key, or why it has none."""

    key: Any = None
    group: Hashable = None
    preferred: bool = False
    why: str | None = None
    over_limit: bool = False
    details: frozenset[str] = frozenset()  # of a PartialKey


class Failed(NamedTuple):
    """Stands in for a sample that gave no candidate."""

    why: str


def cast(candidate: Any, key: OfCandidate, prefer: OfCandidate | None = None) -> Ballot:
    """A failure is no vote, or failures would agree with each other and could win."""
    if candidate is None:
        return Ballot(why="there is no candidate")
    if type(candidate) is Failed:
        return Ballot(why=candidate.why)
    try:
        value = key(candidate)
        if type(value) is str:
            ballot = Ballot(value, value)
        elif value is None:
            return Ballot(why="its key is None")
        elif type(value) is PartialKey:
            ballot = Ballot(str(value), value.main, details=value.details)
        else:
            ballot = Ballot(value, identity(value))
    except Outage:
        raise
    except (Exception, SystemExit) as error:
        return Ballot(why=describe(error), over_limit=is_over_limit(error))
    try:
        return replace(ballot, preferred=True) if prefer and prefer(candidate) else ballot
    except Outage:
        raise
    except (Exception, SystemExit) as error:
        why = f"`prefer` failed: {describe(error)}"
        return replace(ballot, why=why, over_limit=is_over_limit(error))


def is_over_limit(error: BaseException) -> bool:
    return isinstance(error, OverLimit | TimeoutError)


def group(ballots: Sequence[Ballot]) -> list[list[int]]:
    """The indexes that vote, by key: the largest group first, then the one that began first.

    A ballot that leaves details open is in every group that it agrees with.
    """
    any_preferred = any(map(_PREFERRED, ballots))
    groups: dict[Hashable, list[int]] = {}
    for index, ballot in enumerate(ballots):
        if ballot.key is not None and ballot.preferred == any_preferred:
            groups.setdefault(ballot.group, []).append(index)
    found = list(groups.values())
    if any(map(_DETAILS, ballots)):
        found = sorted(part for members in found for part in _by_details(members, ballots))
    return sorted(found, key=len, reverse=True)


def _by_details(members: list[int], ballots: Sequence[Ballot]) -> list[list[int]]:
    given = {ballots[member].details for member in members}
    fullest = [details for details in given if not any(details < other for other in given)]
    return [[m for m in members if ballots[m].details <= details] for details in fullest]


def outcome_of(groups: Sequence[list[int]], counted: int) -> Outcome:
    if not groups:
        return "no_answer"
    if len(groups) == 1 or len(groups[1]) < len(groups[0]):
        return "majority" if 2 * len(groups[0]) > counted else "plurality"
    if len(groups[0]) == 1:
        return "scattered"
    leaders = [members for members in groups if len(members) == len(groups[0])]
    # Ballots that back several leaders would lend a high share to whichever came first.
    are_apart = len(set().union(*leaders)) == sum(map(len, leaders))
    return "tie" if are_apart else "scattered"


def count(
    candidates: Sequence[Any],
    ballots: Sequence[Ballot],
    k: int,
    policies: Mapping[str, str],
    *,
    representative: Callable[[list[int]], int] | None = None,
    judge: Callable[[list[Any]], int] | None = None,
) -> Tally:
    """The record of a vote among the first of `k` candidates.

    `representative` picks the member that stands for a group: by default the first of those that
    leave the least open. `judge` picks one of some candidates, or raises Undecided.
    """
    representative = representative or partial(_least_open, ballots)
    groups = group(ballots)
    sizes = list(map(len, groups))
    support, second, *_ = *sizes, 0, 0
    voters = set(chain.from_iterable(groups))
    stopped = []
    if len(voters) < len(ballots):
        stopped = [b for index, b in enumerate(ballots) if b.over_limit and index not in voters]
    outcome = outcome_of(groups, len(voters))
    policy = policies.get(outcome)
    index, why = -1, None
    if not groups:
        why = _why_nothing_voted(ballots)
    elif policy == "abstain":
        why = _why_no_winner(outcome, sizes)
    elif len(stopped) > support - second:  # with them, another group might have won
        outcome = "over_limit"
        lead = f"leads by only {support - second}" if second else f"has only {support}"
        why = (
            f"{len(stopped)} {'candidates were' if stopped[1:] else 'candidate was'} stopped by a "
            f"limit, and the largest group of the others {lead} ({stopped[0].why})"
        )
    elif policy == "judge" and judge:
        leaders = [representative(members) for members in groups if len(members) == support]
        try:
            index = leaders[judge([candidates[leader] for leader in leaders])]
        except Undecided as error:
            why = f"{_why_no_winner(outcome, sizes)}, and {error}"
    else:
        index = representative(groups[0])
    return {
        "index": index,
        "value": None if why else candidates[index],
        "key": None if why else ballots[index].key,
        # Of all K, or one survivor out of five, or a vote stopped early, would look unanimous.
        "share": support / k if k else 0.0,
        "drawn_share": support / len(ballots) if ballots else 0.0,
        "k": k,
        "drawn": len(ballots),
        "counted": len(voters),
        "support": support,
        "lead": support - second,
        "outcome": outcome,
        "settled_by": None if why else policy,
        "why": why,
        "groups": groups,
        "candidates": _entries(ballots, voters),
    }


def _least_open(ballots: Sequence[Ballot], members: list[int]) -> int:
    sizes = list(map(len, map(_DETAILS, map(ballots.__getitem__, members))))
    return members[sizes.index(max(sizes))]


def _entries(ballots: Sequence[Ballot], voters: set[int]) -> list[CandidateEntry]:
    return [
        {"index": index, "voted": index in voters, "key": ballot.key}
        if ballot.why is None
        else _entry_with_why(index, ballot, index in voters)
        for index, ballot in enumerate(ballots)
    ]


def _entry_with_why(index: int, ballot: Ballot, voted: bool) -> CandidateEntry:
    entry: CandidateEntry = {"index": index, "voted": voted}
    if ballot.key is not None:
        entry["key"] = ballot.key
    return entry | {"why": str(ballot.why)}


def _why_nothing_voted(ballots: Sequence[Ballot]) -> str:
    by_reason: dict[str | None, list[str]] = {}
    for index, ballot in enumerate(ballots):
        by_reason.setdefault(ballot.why, []).append(str(index))
    reasons = [f"candidate {', '.join(indexes)}: {why}" for why, indexes in by_reason.items()]
    return f"nothing voted ({'; '.join(reasons) or 'there are no candidates'})"


def _why_no_winner(outcome: str, sizes: list[int]) -> str:
    if outcome == "scattered" and sizes[0] > 1:
        return "the vote is scattered: the queries that sort are evenly split on the order"
    if outcome == "scattered":
        return f"the vote is scattered: no two of {len(sizes)} candidates agree"
    return f"the vote is a tie between {sizes.count(sizes[0])} groups of {sizes[0]}"


def consensus(
    candidates: Iterable[Any],
    key: Callable[..., Any] | None = None,
    prefer: Callable[..., Any] | None = None,
    facts: Mapping[str, Any] | None = None,
    *,
    on_tie: str = "first",
    on_scattered: str = "abstain",
) -> Tally:
    """Vote among candidates, as an agreement in a spec does, and return the tally.

    `key` and `prefer` take a candidate and, by name, any of `facts`. With no winner, `index` is -1
    and `why` says why. Agreement measures consistency, not correctness.
    """
    if not {on_tie, on_scattered} <= {"first", "abstain"}:
        raise ValueError("on_tie and on_scattered take 'first' or 'abstain'")
    if isinstance(candidates, str | bytes | Mapping):
        raise TypeError(f"candidates must be a list, not a {type(candidates).__name__}")
    listed = list(candidates)
    key = _given(key, facts) if key else lambda candidate: candidate
    prefer = prefer and _given(prefer, facts)
    ballots = [cast(candidate, key, prefer) for candidate in listed]
    return count(listed, ballots, len(listed), {"tie": on_tie, "scattered": on_scattered})


def _given(function: Callable[..., Any], facts: Mapping[str, Any] | None) -> OfCandidate:
    if not facts:
        return function
    from inspect import signature

    try:
        names = list(signature(function).parameters)[1:]
    except ValueError:  # a builtin, such as `int`
        return function
    wanted = {name: facts[name] for name in names if name in facts}
    return lambda candidate: function(candidate, **wanted)
