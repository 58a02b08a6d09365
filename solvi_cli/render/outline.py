"""An explanation laid out in sections: the answers first, then the steps in the order they ran."""

from collections.abc import Iterator
from typing import Any

from solvi_cli.audit.explanation import Explanation
from solvi_cli.render.blocks import (
    Bar,
    Bars,
    Block,
    Entries,
    Entry,
    Passage,
    Section,
    entries_of,
    value_text,
)
from solvi_cli.render.findings import answer_text
from solvi_cli.render.outline_steps import reply_blocks, step_sections
from solvi_cli.values.display import as_text, counted

_ANSWER_KEYS = (
    "answer",
    "status",
    "why",
    "value",
    "confidence",
    "probabilities",
    "memory",
    "members",
)
_MOST_OPTIONS = 8


def outline(found: Explanation) -> list[Section]:
    sections = [Section("Answers", list(_answers(found)))]
    sections.append(Section("Input", [entries_of(found["input"], "id")]))
    if search := found.get("search"):
        sections.append(_search(search))
    earlier: dict[str, Any] = {}
    for ask in found.get("rounds", ()):
        sections.append(_round(ask, len(found["rounds"]), earlier))
        earlier = ask
    sections += step_sections(found, earlier)
    sections.append(Section("Other replies", list(reply_blocks(found["other_replies"]))))
    for question, answer in found["answers"].items():
        sections += _opinions(question, answer)
    sections.append(Section("Record", [Entries(list(_record(found)))]))
    return [section for section in sections if section.blocks]


def money(cost: float) -> str:
    """Three significant digits of a small sum, and never an exponent."""
    return f"{cost:,.2f}" if cost >= 1 else f"{float(f'{cost:.3g}'):.10f}".rstrip("0").rstrip(".")


def _answers(found: Explanation) -> Iterator[Block]:
    for question, answer in found["answers"].items():
        entries = [Entry(question, found["texts"][question])] if question in found["texts"] else []
        status = answer["status"]
        verdict = "abstains" if status == "abstain" else answer_text(answer["answer"])
        verdict += " (forced)" * (status == "forced")
        entries.append(Entry("" if entries else question, answer["why"], verdict, status))
        if "value" in answer:
            entries.append(Entry("value", value_text(answer["value"])))
        yield Entries(entries)
    troubles = {
        "escalated": found.get("refine", {}).get("escalation"),
        "outage": found.get("outage"),
    }
    if any(troubles.values()):
        yield Entries([Entry(name, why) for name, why in troubles.items() if why])
    for made in found["corrections"]:
        origin = f"for {made['question']}, by {made['by'] or made['source']}, {made['time']}"
        yield Entries([Entry("corrected", origin, answer_text(made["answer"]))])


def _round(ask: dict[str, Any], count: int, earlier: dict[str, Any]) -> Section:
    blocks: list[Block] = list(step_sections(ask, earlier))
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


def _search(search: dict[str, Any]) -> Section:
    entries = [Entry("escalated", search["escalation"])] if search["escalation"] else []
    for place, kept in enumerate(search["kept"]):
        name = f"kept {place + 1}" if place else "best"
        entries.append(Entry(name, value_text(kept["candidate"])))
        if kept["value"] is not None:
            entries.append(Entry("its objective", as_text(kept["value"])))
    entries.append(Entry("extent", search["why_exact"]))
    if search["held"]:
        entries.append(Entry("computed once", ", ".join(search["held"])))
    if "audit" in search:
        entries.append(Entry("audit", value_text(search["audit"])))
    counts = {"accepted": search["accepted"]}
    counts |= {
        f"{fate} by {c}": n for fate in ("rejected", "pruned") for c, n in search[fate].items()
    }
    asked = max(search["asked"], *counts.values(), 1)
    bars = [Bar(label, n / asked, f"{n:,}", label == "accepted") for label, n in counts.items()]
    return Section("Search", [Entries(entries), Bars(bars)], f"{search['asked']:,} asked")


def _opinions(question: str, answer: dict[str, Any]) -> Iterator[Section]:
    """A decider's probabilities, its members and its memory; then the promise in force."""
    if "probabilities" in answer:
        ranked = sorted(answer["probabilities"].items(), key=lambda pair: -pair[1])
        bars = [Bar(option, p, f"{p:.1%}", p == ranked[0][1]) for option, p in ranked]
        if len(rest := ranked[_MOST_OPTIONS:]) > 1:
            most = rest[0][1]
            bars[_MOST_OPTIONS:] = [Bar(f"{len(rest)} more", most, f"at most {most:.1%} each")]
        details = entries_of(answer, *_ANSWER_KEYS, "guarantee", "name", "escalation")
        if answer.get("escalation"):
            details.entries.append(Entry("escalation", answer["escalation"]))
        members = answer.get("members", ())
        inner = [section for member in members for section in _opinions(member["name"], member)]
        note = f"confidence {answer['confidence']:.1%}"
        yield Section(f"Decider {question}", [Bars(bars), details, *inner], note)
    if (memory := answer.get("memory")) and "members" not in answer:
        yield _memory(question, memory)
    if guarantee := answer.get("guarantee"):
        yield Section(f"Guarantee {question}", [Entries(list(_promise(guarantee)))])


def _memory(question: str, memory: dict[str, Any]) -> Section:
    support = f"strength {memory['strength']:g}, agreement {memory['agreement']:g}"
    proposal = memory["abstain"] or f"{answer_text(memory['proposal'])} ({support})"
    entries = [Entry("proposal", proposal)]
    names = {"replaced": "replaced", "guarantee": "promise", "note": "note"}
    entries += (Entry(name, memory[key]) for key, name in names.items() if memory.get(key))
    bars = [
        Bar(
            answer_text(case["label"]),
            case["weight"],
            "distance {distance:.3g}, case {id}, by ".format(**case)
            + (case["by"] or case["source"]),
            case["label"] == memory["proposal"],
        )
        for case in memory["neighbours"]
    ]
    note = f"{memory['action']}; {counted(memory['n'], 'case')}, mode {memory['mode']}"
    return Section(f"Memory {question}", [Entries(entries), Bars(bars)], note)


def _promise(guarantee: dict[str, Any]) -> Iterator[Entry]:
    threshold = guarantee["threshold"]
    needed = "there is no threshold" if threshold is None else f"the threshold is {threshold:g}"
    yield Entry(guarantee["signal"], f"{as_text(guarantee['value'])}, and {needed}")
    yield Entry("promise", guarantee["promise"] or "none is claimed for this answer")
    if "withheld" in guarantee:
        yield Entry("withheld", answer_text(guarantee["withheld"]))


def _record(found: Explanation) -> Iterator[Entry]:
    run, cost = found["run"], found["cost"]
    if cost["replies"]:
        spent = "no price is known" if cost["cost"] is None else money(cost["cost"])
        replies = "1 reply" if cost["replies"] == 1 else f"{cost['replies']:,} replies"
        if cost["input_tokens"] or cost["output_tokens"]:
            replies += f", {cost['input_tokens']:,} tokens in, {cost['output_tokens']:,} out"
        yield Entry("cost", f"{spent} ({replies})")
    yield Entry("run", f"solvi {run['command']} {run['spec']}, started {run['time']}")
    yield Entry("fingerprint", run["fingerprint"])
    yield Entry("record", found["record"])
