"""Which row of a table is its header, and which input each column holds."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from solvi_cli.binding.inputs import Inputs
from solvi_cli.binding.names import folded, near_miss
from solvi_cli.tables.conventions import DATES, NUMBERS
from solvi_cli.tables.row import NOT_UTF8, TOO_LONG, Record

HEADER_WITHIN = 200  # lines


class Header(NamedTuple):
    line: int
    columns: list[str]  # an input's own name, else as written; "" for a column without one
    # How many inputs it names; then 1 for a lone cell, which may be a title, and else 2.
    fit: tuple[int, int]
    is_certain: bool = False  # it names every input, or has rows below it
    cells: int = 0  # with the empty ones at its end


class Headers:
    """Reads rows as headers for these inputs. `extra` columns are matched as loosely."""

    def __init__(self, inputs: Inputs, extra: Collection[str]) -> None:
        self._inputs = inputs
        self.names = dict.fromkeys(("id", *extra, *inputs.by_name))
        self._known = {folded(name): name for name in self.names}
        self._perfect_fit = (len(inputs.by_name), 2)
        self.unreadable: str | None = None  # a line that might have been the header

    def read(self, line: int, cells: Sequence[Any]) -> Header:
        exact, known = self._inputs.by_name, self._known
        columns = [c if c in exact else known.get(folded(c), c) for c in map(str, cells)]
        while columns and not columns[-1]:
            columns.pop()
        fit = len(exact.keys() & columns), min(2, sum(map(bool, columns)))
        return Header(line, columns, fit, cells=len(cells))

    def find(self, records: Iterable[Record]) -> Header | None:
        """The first of the rows that name the most inputs."""
        best = None
        for line, cells, problem in records:
            if problem in (NOT_UTF8, TOO_LONG):
                self.unreadable = self.unreadable or f"{line}: {problem}"
            header = self.read(line, cells)
            # Rows above a better header are no title, and must not be passed over.
            if best and (self._repeats(best, header) or self._holds_digits(best, cells)):
                return best._replace(is_certain=best.fit[1] == 2)
            if header.fit == self._perfect_fit:
                return header._replace(is_certain=True)
            if (header.fit[0] or not self._inputs.by_name) and (not best or header.fit > best.fit):
                best = header
        return best

    def none_found(self) -> str:
        names = ", ".join(self._inputs.by_name)
        advice = "add one, or rename its columns"
        return self.unreadable or f"1: no header row names the spec's inputs ({names}); {advice}"

    def fault(self, header: Header, first: Header | None = None) -> str | None:
        """Why rows cannot be read under `header`, which may follow the table's `first`."""
        inputs, counts = self._inputs.by_name, Counter(header.columns)
        for name in self.names:
            if counts[name] > 1:
                return f"two columns are '{name}'; keep one"
            if first and name in first.columns and name in inputs and not counts[name]:
                return f"it has no column '{name}', as line {first.line} has; add one"
        others = tuple(column for column in header.columns if column not in self.names)
        for name in self._inputs.easily_misnamed:
            if not counts[name] and (column := near_miss(name, others)):
                return (
                    f"the column '{column}' looks like the input '{name}', which has no column; "
                    f"rename it, or if it is something else, add an empty column '{name}'"
                )
        return None

    def is_complete(self, header: Header) -> bool:
        inputs = self._inputs.by_name.values()
        return all(item.name in header.columns for item in inputs if item.required)

    def telltales(self, header: Header) -> frozenset[str]:
        """In lower case, cells of which a further header would hold one."""
        names = [name.lower() for name in (*self.names, *header.columns) if name]
        return frozenset(name.replace("_", gap) for name in names for gap in ("_", " ", "-", ""))

    def follows(self, header: Header, row: Header) -> bool:
        """Whether `row` is a header too, as where exports were joined, and not data."""
        # An input's name, and words where numbers or dates belong, make no row to decide.
        is_wordy = row.fit[0] and self._holds_digits(header, row.columns) is False
        return is_wordy or self._repeats(header, row)

    def numeric_places(self, header: Header) -> list[int]:
        """The positions of the columns of numbers and dates."""
        inputs = self._inputs.by_name
        labels = (inputs[name].label if name in inputs else None for name in header.columns)
        return [place for place, label in enumerate(labels) if label in DATES + NUMBERS]

    def _holds_digits(self, header: Header, cells: Sequence[Any]) -> bool | None:
        """Whether a cell under a number or a date has a digit. None if there is no such cell."""
        text = "".join(str(cells[at]) for at in self.numeric_places(header) if at < len(cells))
        return any(map(str.isdigit, text)) if text else None

    def _repeats(self, header: Header, row: Header) -> bool:
        earlier = {folded(column) for column in header.columns if column}
        cells = [cell for cell in row.columns if cell]
        repeated = earlier.intersection(map(folded, cells))
        if len(repeated) < 2:
            return len(cells) == 1 and repeated == earlier
        named = self._inputs.by_name.keys() & header.columns
        names_all = named <= {*cells} and not self._holds_digits(header, row.columns)
        return names_all or len(repeated) == len(cells)
