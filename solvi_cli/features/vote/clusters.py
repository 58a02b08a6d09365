"""Votes on prose, which has no key: texts agree if their embeddings are near."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from solvi_cli.errors import Undecided
from solvi_cli.features.vote.polls import Judge, Standing
from solvi_cli.features.vote.tally import Ballot, OfCandidate, Tally, cast, count, group
from solvi_cli.keys.plain import text
from solvi_cli.stats.clusters import cosines, medoid, single_link


class ClusterPoll:
    """Texts agree if a chain of near neighbours joins them; the most central stands for them."""

    def __init__(
        self,
        embed: Callable[[list[str]], list[list[float]]],
        threshold: float,
        prefer: OfCandidate | None,
    ) -> None:
        self._embed, self._threshold, self._prefer = embed, threshold, prefer
        self._candidates: list[Any] = []
        self._by_text: list[Ballot] = []
        self._vectors: dict[str, list[float]] = {}
        self._voters: list[int] = []
        self._similar: list[list[float]] = []

    def add(self, candidates: Sequence[Any]) -> None:
        self._candidates += candidates
        self._by_text += (cast(candidate, _prose, self._prefer) for candidate in candidates)
        self._voters = sorted(index for members in group(self._by_text) for index in members)
        texts = [self._candidates[index] for index in self._voters]
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            self._vectors.update(zip(new, self._embed(new), strict=True))
        self._similar = cosines([self._vectors[text] for text in texts]) if texts else []

    def among(self, indexes: Sequence[int]) -> "ClusterPoll":
        poll = ClusterPoll(self._embed, self._threshold, self._prefer)
        poll._vectors = self._vectors
        poll.add([self._candidates[index] for index in indexes])
        return poll

    def standings(self) -> list[Standing]:
        return [Standing([len(members) for members in group(self._ballots())], steady=False)]

    def tally(self, k: int, policies: Mapping[str, str], judge: Judge | None) -> Tally:
        ballots = self._ballots()
        return count(
            self._candidates, ballots, k, policies, representative=self._medoid, judge=judge
        )

    def _ballots(self) -> list[Ballot]:
        ballots = [Ballot(why=ballot.why or "it is not preferred") for ballot in self._by_text]
        firsts = single_link(self._similar, self._threshold)
        for index, first in zip(self._voters, firsts, strict=True):
            ballots[index] = Ballot(f"cluster {self._voters[first]}", first)
        return ballots

    def _medoid(self, members: list[int]) -> int:
        return self._voters[medoid(self._similar, [self._voters.index(m) for m in members])]


def _prose(candidate: Any) -> str:
    if not isinstance(candidate, str):
        raise Undecided(f"only text can be embedded, not a {type(candidate).__name__}")
    return text(candidate)
