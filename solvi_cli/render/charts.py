"""Charts and cards: the blocks that only a page can show. templates/pages/charts.js draws them."""

from typing import Literal

import msgspec

from solvi_cli.features.blocks import Block, Tone

Unit = Literal["number", "percent", "time"]  # a percentage is given as a share, a time as ISO text


class _Shape(msgspec.Struct, omit_defaults=True):
    pass


class PageBlock(_Shape, tag=str.lower):
    pass


class Figure(_Shape):
    label: str
    value: str
    note: str = ""
    tone: Tone = ""


class Figures(PageBlock):
    """Headline numbers, side by side."""

    figures: list[Figure]


class Mark(_Shape):
    label: str
    size: float
    tone: Tone = ""
    note: str = ""
    facet: int | None = None  # in the report, what a click filters by


class Stack(PageBlock):
    """Parts of a whole: one bar, and its legend."""

    marks: list[Mark]


class Ranking(PageBlock):
    """Bars, the largest first. The rest of a long list is folded away."""

    marks: list[Mark]


class Histogram(PageBlock):
    """Columns, in the order given."""

    marks: list[Mark]


class Interval(_Shape):
    label: str
    share: float
    low: float
    high: float
    note: str = ""
    tone: Tone = ""


class Intervals(PageBlock):
    """Shares with their uncertainty, on one scale from 0 to 1."""

    intervals: list[Interval]


class Matrix(PageBlock):
    """Shaded counts. A cell is green where its row and its column have the same name."""

    row_title: str
    column_title: str
    rows: list[str]
    columns: list[str]
    counts: list[list[int]]


class Axis(_Shape):
    title: str
    unit: Unit = "number"
    low: float | None = None  # by default, the range of the points
    high: float | None = None
    log: bool = False  # a point at 0 or below is then left out


class Point(_Shape):
    x: float | str
    y: float
    note: str = ""  # shown on pointing at it
    label: str = ""  # always shown


class Series(_Shape):
    name: str
    points: list[Point]
    style: Literal["line", "area", "dashed", "dots"] = "line"
    tone: Tone = ""


class Plot(PageBlock):
    x: Axis
    y: Axis
    series: list[Series]


class Card(PageBlock):
    title: str
    blocks: list["AnyBlock"]
    note: str = ""  # a sentence under the title
    verdict: str = ""  # a word or two beside it
    tone: Tone = ""


class Grid(PageBlock):
    """Cards, side by side as far as the width allows."""

    cards: list[Card]


AnyBlock = Block | PageBlock
