"""A decider's stored probabilities, its members and its memory, laid out."""

from collections.abc import Iterator

from solvi_cli.features.blocks import (
    Bar,
    Bars,
    Block,
    Section,
    entries_of,
)
from solvi_cli.features.explainer import Explainer, Shown
from solvi_cli.features.memory.explain import memory_section

_MOST_OPTIONS = 8
_DETAILS = ("probabilities_from", "leftover", "failures", "escalation")


class DeciderExplainer(Explainer):
    def of_answer(self, question: str, answer: Shown) -> Iterator[Section]:
        if "probabilities" in answer:
            details = entries_of(
                {key: answer[key] for key in _DETAILS if answer.get(key) is not None}
            )
            members = answer.get("members", ())
            inner = [part for member in members for part in self.of_answer(member["name"], member)]
            blocks: list[Block] = [_bars(answer["probabilities"]), details, *inner]
            yield Section(f"Decider {question}", blocks, f"confidence {answer['confidence']:.1%}")
        if (memory := answer.get("memory")) and "members" not in answer:
            yield memory_section(question, memory, answer.get("guarantee"))


def _bars(probabilities: dict[str, float]) -> Bars:
    ranked = sorted(probabilities.items(), key=lambda pair: -pair[1])
    second = ranked[1][1] if len(ranked) > 1 else 0  # in a tie, none leads
    bars = [Bar(option, p, f"{p:.1%}", p > second) for option, p in ranked]
    if len(rest := ranked[_MOST_OPTIONS:]) > 1:
        most = rest[0][1]
        bars[_MOST_OPTIONS:] = [Bar(f"{len(rest)} more", most, f"at most {most:.1%} each")]
    return Bars(bars)
