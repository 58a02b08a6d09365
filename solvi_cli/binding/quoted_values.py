"""A number or `false` in quotes, where an input with no type would misread it as text."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from solvi_cli.binding.operands import Code, ordered_pairs, tested_for_truth
from solvi_cli.errors import BadRow

if TYPE_CHECKING:
    from solvi_cli.binding.inputs import Input

_ADVICE = "leave out the quotes, or declare a type under `inputs:`"


class QuotedValues:
    def __init__(self, untyped: Iterable["Input"]) -> None:
        readers: dict[int, tuple[Code, dict[str, str]]] = {}  # by id, as a part may be unhashable
        for item in untyped:
            for code, parameter in item.untyped_in:
                readers.setdefault(id(code), (code, {}))[1][parameter] = item.name
        self._ordered: list[tuple[str, str]] = []
        self._tested: set[str] = set()
        for code, inputs in readers.values():
            pairs = (pair for pair in ordered_pairs(code) if inputs.keys() >= set(pair))
            self._ordered += ((inputs[left], inputs[right]) for left, right in pairs)
            self._tested.update(inputs[name] for name in tested_for_truth(code) & inputs.keys())

    def refuse_misread(self, quoted: Mapping[str, str]) -> None:
        """`quoted` has the row's texts that spell a number or `false`."""
        falses = {name for name, text in quoted.items() if text.isalpha()}
        if tested := falses & self._tested:
            raise BadRow(f"{min(tested)}: as text, 'false' counts as true; {_ADVICE}")
        numbers = {name: Decimal(text) for name, text in quoted.items() if name not in falses}
        for left, right in self._ordered:
            are_numbers = left in numbers and right in numbers
            if are_numbers and _order(quoted, left, right) != _order(numbers, left, right):
                raise BadRow(
                    f"{left} and {right} would be compared as text, where 9 is above 10; {_ADVICE}"
                )


def _order(values: Mapping[str, Any], left: str, right: str) -> tuple[bool, bool]:
    return values[left] < values[right], values[left] > values[right]
