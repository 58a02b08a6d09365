"""The steps of one ask laid out: prompts and replies, votes, facts and checks."""

from collections.abc import Iterator
from typing import Any

from solvi_cli.engine.names import StepName
from solvi_cli.features.blocks import (
    FEW,
    Block,
    Entries,
    Entry,
    Passage,
    Picture,
    Quote,
    Section,
    Tone,
    entries_of,
    numbered,
    table_of,
    value_text,
)
from solvi_cli.models.request import text_in
from solvi_cli.spec.sections import explainers

_CHECK_TONES: dict[str, Tone] = {
    "passed": "ok",
    "false": "error",
    "could not run": "abstain",
    "not run": "dim",
}
_FAULTS = ("rejected", "outage", "invalid", "refusal")
_TELL_APART = ("part", "model", "text", *_FAULTS)
_SAMPLING = ("temperature", "seed")


def step_sections(ask: dict[str, Any], earlier: dict[str, Any]) -> Iterator[Section]:
    """What the ask before it, `earlier`, has already shown is left out, except a round's checks."""
    is_round = "index" in ask

    def new(key: str) -> Any:
        if not earlier:
            return ask[key]
        if isinstance(ask[key], dict):
            before = earlier.get(key, {})
            return {k: v for k, v in ask[key].items() if k not in before or before[k] != v}
        return [item for item in ask[key] if is_round or item not in earlier.get(key, ())]

    for prompt in ask["prompts"]:
        images = list(map(_picture, prompt.get("images", ())))
        messages = [
            Passage(m["role"], text_in(m) if images else value_text(m["content"]), tone="dim")
            for m in prompt["messages"]
        ]
        models = dict.fromkeys(s["model"] for s in prompt["samples"] if "model" in s)
        blocks = [*messages, *images, *reply_blocks(prompt["samples"])]
        has_quotes = any(type(block) is Quote for block in blocks)
        yield Section(
            f"Prompt {prompt['part']}", blocks, ", ".join(models), folded=not (has_quotes or images)
        )
    notes: dict[str, str] = {}
    for explainer in explainers().values():
        for record in new(explainer.listed_as) if explainer.listed_as else ():
            yield from explainer.of_record(record["name"], record)
            notes |= explainer.fact_notes(record["name"], record)
    values = new("facts") | new("notes")
    tables = {name: table for name, value in values.items() if (table := table_of(value, name))}
    facts = entries_of(values, *tables).entries
    for fact in facts:
        fact.text += f" ({notes[fact.name]})" if fact.name in notes else ""
    facts += (
        Entry(StepName.parse(name).label, why, "missing", "abstain")
        for name, why in new("missing").items()
    )
    if facts or tables:
        yield Section("Facts", [Entries(facts), *tables.values()])
    if checks := new("checks"):
        yield Section("Checks", [Entries(list(map(_check, checks)))])


def reply_blocks(samples: list[dict[str, Any]]) -> Iterator[Block]:
    """Replies that are the same, word for word, are shown once."""
    alike: dict[tuple[str | None, ...], list[int]] = {}
    for index, sample in enumerate(samples):
        alike.setdefault(tuple(map(sample.get, _TELL_APART)), []).append(index)
    several_models = len({sample.get("model") for sample in samples}) > 1
    for indexes in alike.values():
        sample = samples[indexes[0]]
        label = "reply" if len(samples) == 1 else numbered("reply", "replies", indexes)
        about = [sample.get("part"), sample.get("model") if several_models else None]
        if len(indexes) == 1 and len(samples) <= FEW:
            about += (f"{key} {sample[key]}" for key in _SAMPLING if key in sample)
        note, text = ", ".join(filter(None, about)), sample.get("text", "")
        if fault := next((key for key in _FAULTS if key in sample), None):
            yield Passage(label, text, f"{fault}: {sample[fault]}", "error")
        else:
            yield Passage(label, text or "(no text)", note)
        for quote in sample.get("quotes", ()):
            before, after = quote.get("before", ""), quote.get("after", "")
            yield Quote(quote["field"], before, quote["quote"], after)


def _picture(image: dict[str, Any]) -> Picture:
    page = f", page {image['page']}" if image["page"] else ""
    note = f"{image['file']}{page}, {image['width']} x {image['height']}, kept as {image['path']}"
    return Picture("image", note, image["digest"], image["media_type"])


def _check(check: dict[str, Any]) -> Entry:
    name = check["name"] + " (soft)" * (check["hard"] is False)
    return Entry(name, "\n".join(check["reasons"]), check["result"], _CHECK_TONES[check["result"]])
