"""A stored vote, laid out."""

from collections.abc import Iterator
from typing import Any

from solvi_cli.features.blocks import (
    Block,
    Candidate,
    Candidates,
    Entries,
    Entry,
    Section,
    entries_of,
    numbered,
    value_text,
)
from solvi_cli.features.explainer import Explainer, Shown
from solvi_cli.features.vote.groups import groups_of, how_it_went, key_in_words, leaders_of
from solvi_cli.features.vote.tally import Tally, share_name, tally_name


class AgreementExplainer(Explainer):
    listed_as = "votes"

    def record_fact(self, name: str) -> str:
        return tally_name(name)

    def share_of(self, record: Shown) -> float:
        return float(record["support"] / (record["drawn"] or 1))

    def completed(self, record: Any, facts: Shown) -> Shown:
        return {**record, "leaders": leaders_of(record, facts)}

    def fact_notes(self, name: str, record: Shown) -> dict[str, str]:
        note = f"counted against all {record['k']}, although only {record['drawn']} were drawn"
        return {share_name(name): note} if record["drawn"] < record["k"] else {}

    def of_record(self, name: str, record: Any) -> Iterator[Section]:
        yield _vote(f"Vote {name}", record, record["leaders"])


def _vote(title: str, vote: Tally, leaders: list[Any] | None = None) -> Section:
    if "fields" in vote:
        fields: list[Block] = [_vote(name, own) for name, own in vote["fields"].items()]
        authors = numbered("candidate", "candidates", vote["written_by"])
        origin = "no one candidate: it is put together" if vote["synthetic"] else authors
        note = f"on the weakest field, {how_it_went(vote)}"
        return Section(title, [*fields, *_summed_up(vote, {"written by": origin})], note)
    groups = [
        Candidate(
            numbered("candidate", "candidates", group.members),
            value_text(group.value),
            key_in_words(group),
            len(group.members) / vote["drawn"],
            group.is_chosen,
        )
        for group in groups_of(vote, leaders)
    ]
    silent: dict[str, list[int]] = {}
    for candidate in vote["candidates"]:
        if not candidate["voted"]:
            why = candidate.get("why", "`prefer` passed others")
            silent.setdefault(why, []).append(candidate["index"])
    left_out = [
        Entry(numbered("candidate", "candidates", indexes), why, "no vote", "error")
        for why, indexes in silent.items()
    ]
    blocks: list[Block] = [Candidates(groups), Entries(left_out), *_summed_up(vote, {})]
    return Section(title, blocks, how_it_went(vote))


def _summed_up(vote: Tally, origin: dict[str, str]) -> Iterator[Entries]:
    if vote["why"]:
        yield entries_of({"no winner": vote["why"]})
    elif said := origin | ({"settled by": vote["settled_by"]} if vote["settled_by"] else {}):
        yield entries_of(said)
