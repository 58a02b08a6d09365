"""What a decider makes of one input, and how probabilities turn into an answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nlargest
from typing import Any

from solvi_cli.engine.parts import Question
from solvi_cli.features.decider.ties import tied_between
from solvi_cli.values.codec import encode
from solvi_cli.values.jsontext import Json

DECIMALS = 6
_STEPS = 1e6
_NO_FRACTION = 1.5 * 2**52  # a float this large is whole, so adding it rounds
# With more than this on no option at all, the rest says nothing about the question.
MOST_LEFTOVER = 0.5

# One threshold, or one for each option. None is never reached.
MinConfidence = float | dict[str, float | None] | None


@dataclass(slots=True)
class Opinion:
    """`probabilities` are in the order of the options; for `multi`, each is an option's own."""

    question: Question
    probabilities: list[float]
    answer: Any
    details: dict[str, Json]  # how it came about, for the record
    escalation: str | None = None
    unsure: bool = False  # it escalates by its own thresholds, and for no other reason
    why: str = ""

    @classmethod
    def of(cls, question: Question, shares: list[float], **details: Json) -> "Opinion":
        """`shares` are `rounded`."""
        return cls(question, shares, likeliest(question, shares), details)

    @property
    def confidence(self) -> float:
        """The probability of the answer; for a set, that of its least certain option."""
        options = self.question.options
        if not self.question.multi:
            return self.probabilities[options.index(self.answer)]
        pairs = zip(options, self.probabilities, strict=True)
        return round(min(p if option in self.answer else 1 - p for option, p in pairs), DECIMALS)

    @property
    def margin(self) -> float:
        if self.question.multi:
            return round(2 * self.confidence - 1, DECIMALS)
        first, second, *_ = *nlargest(2, self.probabilities), 0.0
        return round(first - second, DECIMALS)

    def hold_to(self, min_confidence: MinConfidence, min_margin: float) -> None:
        if self.escalation is not None:
            return
        if isinstance(min_confidence, dict):
            min_confidence = min_confidence[str(self.answer)]
        if min_confidence is None:
            doubt = "min_confidence is null for this answer"
        elif self.confidence < min_confidence:
            doubt = f"confidence {self.confidence:g} is below min_confidence {min_confidence:g}"
        elif self.margin < min_margin:
            doubt = f"margin {self.margin:g} is below min_margin {min_margin:g}"
        elif self.margin == 0:
            doubt = "the likeliest answers are tied"
        else:
            return
        by_option = zip(self.question.options, self.probabilities, strict=True)
        tie = None if self.question.multi else tied_between(by_option)
        self.escalation, self.unsure = f"{doubt}; {tie or f'it leans to {self.answer!r}'}", True

    def record(self) -> dict[str, Json]:
        by_option = dict(zip(map(str, self.question.options), self.probabilities, strict=True))
        return {"confidence": self.confidence, "probabilities": encode(by_option), **self.details}


def rounded(probabilities: Sequence[float]) -> list[float]:
    # Many times quicker than round(p, DECIMALS), which goes through decimal text.
    return [(share * _STEPS + _NO_FRACTION - _NO_FRACTION) / _STEPS for share in probabilities]


def likeliest(question: Question, probabilities: Sequence[float]) -> Any:
    if question.multi:
        return [o for o, p in zip(question.options, probabilities, strict=True) if p > 0.5]
    return question.options[probabilities.index(max(probabilities))]
