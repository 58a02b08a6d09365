"""What a memory proposed for a stored answer, laid out."""

from solvi_cli.features.blocks import Bar, Bars, Entries, Entry, Section, answer_text
from solvi_cli.features.explainer import Shown
from solvi_cli.values.display import counted


def memory_section(question: str, memory: Shown, guarantee: Shown | None) -> Section:
    """The question's `guarantee` has the last word, and its promise is the one that counts."""
    if guarantee:
        memory = memory | {"guarantee": None}
        if memory["action"] == "answered" and "withheld" in guarantee:
            memory["action"] = "its answer was withheld"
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
