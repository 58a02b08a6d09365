"""The scores of labelled rows, added up as they come."""

from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, NotRequired, Required, TypedDict, get_args

from solvi_cli.audit.usage import Usage
from solvi_cli.models.governor import Usage as Bill
from solvi_cli.stats.risk import at_most
from solvi_cli.stats.shares import wilson_interval
from solvi_cli.values.jsontext import Json

Outcome = Literal["right", "wrong", "escalated"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
CONFIDENCE = 0.95
_MOST_KEPT = 100  # of the rows that are listed with their reasons
_NO_GROUP = "(none)"


class Judged(TypedDict):
    outcome: Outcome
    why: str
    failed: NotRequired[bool]  # `correct` could not tell
    # If the label is an option: that and the answer. A `multi` question may have any number.
    label: NotRequired[list[str]]
    answer: NotRequired[list[str]]


class RowScore(TypedDict, total=False):
    """It has one of `questions`, `outage` and `error`."""

    record: str | None
    id: Required[Json]
    usage: Usage
    unpriced: int  # replies, which its cost leaves out
    seconds: float
    group: str | None
    questions: dict[str, Judged]
    outage: str
    error: str


class Miss(TypedDict):
    id: Json
    record: str | None
    why: str


class Share(NamedTuple):
    part: int
    whole: int

    @property
    def value(self) -> float | None:
        return self.part / self.whole if self.whole else None

    @property
    def interval(self) -> tuple[float, float]:
        if not self.whole:
            return 0.0, 1.0
        return wilson_interval(self.part, self.whole, CONFIDENCE, "two_sided")


@dataclass(slots=True)
class Counts:
    right: int = 0
    wrong: int = 0
    escalated: int = 0

    def add(self, outcome: Outcome) -> None:
        setattr(self, outcome, getattr(self, outcome) + 1)

    @property
    def rows(self) -> int:
        return self.right + self.wrong + self.escalated

    @property
    def shares(self) -> dict[str, Share]:
        return {
            "accuracy": Share(self.right, self.rows),
            "risk": Share(self.wrong, self.rows),
            "escalation": Share(self.escalated, self.rows),
            "error": Share(self.wrong, self.right + self.wrong),
        }


@dataclass(slots=True)
class OptionCounts:
    labelled: int = 0
    answered: int = 0
    both: int = 0
    escalated: int = 0  # of the rows with this label

    @property
    def precision(self) -> Share:
        return Share(self.both, self.answered)

    @property
    def recall(self) -> Share:
        return Share(self.both, self.labelled)


@dataclass
class QuestionScores:
    counts: Counts = field(default_factory=Counts)
    groups: dict[str, Counts] = field(default_factory=lambda: defaultdict(Counts))
    options: dict[str, OptionCounts] = field(default_factory=lambda: defaultdict(OptionCounts))
    confusion: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    wrong_rows: list[Miss] = field(default_factory=list)
    escalated_rows: list[Miss] = field(default_factory=list)
    failures: int = 0  # of `correct`

    def add(self, row: RowScore, judged: Judged) -> None:
        outcome = judged["outcome"]
        self.counts.add(outcome)
        self.failures += "failed" in judged
        if "group" in row:
            self.groups[row["group"] or _NO_GROUP].add(outcome)
        if "label" in judged:
            self._add_options(judged["label"], None if outcome == "escalated" else judged["answer"])
        misses = self.wrong_rows if outcome == "wrong" else self.escalated_rows
        if outcome != "right" and len(misses) < _MOST_KEPT:
            misses.append({"id": row["id"], "record": row["record"], "why": judged["why"]})

    def _add_options(self, label: list[str], answer: list[str] | None) -> None:
        for option in label:
            counts = self.options[option]
            counts.labelled += 1
            counts.escalated += answer is None
            counts.both += answer is not None and option in answer
        if answer is not None:
            self.confusion[", ".join(label) or _NO_GROUP][", ".join(answer) or _NO_GROUP] += 1
            for option in answer:
                self.options[option].answered += 1


class Scores:
    """One spec's. `rows` counts those that were judged; usage counts all that were decided."""

    def __init__(self, questions: list[str], is_compared: bool) -> None:
        self._is_compared = is_compared
        self._questions = {name: QuestionScores() for name in questions}
        self.rows = self.bad_rows = self.outages = self.unpriced = 0
        self.halted: str | None = None
        self.usage: Usage = {"replies": 0, "input_tokens": 0, "output_tokens": 0, "cost": None}
        self.overhead = Bill()  # the part of the usage that is in no row's record
        self.seconds = array("d")
        self.has_groups = False
        # For a comparison: each row's id, and by question its outcome, if it was judged.
        self.ids: list[Json] = []
        self.outcomes: dict[str, list[Outcome | None]] = {name: [] for name in questions}

    @property
    def questions(self) -> dict[str, QuestionScores]:
        return {name: scores for name, scores in self._questions.items() if scores.counts.rows}

    def add(self, row: RowScore) -> None:
        judged = row.get("questions", {})
        self.rows += bool(judged)
        self.bad_rows += "error" in row
        self.outages += "outage" in row
        self.has_groups |= row.get("group") is not None
        if self._is_compared:
            self.ids.append(row["id"])
            for name, outcomes in self.outcomes.items():
                outcomes.append(judged[name]["outcome"] if name in judged else None)
        for name, own in judged.items():
            self._questions[name].add(row, own)
        if usage := row.get("usage"):
            self.seconds.append(row["seconds"])
            self.unpriced += row["unpriced"]
            for key in ("replies", "input_tokens", "output_tokens"):
                self.usage[key] += usage[key]
            if usage["cost"] is not None:
                self.usage["cost"] = (self.usage["cost"] or 0) + usage["cost"]

    def add_overhead(self, bill: Bill) -> None:
        self.overhead = bill
        self.usage["input_tokens"] += bill.input_tokens
        self.usage["output_tokens"] += bill.output_tokens
        if bill.cost:
            self.usage["cost"] = (self.usage["cost"] or 0) + bill.cost

    def latency(self) -> dict[str, float]:
        """Seconds for a row."""
        ordered = sorted(self.seconds) or [0.0]
        ranks = {"median": 0.5, "p90": 0.9, "p99": 0.99, "max": 1}
        return {name: ordered[round(rank * (len(ordered) - 1))] for name, rank in ranks.items()}


class Difference(NamedTuple):
    """The ids of the rows on which only one of two specs has some outcome."""

    ours: list[Json]
    theirs: list[Json]

    @classmethod
    def of(cls, ours: Scores, theirs: Scores, question: str, outcome: Outcome) -> "Difference":
        """Over the rows that both were judged on."""
        found = cls([], [])
        rows = zip(ours.ids, ours.outcomes[question], theirs.outcomes[question], strict=False)
        for row, own, other in rows:
            if own and other and (own == outcome) != (other == outcome):
                (found.ours if own == outcome else found.theirs).append(row)
        return found

    @property
    def p(self) -> float:
        """McNemar's exact test, two-sided."""
        counts = len(self.ours), len(self.theirs)
        return min(1.0, 2 * at_most(min(counts), sum(counts), 0.5))

    @property
    def direction(self) -> int:
        """1 if we have clearly more such rows, -1 if they do, and otherwise 0."""
        if self.p > 1 - CONFIDENCE:
            return 0
        return 1 if len(self.ours) > len(self.theirs) else -1


class Comparison(NamedTuple):
    other: Counts
    right: Difference
    wrong: Difference

    @classmethod
    def of(cls, ours: Scores, theirs: Scores, question: str) -> "Comparison":
        right, wrong = (Difference.of(ours, theirs, question, of) for of in OUTCOMES[:2])
        return cls(theirs.questions[question].counts, right, wrong)

    @property
    def won(self) -> list[Json]:
        return self.right.ours

    @property
    def lost(self) -> list[Json]:
        return self.right.theirs

    @property
    def is_worse(self) -> bool:
        """A spec that guesses where the other asks a person loses no row, and is worse."""
        return self.right.direction < 0 or self.wrong.direction > 0

    def __str__(self) -> str:
        right, wrong = self.right, self.wrong
        said = f"{len(self.won):,} won and {len(self.lost):,} lost, p = {right.p:.2g}"
        if wrong.direction > 0 and right.direction >= 0:
            more = len(wrong.ours) - len(wrong.theirs)
            return f"{said}; {more:,} more wrong answers, p = {wrong.p:.2g}"
        return said
