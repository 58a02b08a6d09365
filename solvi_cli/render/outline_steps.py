"""The steps of one ask laid out: prompts and replies, votes, facts and checks."""

from collections.abc import Iterator
from typing import Any

from solvi_cli.render.blocks import (
    Bar,
    Bars,
    Block,
    Entries,
    Entry,
    Passage,
    Quote,
    Section,
    Tone,
    entries_of,
    value_text,
)
from solvi_cli.values.display import as_text
from solvi_cli.values.jsontext import canonical

_CHECK_TONES: dict[str, Tone] = {
    "passed": "ok",
    "false": "error",
    "could not run": "abstain",
    "not run": "dim",
}
_FAULTS = ("rejected", "outage", "invalid", "refusal")
_FEW = 12
_SAMPLING = ("temperature", "seed")


def step_sections(ask: dict[str, Any], earlier: dict[str, Any]) -> Iterator[Section]:
    """What the ask before it, `earlier`, has already shown is left out, except a round's checks."""
    is_round = "index" in ask

    def new(key: str) -> Any:
        if isinstance(ask[key], dict):
            before = earlier.get(key, {})
            return {k: v for k, v in ask[key].items() if k not in before or before[k] != v}
        return [item for item in ask[key] if is_round or item not in earlier.get(key, ())]

    for prompt in ask["prompts"]:
        messages = [
            Passage(m["role"], value_text(m["content"]), tone="dim") for m in prompt["messages"]
        ]
        models = dict.fromkeys(s["model"] for s in prompt["samples"] if "model" in s)
        blocks = [*messages, *reply_blocks(prompt["samples"])]
        yield Section(f"Prompt {prompt['part']}", blocks, ", ".join(models))
    yield from (_vote(f"Vote {vote['name']}", vote) for vote in new("votes"))
    yield from map(_ensemble, new("ensembles"))
    facts = entries_of(new("facts") | new("notes")).entries
    facts += (
        Entry(_plain(name), why, "missing", "abstain") for name, why in new("missing").items()
    )
    if facts:
        yield Section("Facts", [Entries(facts)])
    if checks := new("checks"):
        yield Section("Checks", [Entries(list(map(_check, checks)))])


def reply_blocks(samples: list[dict[str, Any]]) -> Iterator[Block]:
    """Replies that are the same, word for word, are shown once."""
    alike: dict[str, list[int]] = {}
    for index, sample in enumerate(samples):
        key = canonical([sample.get(key) for key in ("part", "model", "text", *_FAULTS)])
        alike.setdefault(key, []).append(index)
    several_models = len({sample.get("model") for sample in samples}) > 1
    for indexes in alike.values():
        sample = samples[indexes[0]]
        label = "reply" if len(samples) == 1 else _numbered("reply", "replies", indexes)
        about = [sample.get("part"), sample.get("model") if several_models else None]
        if len(indexes) == 1 and len(samples) <= _FEW:
            about += (f"{key} {sample[key]}" for key in _SAMPLING if key in sample)
        note, text = ", ".join(filter(None, about)), sample.get("text", "")
        if fault := next((key for key in _FAULTS if key in sample), None):
            yield Passage(label, text, f"{fault}: {sample[fault]}", "error")
        else:
            yield Passage(label, text or "(no text)", note)
        for quote in sample.get("quotes", ()):
            before, after = quote.get("before", ""), quote.get("after", "")
            yield Quote(quote["field"], before, quote["quote"], after)


def _vote(title: str, vote: dict[str, Any]) -> Section:
    note = f"{vote['outcome']}, {vote['support']} of {vote['k']} agree"
    if vote["drawn"] < vote["k"]:
        note += f", stopped after {vote['drawn']}"
    if "fields" in vote:
        fields: list[Block] = [_vote(name, own) for name, own in vote["fields"].items()]
        authors = _numbered("candidate", "candidates", vote["written_by"])
        origin = "no one candidate: it is put together" if vote["synthetic"] else authors
        return Section(title, [*fields, *_summed_up(vote, {"written by": origin})], note)
    candidates = vote["candidates"]
    bars = [
        Bar(
            _numbered("candidate", "candidates", members),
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
        Entry(_numbered("candidate", "candidates", indexes), why, "no vote", "error")
        for why, indexes in silent.items()
    ]
    return Section(title, [Bars(bars), Entries(left_out), *_summed_up(vote, {})], note)


def _summed_up(vote: dict[str, Any], origin: dict[str, str]) -> Iterator[Entries]:
    if vote["why"]:
        yield entries_of({"no winner": vote["why"]})
    elif said := origin | ({"settled by": vote["settled_by"]} if vote["settled_by"] else {}):
        yield entries_of(said)


def _ensemble(found: dict[str, Any]) -> Section:
    low, high = found["agreement_ci"]
    interval = f"{found['agreement']:.1%}, between {low:.1%} and {high:.1%}"
    bar = Bar(as_text(found["decision"]), found["agreement"], interval, leads=True)
    given = {key: value for key, value in found.items() if value not in (None, [], {})}
    told = ("name", "decision", "agreement", "agreement_ci", "support", "n_parsed", "consensus")
    note = f"{found['support']} of {found['n_parsed']} usable draws agree"
    return Section(f"Ensemble {found['name']}", [Bars([bar]), entries_of(given, *told)], note)


def _check(check: dict[str, Any]) -> Entry:
    name = check["name"] + " (soft)" * (check["hard"] is False)
    return Entry(name, "\n".join(check["reasons"]), check["result"], _CHECK_TONES[check["result"]])


def _plain(part: str) -> str:
    question, mark, role = part.partition("?")
    return f"{question} ({role.strip('?') or 'rule'})" if mark else part


def _numbered(one: str, many: str, indexes: list[int]) -> str:
    listed = ", ".join(map(str, indexes[:_FEW]))
    more = f" and {len(indexes) - _FEW} more" if len(indexes) > _FEW else ""
    return f"{one if len(indexes) == 1 else many} {listed}{more}"
