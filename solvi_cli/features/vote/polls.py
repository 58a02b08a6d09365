"""One row's vote while its candidates come in: by a key, or field by field."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import is_dataclass, replace
from typing import Any, NamedTuple, Protocol

from solvi_cli.errors import Undecided, describe
from solvi_cli.features.vote.tally import (
    OUTCOMES,
    Ballot,
    Failed,
    OfCandidate,
    Tally,
    cast,
    count,
    group,
)
from solvi_cli.keys.plain import exact
from solvi_cli.values.codec import Unrecordable, encode
from solvi_cli.values.jsontext import dumps
from solvi_cli.values.sameness import as_mapping

_NUMBERS = frozenset({int, float, bool})  # no key of one is costly

Judge = Callable[[list[Any]], int]


class Standing(NamedTuple):
    """The sizes of the groups. Unless `steady`, one more candidate can regroup the earlier ones."""

    sizes: list[int]
    steady: bool


class PartlyFailed(NamedTuple):
    """Stands in for a record of which only some fields may not vote."""

    record: Any
    fields: set[str]
    why: str


class Poll(Protocol):
    def add(self, candidates: Sequence[Any]) -> None: ...

    def among(self, indexes: Sequence[int]) -> "Poll":
        """As if only these candidates had come, in this order. None of them is keyed again."""

    def standings(self) -> list[Standing]:
        """One for each thing that is voted on."""

    def tally(self, k: int, policies: Mapping[str, str], judge: Judge | None) -> Tally: ...


class KeyPoll:
    def __init__(self, key: OfCandidate, prefer: OfCandidate | None) -> None:
        self._key, self._prefer = key, prefer
        self._known: dict[str | bytes, Ballot] = {}  # samples repeat, and a key may run a program
        self.candidates: list[Any] = []
        self.ballots: list[Ballot] = []

    def add(self, candidates: Sequence[Any]) -> None:
        self.candidates += candidates
        self.ballots += map(self._ballot, candidates)

    def among(self, indexes: Sequence[int]) -> "KeyPoll":
        poll = KeyPoll(self._key, self._prefer)
        poll.candidates = [self.candidates[index] for index in indexes]
        poll.ballots = [self.ballots[index] for index in indexes]
        return poll

    def standings(self) -> list[Standing]:
        steady = self._prefer is None or any(ballot.preferred for ballot in self.ballots)
        groups = group(self.ballots)
        # Those that leave the order open would also back a rival order that has yet to come.
        if groups and len({self.ballots[member].details for member in groups[0]}) > 1:
            steady = False
        return [Standing([len(members) for members in groups], steady)]

    def tally(self, k: int, policies: Mapping[str, str], judge: Judge | None) -> Tally:
        return count(self.candidates, self.ballots, k, policies, judge=judge)

    def _ballot(self, candidate: Any) -> Ballot:
        kind = type(candidate)
        same = candidate if kind is str else None if kind in _NUMBERS else self._encoded(candidate)
        if same is None:
            return cast(candidate, self._key, self._prefer)
        if same not in self._known:
            self._known[same] = cast(candidate, self._key, self._prefer)
        return self._known[same]

    def _encoded(self, candidate: Any) -> bytes | None:
        """None where keying it again costs no more than this would."""
        if self._key is not exact and not isinstance(candidate, Failed):
            with suppress(Unrecordable):
                return dumps(encode(candidate))
        return None


class FieldsPoll:
    """A vote for each group of fields. The record of the winners is as weak as its weakest vote."""

    def __init__(
        self,
        groups: Sequence[Sequence[str]],
        keys: Mapping[str, OfCandidate],
        prefer: OfCandidate | None,
    ) -> None:
        self._keys = keys
        self._polls = {tuple(names): KeyPoll(self._key_of(names), prefer) for names in groups}
        self._records: list[Any] = []

    def add(self, candidates: Sequence[Any]) -> None:
        self._records += [c.record if isinstance(c, PartlyFailed) else c for c in candidates]
        for names, poll in self._polls.items():
            poll.add([self._as_voter(candidate, names) for candidate in candidates])

    def among(self, indexes: Sequence[int]) -> "FieldsPoll":
        poll = FieldsPoll((), self._keys, None)
        poll._records = [self._records[index] for index in indexes]
        poll._polls = {names: own.among(indexes) for names, own in self._polls.items()}
        return poll

    def standings(self) -> list[Standing]:
        return [standing for poll in self._polls.values() for standing in poll.standings()]

    def tally(self, k: int, policies: Mapping[str, str], judge: Judge | None) -> Tally:
        votes = {
            names: poll.tally(k, policies, judge and _shown_only(names, judge))
            for names, poll in self._polls.items()
        }
        for names, vote in votes.items():
            vote["value"] = None if vote["why"] else _pick(vote["value"], names)
        weakest = min(votes.values(), key=lambda vote: vote["support"])
        least_clear = min(votes.values(), key=lambda vote: OUTCOMES.index(vote["outcome"]))
        undecided = [f"{'+'.join(names)}: {v['why']}" for names, v in votes.items() if v["why"]]
        why, record = "; ".join(undecided) or None, None
        authors: list[int] = []
        if why is None:
            authors = sorted(set.intersection(*map(_winners, votes.values())))
            try:
                record = self._assemble(list(votes.values()))
            except Exception as error:  # a model's validator may raise anything
                why = f"the assembled record is not valid: {_first_problem(error)}"
        return {
            **weakest,
            "lead": min(vote["lead"] for vote in votes.values()),
            "index": authors[0] if authors and not why else -1,
            "value": record,
            "key": None if why else {f: key for v in votes.values() for f, key in v["key"].items()},
            "outcome": least_clear["outcome"],
            "settled_by": None if why else least_clear["settled_by"],
            "why": why,
            "written_by": authors,
            "synthetic": why is None and not authors,
            "fields": {"+".join(names): vote for names, vote in votes.items()},
        }

    def _as_voter(self, candidate: Any, names: Sequence[str]) -> Any:
        if not isinstance(candidate, PartlyFailed):
            return candidate
        # A failed field that is in no vote may be the quote that backs any of the others.
        is_sound = candidate.fields <= self._keys.keys() and candidate.fields.isdisjoint(names)
        return candidate.record if is_sound else Failed(candidate.why)

    def _key_of(self, names: Sequence[str]) -> OfCandidate:
        def key(record: Any) -> Any:
            values = _pick(record, names)
            # A null is a vote for "there is none"; a field that is left out is no vote.
            if not values:
                raise Undecided(f"it gives no {' or '.join(names)}")
            keys = {name: self._keys[name](v) for name, v in values.items() if v is not None}
            return None if any(found is None for found in keys.values()) else keys

        return key

    def _assemble(self, votes: list[Tally]) -> Any:
        """The winning fields, in the samples' own class if the vote covers all of its fields."""
        fields = {name: value for vote in votes for name, value in vote["value"].items()}
        sample = self._records[votes[0]["index"]]
        if isinstance(sample, Mapping) or fields.keys() != (as_mapping(sample) or {}).keys():
            return fields
        if hasattr(sample, "model_validate"):
            return sample.model_validate(fields, by_name=True)
        return replace(sample, **fields) if is_dataclass(sample) else sample._replace(**fields)  # type: ignore[type-var]


def _pick(record: Any, names: Sequence[str]) -> dict[str, Any]:
    if (fields := as_mapping(record)) is None:
        raise Undecided(f"a {type(record).__name__} has no fields; give the generator a `schema:`")
    return {name: fields[name] for name in names if name in fields}


def _shown_only(names: Sequence[str], judge: Judge) -> Judge:
    return lambda records: judge([_pick(record, names) for record in records])


def _winners(vote: Tally) -> set[int]:
    return next(set(members) for members in vote["groups"] if vote["index"] in members)


def _first_problem(error: Exception) -> str:
    return str(error.errors()[0]["msg"]) if hasattr(error, "errors") else describe(error)
