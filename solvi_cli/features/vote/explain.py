"""A stored vote, laid out."""

from collections.abc import Iterator

from solvi_cli.features.blocks import (
    Bar,
    Bars,
    Block,
    Entries,
    Entry,
    Section,
    entries_of,
    numbered,
)
from solvi_cli.features.explainer import Explainer
from solvi_cli.features.vote.tally import Tally
from solvi_cli.values.display import as_text


class AgreementExplainer(Explainer):
    listed_as = "votes"

    def record_fact(self, name: str) -> str:
        return f"{name}_tally"

    def share_fact(self, name: str) -> str:
        return f"{name}_agreement"

    def of_record(self, name: str, record: Tally) -> Iterator[Section]:
        yield _vote(f"Vote {name}", record)


def _vote(title: str, vote: Tally) -> Section:
    note = f"{vote['outcome']}, {vote['support']} of {vote['k']} agree"
    if vote["drawn"] < vote["k"]:
        note += f", stopped after {vote['drawn']}"
    if "fields" in vote:
        fields: list[Block] = [_vote(name, own) for name, own in vote["fields"].items()]
        authors = numbered("candidate", "candidates", vote["written_by"])
        origin = "no one candidate: it is put together" if vote["synthetic"] else authors
        return Section(title, [*fields, *_summed_up(vote, {"written by": origin})], note)
    candidates = vote["candidates"]
    bars = [
        Bar(
            numbered("candidate", "candidates", members),
            len(members) / vote["k"],
            as_text(candidates[members[0]].get("key", ""))
            + " (chosen)" * (vote["index"] in members),
            vote["index"] in members,
        )
        for members in vote["groups"]
    ]
    silent: dict[str, list[int]] = {}
    for candidate in candidates:
        if not candidate["voted"]:
            why = candidate.get("why", "`prefer` passed others")
            silent.setdefault(why, []).append(candidate["index"])
    left_out = [
        Entry(numbered("candidate", "candidates", indexes), why, "no vote", "error")
        for why, indexes in silent.items()
    ]
    return Section(title, [Bars(bars), Entries(left_out), *_summed_up(vote, {})], note)


def _summed_up(vote: Tally, origin: dict[str, str]) -> Iterator[Entries]:
    if vote["why"]:
        yield entries_of({"no winner": vote["why"]})
    elif said := origin | ({"settled by": vote["settled_by"]} if vote["settled_by"] else {}):
        yield entries_of(said)
