"""An explanation laid out in sections: the answers first, then the steps in the order they ran."""

from collections.abc import Iterator
from typing import Any

from solvi_cli.audit.explanation import Explanation
from solvi_cli.features.blocks import (
    Block,
    Entries,
    Entry,
    Passage,
    Section,
    answer_text,
    block_of,
    entries_of,
    value_text,
)
from solvi_cli.render.outline_steps import reply_blocks, step_sections
from solvi_cli.spec.sections import explainers


def outline(found: Explanation) -> list[Section]:
    answers, *steps = _sections(found)
    exceptions = Section("Exceptions", list(map(_traceback, found["errors"])))
    record = Section("Record", [Entries(list(_record(found)))])
    return [section for section in (answers, exceptions, *steps, record) if section.blocks]


def _sections(found: Explanation) -> list[Section]:
    """What a row and an inner decision have alike."""
    sections = [Section("Answers", list(_answers(found)))]
    sections.append(Section("Input", [entries_of(found["input"], "id")]))
    sections += (section for each in explainers().values() for section in each.of_decision(found))
    earlier: dict[str, Any] = {}
    for ask in found.get("rounds", ()):
        sections.append(_round(ask, len(found["rounds"]), earlier))
        earlier = ask
    sections += _steps(found, earlier)
    if found["other_replies"]:
        sections.append(Section("Other replies", list(reply_blocks(found["other_replies"]))))
    for question, answer in found["answers"].items():
        for explainer in explainers().values():
            sections += explainer.of_answer(question, answer)
    return sections


def _steps(ask: dict[str, Any], earlier: dict[str, Any]) -> Iterator[Section]:
    for inner in ask.get("inner", ()):
        for index, item in enumerate(inner["items"]):
            title = f"{inner['name']}[{index}]" if inner["each"] else inner["name"]
            shown = item if index else item | {"input": inner["input"] | item["input"]}
            blocks: list[Block] = [section for section in _sections(shown) if section.blocks]
            outcome = item["outcome"]
            yield Section(f"Inner decision {title}", blocks, outcome, outcome, outcome == "ok")
    yield from step_sections(ask, earlier)


def money(cost: float) -> str:
    """Three significant digits of a small sum, and never an exponent."""
    return f"{cost:,.2f}" if cost >= 1 else f"{float(f'{cost:.3g}'):.10f}".rstrip("0").rstrip(".")


def _answers(found: Explanation) -> Iterator[Block]:
    for question, answer in found["answers"].items():
        entries = [Entry(question, found["texts"][question])] if question in found["texts"] else []
        status = answer["status"]
        verdict = "abstains" if status == "abstain" else answer_text(answer["answer"])
        if status != "abstain" and question in found["for_a_person"]:
            verdict, status = f"needs a person (the last try gave {verdict})", "abstain"
        verdict += " (forced)" * (status == "forced")
        entries.append(Entry("" if entries else question, answer["why"], verdict, status))
        yield Entries(entries)
        if "value" in answer:
            yield block_of("value", answer["value"])
    troubles = {
        "escalated": found.get("refine", {}).get("escalation"),
        "outage": found.get("outage"),
    }
    if any(troubles.values()):
        yield Entries([Entry(name, why) for name, why in troubles.items() if why])
    for made in found.get("corrections", ()):
        yield correction_entries(made, found["corrected"].get(made["question"]) is made)


def correction_entries(made: dict[str, Any], stands: bool) -> Entries:
    """A correction that no longer stands is still shown, so that none is lost without notice."""
    who, when = made["by"] or made["source"], made["time"][:16].replace("T", " ")
    origin = f"for {made['question']}, by {who}, {when} UTC"
    if "undone" in made:
        return Entries([Entry("undone", origin)])
    answer = "wrong; no option fits" if made["answer"] is None else answer_text(made["answer"])
    if "value" in made and made["answer"] is None:
        answer = "another value"
    name = "restored" if "undoes" in made else "corrected"
    later = "" if stands else "; no longer stands"
    more = [Entry(key, value_text(made[key])) for key in ("value", "note") if key in made]
    return Entries([Entry(name, origin + later, answer, "" if stands else "dim"), *more])


def _traceback(error: dict[str, Any]) -> Block:
    frames = ["{file}:{line}, in {function}".format(**frame) for frame in error["frames"]]
    return Passage("raised at", "\n".join([*frames, error["cause"]]), tone="error")


def _round(ask: dict[str, Any], count: int, earlier: dict[str, Any]) -> Section:
    blocks: list[Block] = list(_steps(ask, earlier))
    told = {reason for check in ask["checks"] for reason in check["reasons"]}
    if untold := [reason for reason in ask["reasons"] if reason not in told]:
        blocks.append(Passage("why not", "\n".join(untold), tone="error"))
    if (feedback := ask.get("feedback")) not in (None, ask["reasons"]):
        blocks.append(
            Passage("feedback", feedback if isinstance(feedback, str) else "\n".join(feedback))
        )
    title = f"Round {ask['index'] + 1} of {count}"
    if ask["accepted"]:
        return Section(title, blocks, "accepted", "ok")
    return Section(title, blocks, "not accepted", "error")


def _record(found: Explanation) -> Iterator[Entry]:
    run, cost = found["run"], found["cost"]
    if cost["replies"]:
        spent = "no price is known" if cost["cost"] is None else money(cost["cost"])
        replies = "1 reply" if cost["replies"] == 1 else f"{cost['replies']:,} replies"
        if cost["input_tokens"] or cost["output_tokens"]:
            replies += f", {cost['input_tokens']:,} tokens in, {cost['output_tokens']:,} out"
        yield Entry("cost", f"{spent} ({replies})")
    if found["time"]:
        took = "" if found["seconds"] is None else f", in {found['seconds']:g} s"
        yield Entry("decided", found["time"] + took)
    yield Entry("run", f"solvi {run['command']} {run['spec']}, started {run['time']}")
    yield Entry("fingerprint", run["fingerprint"])
    yield Entry("record", found["record"])
