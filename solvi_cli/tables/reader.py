"""Reading an input's rows, in the format that its name says."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial, reduce
from operator import getitem
from pathlib import Path
from typing import IO, Any

from solvi_cli.binding.inputs import Input, Inputs
from solvi_cli.binding.types import holds_decimals
from solvi_cli.errors import BadRow, SolviError
from solvi_cli.spec.yaml_reader import YamlReader
from solvi_cli.tables.conventions import DATES, NUMBERS, Conventions
from solvi_cli.tables.json_rows import Exact, json_rows, parse_row
from solvi_cli.tables.row import MAX_ROW_CHARACTERS, NOT_UTF8, TOO_LONG, Parsed, ReadOptions, Row
from solvi_cli.tables.source import Source
from solvi_cli.values.numerals import exact_float

_BAD_ID = "id: give text or a number"
_TABLES = ("csv", "tsv", "xlsx", "parquet")


class NoRows(SolviError):
    """The input holds no row at all."""


def read_rows(
    path: Path,
    inputs: Inputs,
    reading: ReadOptions | None = None,
    extra_columns: Collection[str] = (),
) -> Iterator[Row]:
    """A row that cannot be read carries its `problem`. An input without rows is an error."""
    reading = reading or ReadOptions()
    source = Source(path, reading)
    number = 0
    try:
        parsed = _parsed(source, inputs, reading, extra_columns)
        is_table = source.format in _TABLES  # whose names are checked once, in its header
        for number, (line, data, problem) in enumerate(parsed, 1):
            if not inputs.admits_any_row:
                unrelated = data if is_table else extra_columns
                data, problem = inputs.admit_or_withhold(data, problem, unrelated)
            row_id = data.get("id")
            if type(row_id) in (dict, list):
                row_id, problem = None, problem or _BAD_ID
            yield Row(number if row_id is None else row_id, data, source.name, line, problem)
    except OSError as error:
        raise SolviError(f"cannot read the input {source.name}: {error.strerror}") from None
    except UnicodeError:
        raise SolviError(f"{source.name}: {NOT_UTF8}") from None
    if not number:
        raise NoRows(f"{source.name} has no rows, so nothing was decided")


def read_columns(
    path: Path, columns: Mapping[str, Any], reading: ReadOptions | None = None
) -> Iterator[Row]:
    """For a file that is no spec's input. `columns` gives each name a type, or `Any`.

    A row's data has these fields typed, and its others as they were read.
    """
    inputs = Inputs([Input(name, kind) for name, kind in columns.items()], path.parent)
    for row in read_rows(path, inputs, reading):
        try:
            row.data |= inputs.facts(row.data)
        except BadRow as error:
            row.problem = row.problem or str(error)
        yield row


def json_row_reader(inputs: Inputs) -> Callable[[bytes], dict[str, Any]]:
    """Reads one JSON object as it would be read from a file of its own. That raises BadRow."""
    exact = _exact_inputs(inputs, ["decimal"])
    conventions = Conventions(inputs, DATES, ReadOptions(), lambda: iter(()))

    def read(data: bytes) -> dict[str, Any]:
        try:
            parsed = parse_row(1, data.decode(), exact)
        except UnicodeDecodeError:
            raise BadRow("this is not UTF-8") from None
        ((_, row, problem),) = conventions.respelled(iter([parsed]))
        if problem:
            raise BadRow(inputs.admit_or_withhold(row, problem)[1])
        if type(row.get("id")) in (dict, list):
            raise BadRow(_BAD_ID)
        return row

    return read


def estimate_rows(path: Path) -> int | None:
    """For a progress bar: the number of files, or of lines where a line is about a row."""
    source = Source(path, ReadOptions())
    if source.format == "folder":
        from solvi_cli.tables.folder import files_in

        return sum(1 for _ in files_in(path))
    if source.format not in ("jsonl", "csv", "tsv") or source.is_compressed or not path.is_file():
        return None
    with path.open("rb") as file:
        lines = sum(block.count(b"\n") for block in iter(partial(file.read, 1 << 20), b""))
    return lines - (source.format != "jsonl")


def _parsed(
    source: Source, inputs: Inputs, reading: ReadOptions, extra_columns: Collection[str]
) -> Iterator[Parsed]:
    if reading.sheet is not None and source.format != "xlsx":
        raise SolviError(f"--sheet is for a workbook, and {source.name} is none")
    if source.format == "folder" or (source.format is None and inputs.documents):
        from solvi_cli.tables.folder import folder_rows

        return folder_rows(source.path, inputs, reading.encoding)
    if source.format is None:
        raise SolviError(
            f"{source.name}: unknown format; name it .json, .jsonl, .yaml, .csv, .tsv, .xlsx or "
            ".parquet, or pass --input-format. For a document, the spec needs `file: document`"
        )
    if source.format in _TABLES:
        return _table_rows(source, inputs, reading, extra_columns)
    return _object_rows(source, inputs, reading)


def _table_rows(
    source: Source, inputs: Inputs, reading: ReadOptions, extra_columns: Collection[str]
) -> Iterator[Parsed]:
    from solvi_cli.tables.header import Headers
    from solvi_cli.tables.table_rows import TableRows

    headers = Headers(inputs, extra_columns)
    with source.on_disk():
        if source.format == "xlsx":
            from solvi_cli.tables.workbook import workbook_table

            table = workbook_table(source, headers, reading.sheet)
        elif source.format == "parquet":
            from solvi_cli.tables.parquet import parquet_table

            table = parquet_table(source, headers)
        else:
            from solvi_cli.tables.delimited import delimited_table

            table = delimited_table(source, headers)
        yield from TableRows(table, source.name, headers, inputs).read(reading)


def _object_rows(source: Source, inputs: Inputs, reading: ReadOptions) -> Iterator[Parsed]:
    is_yaml = source.format == "yaml"
    # With --decimal, a number kept as text would be read with that mark.
    kept = ("str",) * is_yaml + ("decimal",) * (reading.decimal != "comma")
    exact = _exact_inputs(inputs, kept)

    def read() -> Iterator[Parsed]:
        with source.text() as file:
            if is_yaml:
                yield from _yaml_rows(file, source.name, exact)
            else:
                yield from json_rows(file, exact, by_line=source.format == "jsonl")

    types = DATES + NUMBERS * bool(reading.decimal)
    read_again = read if source.can_reread else lambda: iter(())
    return Conventions(inputs, types, reading, read_again).respelled(read())


def _exact_inputs(inputs: Inputs, kept_as_text: Collection[str]) -> Exact:
    """`kept_as_text` are types."""
    verbatim = [item.name for item in inputs.by_name.values() if item.label in kept_as_text]
    nested = [i.name for i in inputs.by_name.values() if not i.label and holds_decimals(i.hint)]
    return {**dict.fromkeys(verbatim, str), **dict.fromkeys(nested, exact_float)}


def _yaml_rows(file: IO[str], name: str, exact: Exact) -> Iterator[Parsed]:
    verbatim = [key for key, read in exact.items() if read is str]
    nested = exact.keys() - verbatim
    reader = YamlReader(file, name)
    for line, length, row in reader.rows(verbatim):
        for at, numeral in reader.numerals.items():
            if at and at[0] in nested and "<<" not in at:
                reduce(getitem, at[:-1], row)[at[-1]] = exact_float(numeral)
        if length > MAX_ROW_CHARACTERS:
            yield line, {}, TOO_LONG
        elif isinstance(row, dict):
            yield line, {str(key): value for key, value in row.items()}, None
        else:
            yield line, {}, "a row is a mapping (`field: value` lines)"
