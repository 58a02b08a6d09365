"""The groups of a stored vote, by what their candidates said and not by their keys."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from solvi_cli.features.vote.tally import Tally
from solvi_cli.values.display import as_text, counted

_ROWS_KEY = re.compile(r"([\d,]+) rows?\b.* [0-9a-f]{16}.*")  # as `sql_rows` writes it
_DIGEST = re.compile(r"[0-9a-f]{16,}")


class Group(NamedTuple):
    members: list[int]
    value: Any  # of the member that stands for it; its key, if the candidates were not found
    key: Any
    is_chosen: bool

    @property
    def rows(self) -> int | None:
        """How many its query returned."""
        found = isinstance(self.key, str) and _ROWS_KEY.fullmatch(self.key)
        return int(found[1].replace(",", "")) if found else None


def leaders_of(vote: Tally, facts: Mapping[str, Any]) -> list[Any] | None:
    """A candidate of each group. A tally does not name its list, so it is the one that fits."""
    if "fields" in vote:
        return None
    speakers = [_speaker(vote, members) for members in vote["groups"]]
    lists = (value for value in facts.values() if type(value) is list and _fits(value, vote))
    found = [[candidates[at] for at in speakers] for candidates in lists]
    return found[0] if found and found.count(found[0]) == len(found) else None


def groups_of(vote: Tally, leaders: list[Any] | None) -> list[Group]:
    groups: list[Group] = []
    for at, members in enumerate(vote["groups"]):
        key = vote["candidates"][_speaker(vote, members)].get("key")
        is_chosen = vote["index"] in members and not any(group.is_chosen for group in groups)
        value = leaders[at] if leaders else vote["value"] if is_chosen else key
        groups.append(Group(members, value, key, is_chosen))
    return groups


def key_in_words(group: Group) -> str:
    """Nothing for a key that says no more than the value, or nothing to a person."""
    if group.rows is not None:
        return f"returned {counted(group.rows, 'row')}"
    key = as_text(group.key)
    return "" if key == as_text(group.value) or _DIGEST.search(key) else f"counted as {key}"


def how_it_went(vote: Tally) -> str:
    support, voters, drawn = vote["support"], vote["counted"], vote["drawn"]
    if voters <= 1:
        said = f"{'only 1' if voters else 'none'} of {drawn} could vote"
    else:
        if support == drawn:
            said = f"all {drawn} agree"
        elif support == 1:
            said = f"no two of {drawn} agree"
        elif (tied := sum(len(members) == support for members in vote["groups"])) > 1:
            said = f"a tie between {tied} groups of {support}"
        else:
            said = f"{support} of {drawn} agree"
        said += f", and {drawn - voters} could not vote" * (voters < drawn)
    return said + f"; it stopped early, at {drawn} of {vote['k']}" * (drawn < vote["k"])


def _speaker(vote: Tally, members: list[int]) -> int:
    return vote["index"] if vote["index"] in members else members[0]


def _fits(candidates: list[Any], vote: Tally) -> bool:
    if len(candidates) not in (vote["drawn"], vote["k"]):
        return False
    if vote["index"] >= 0:
        return bool(candidates[vote["index"]] == vote["value"])
    return all(candidates[at] is not None for members in vote["groups"] for at in members)
