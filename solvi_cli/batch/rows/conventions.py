"""Rewriting dates and numbers in the one spelling that needs no option to be read again."""

from collections.abc import Iterator

from solvi_cli.batch.rows.row import Parsed, Reading
from solvi_cli.binding.inputs import Inputs
from solvi_cli.values.spelling import Ambiguous, read_moment, read_number

DATES = ("date", "datetime")
NUMBERS = ("int", "float", "decimal")


def plain_spelling(text: str, label: str, reading: Reading) -> str:
    """Raises Ambiguous. Text that is no date or number stays, for its type to refuse."""
    if text.isdigit() and label in NUMBERS:
        return text
    try:
        if label in NUMBERS:
            return read_number(text, reading.decimal)
        return read_moment(text, reading.dates).isoformat().removesuffix("T00:00:00")
    except Ambiguous:
        raise
    except ValueError:
        return text


def respelled(rows: Iterator[Parsed], inputs: Inputs, reading: Reading) -> Iterator[Parsed]:
    """Apply --dates and --decimal to the text values of JSON and YAML rows."""
    wanted = (*DATES * bool(reading.dates), *NUMBERS * bool(reading.decimal))
    labels = {name: item.label for name, item in inputs.by_name.items() if item.label in wanted}
    for line, fields, problem in rows:
        for name, label in labels.items():
            if isinstance(fields.get(name), str):
                try:
                    fields[name] = plain_spelling(fields[name], label or "", reading)
                except Ambiguous as error:
                    problem = problem or f"{name}: {error}"
        yield line, fields, problem
