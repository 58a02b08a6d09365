"""The inbox's overview: what was answered alone, what waits, and what it cost."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from solvi_cli.render.charts import (
    AnyBlock,
    Axis,
    Card,
    Figure,
    Figures,
    Grid,
    Plot,
    Point,
    Series,
    Stack,
)
from solvi_cli.render.outcomes import outcome_marks, percent
from solvi_cli.render.outline import money
from solvi_cli.review.index import Day, Queue
from solvi_cli.values.display import counted


def overview(
    days: Sequence[Day], queues: Sequence[Queue], oldest: str | None
) -> Iterator[AnyBlock]:
    outcomes: Counter[str] = Counter()
    by_day: defaultdict[str, list[Day]] = defaultdict(list)
    for day in days:
        outcomes[day.outcome] += day.decisions
        by_day[day.day].append(day)
    total, cost = outcomes.total(), sum(day.cost for day in days)
    figures = [
        Figure(
            "Answered alone",
            percent(_alone(days)) if total else "–",
            f"of {counted(total, 'decision')}",
        ),
        Figure(
            "Waiting",
            f"{sum(q.waiting for q in queues):,}",
            f"since {oldest[:10]}" if oldest else "",
        ),
        Figure("Reviewed", f"{sum(queue.reviewed for queue in queues):,}"),
        Figure("Cost", money(cost), f"{money(cost / total)} a decision")
        if cost
        else Figure("Cost", "–", "no priced model was asked"),
    ]
    yield Card("", [Figures(figures), *[Stack(outcome_marks(outcomes))] * bool(total)])
    if len(by_day) > 1:
        daily = {
            "Answered alone": (Axis("", "percent", 0, 1), _alone),
            "Decisions a day": (Axis("", low=0), lambda own: sum(day.decisions for day in own)),
            "Cost a day": (Axis("", low=0), lambda own: sum(day.cost for day in own)),
        }
        cards = [_daily(title, *chart, by_day) for title, chart in daily.items()]
        yield Grid(cards if cost else cards[:2])


def _daily(
    title: str, up: Axis, height: Callable[[list[Day]], float], by_day: dict[str, list[Day]]
) -> Card:
    points = [Point(day, height(own)) for day, own in by_day.items()]
    return Card(title, [Plot(Axis("", "time"), up, [Series(title, points, "area")])])


def _alone(days: Sequence[Day]) -> float:
    alone = sum(day.decisions for day in days if day.outcome in ("ok", "forced"))
    return alone / sum(day.decisions for day in days)
