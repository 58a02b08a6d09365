"""An evaluation as one HTML page."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence

from solvi_cli.errors import Exit
from solvi_cli.evaluate.evaluation import Evaluation
from solvi_cli.evaluate.scores import CONFIDENCE, Comparison, Miss, QuestionScores, Share
from solvi_cli.features.blocks import Paragraph, Table, Tone
from solvi_cli.render.charts import (
    AnyBlock,
    Card,
    Figure,
    Figures,
    Grid,
    Histogram,
    Interval,
    Intervals,
    Mark,
    Matrix,
    Stack,
)
from solvi_cli.render.evaluation import (
    SHARES,
    comparison_text,
    cost_listing,
    duration,
    interval_text,
    notes_of,
    percent,
)
from solvi_cli.render.page import page_of
from solvi_cli.values.display import as_text, counted

_TONES: dict[str, Tone] = {"accuracy": "ok", "risk": "error", "escalation": "escalated"}
_MOST_SHOWN = 100  # options, groups or ids
_SECONDS = [step * 10.0**power for power in range(-6, 5) for step in (1, 2, 5)]


def evaluation_page(found: Evaluation, source: str) -> Iterator[str]:
    blocks: list[AnyBlock] = list(_gates(found))
    for name, scores in found.scores.questions.items():
        blocks += _question(name, scores, found)
    cost = cost_listing(found)
    table = Table(list(cost.columns), list(map(list, cost.rows)))
    blocks.append(Card(cost.title, [table]))
    if found.scores.seconds:
        blocks.append(Card("Time for a row", [_latency(found.scores.seconds)]))
    if notes := [Paragraph(note, "dim") for note in notes_of(found)]:
        blocks.append(Card("", [*notes]))
    subtitle = f"{counted(found.scores.rows, 'row')} of {source}, with {CONFIDENCE:.0%} intervals"
    return page_of(f"Evaluation of {found.spec.name}", subtitle, blocks)


def _gates(found: Evaluation) -> Iterator[Card]:
    if found.exit_code in (Exit.OUTAGE, Exit.BAD_INPUT):
        yield Card("", [Paragraph("Some rows could not be judged; see the notes below.", "error")])
    if found.gates:
        ok = found.exit_code == Exit.DECIDED
        rows = [[g.question, g.gate, "passed" if g.ok else "failed", g.why] for g in found.gates]
        table = Table(["question", "gate", "result", "why"], rows)
        yield Card("Gates", [table], "", "passed" if ok else "failed", "ok" if ok else "error")


def _question(name: str, scores: QuestionScores, found: Evaluation) -> Iterator[AnyBlock]:
    shares = scores.counts.shares
    figures = [
        Figure(SHARES[key].capitalize(), percent(share), interval_text(share), _TONES.get(key, ""))
        for key, share in shares.items()
    ]
    marks = [Mark(SHARES[key].capitalize(), shares[key].part, _TONES[key]) for key in _TONES]
    yield Card(name, [Figures(figures), Stack(marks)])
    if compared := found.comparisons.get(name):
        yield _comparison(found, shares["accuracy"], compared)
    cards = []
    if scores.groups:
        by_group = {group: counts.shares["accuracy"] for group, counts in scores.groups.items()}
        cards.append(Card(f"Right, by {found.by}", [_intervals(by_group)]))
    if scores.options:
        recall = {option: counts.recall for option, counts in scores.options.items()}
        precision = {option: counts.precision for option, counts in scores.options.items()}
        cards.append(Card("Recall", [_intervals(recall)], "Of a label's rows, those that got it."))
        cards.append(Card("Precision", [_intervals(precision)], "Of an answer, the right ones."))
    if cards:
        yield Grid(cards)
    if scores.confusion:
        yield Card("Confusion", [_matrix(scores)])
    yield from _misses("Wrong rows", scores.wrong_rows, scores.counts.wrong)
    yield from _misses("Escalated rows", scores.escalated_rows, scores.counts.escalated)


def _comparison(found: Evaluation, accuracy: Share, compared: Comparison) -> Card:
    sides = [(found.spec, accuracy), (found.other_spec, compared.other.shares["accuracy"])]
    rows = [
        [
            side,
            f"{len(ids):,}",
            ", ".join(map(as_text, ids[:_MOST_SHOWN])) + ", ..." * (len(ids) > _MOST_SHOWN),
        ]
        for side, ids in (("lost", compared.lost), ("won", compared.won))
    ]
    intervals = Intervals([_interval(str(spec), share) for spec, share in sides])
    note = f"{comparison_text(compared).capitalize()}."
    return Card("Right, beside the other spec", [intervals, Table(["", "rows", "ids"], rows)], note)


def _intervals(shares: dict[str, Share]) -> Intervals:
    """Those with the most rows, the worst first."""
    largest = sorted(shares, key=lambda name: -shares[name].whole)[:_MOST_SHOWN]
    intervals = [_interval(name, shares[name]) for name in largest if shares[name].whole]
    return Intervals(sorted(intervals, key=lambda interval: interval.share))


def _interval(label: str, share: Share) -> Interval:
    return Interval(label, share.value or 0, *share.interval, f"{share.part:,} of {share.whole:,}")


def _matrix(scores: QuestionScores) -> Matrix:
    confusion = scores.confusion
    labels = sorted(sorted(confusion, key=lambda name: -confusion[name].total())[:_MOST_SHOWN])
    answers = sum((confusion[label] for label in labels), Counter[str]())
    columns = sorted({*labels, *(name for name, _ in answers.most_common(_MOST_SHOWN))})
    counts = [[confusion[label][answer] for answer in columns] for label in labels]
    return Matrix("label", "answer", labels, columns, counts)


def _misses(title: str, misses: list[Miss], count: int) -> Iterator[Card]:
    if misses:
        rows = [[as_text(m["id"]), (m["record"] or "")[:12], m["why"]] for m in misses]
        note = f"The first {len(misses)} of {count:,}." * (count > len(misses))
        yield Card(title, [Table(["row", "record", "why"], rows)], note)


def _latency(seconds: Sequence[float]) -> Histogram:
    bins = Counter(max(bisect_right(_SECONDS, each) - 1, 0) for each in seconds)
    places = range(min(bins), max(bins) + 1)
    return Histogram([Mark(duration(_SECONDS[at]), bins[at]) for at in places])
