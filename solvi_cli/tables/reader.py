"""Opening an input, in the format that its name says."""

import sys
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import IO

from solvi_cli.binding.inputs import Inputs
from solvi_cli.errors import SolviError
from solvi_cli.spec.yaml_reader import YamlReader
from solvi_cli.tables.conventions import DATES, NUMBERS, Conventions
from solvi_cli.tables.json_rows import json_rows
from solvi_cli.tables.row import MAX_ROW_CHARACTERS, NOT_UTF8, TOO_LONG, Parsed, ReadOptions, Row

_BY_LINE = ("", ".jsonl", ".ndjson")  # no ending: a pipe, such as <(jq ...)
_ENDINGS = (*_BY_LINE, ".json", ".yaml", ".yml", ".csv", ".tsv")


class NoRows(SolviError):
    """The input holds no row at all."""


def read_rows(
    path: Path,
    inputs: Inputs,
    reading: ReadOptions | None = None,
    extra_columns: Collection[str] = (),
) -> Iterator[Row]:
    """A row that cannot be read carries its `problem`. An input without rows is an error."""
    name = "stdin" if str(path) == "-" else str(path)
    number = 0
    try:
        parsed = _parsed(path, name, inputs, reading or ReadOptions(), extra_columns)
        for number, (line, data, problem) in enumerate(parsed, 1):
            row_id = data.get("id")
            if type(row_id) in (dict, list):
                row_id, problem = None, problem or "id: give text or a number"
            yield Row(number if row_id is None else row_id, data, name, line, problem)
    except OSError as error:
        raise SolviError(f"cannot read the input {name}: {error.strerror}") from None
    except UnicodeError:
        raise SolviError(f"{name}: {NOT_UTF8}") from None
    if not number:
        raise NoRows(f"{name} has no rows, so nothing was decided")


def estimate_rows(path: Path) -> int | None:
    """For a progress bar: the number of lines, where a line is about a row."""
    if path.suffix.lower() not in (".jsonl", ".ndjson", ".csv", ".tsv") or not path.is_file():
        return None
    with path.open("rb") as file:
        lines = sum(block.count(b"\n") for block in iter(partial(file.read, 1 << 20), b""))
    return lines - (path.suffix.lower() in (".csv", ".tsv"))


def _parsed(
    path: Path, name: str, inputs: Inputs, reading: ReadOptions, extra_columns: Collection[str]
) -> Iterator[Parsed]:
    ending = path.suffix.lower()
    if ending not in _ENDINGS:
        raise SolviError(f"{name}: unknown format; name it .json, .jsonl, .yaml, .csv or .tsv")
    open_file = partial(_open, path, reading.encoding)
    if ending in (".csv", ".tsv"):
        from solvi_cli.tables.table_rows import Table

        return Table(open_file, name, inputs, reading, extra_columns).rows()
    is_yaml = ending in (".yaml", ".yml")
    # With --decimal, a number kept as text would be read with that mark.
    kept = ("str",) * is_yaml + ("decimal",) * (reading.decimal != "comma")
    verbatim = [item.name for item in inputs.by_name.values() if item.label in kept]

    def read() -> Iterator[Parsed]:
        with open_file() as file:
            if is_yaml:
                yield from _yaml_rows(file, name, verbatim)
            else:
                yield from json_rows(file, verbatim, by_line=ending in _BY_LINE)

    types = DATES + NUMBERS * bool(reading.decimal)
    conventions = Conventions(inputs, types, reading, read if path.is_file() else lambda: iter(()))
    return conventions.respelled(read())


def _yaml_rows(file: IO[str], name: str, verbatim: Collection[str]) -> Iterator[Parsed]:
    for line, length, row in YamlReader(file, name).rows(verbatim):
        if length > MAX_ROW_CHARACTERS:
            yield line, {}, TOO_LONG
        elif isinstance(row, dict):
            yield line, {str(key): value for key, value in row.items()}, None
        else:
            yield line, {}, "a row is a mapping (`field: value` lines)"


def _open(path: Path, encoding: str | None) -> IO[str]:
    """Bytes that are not text are kept as surrogates, so that only their own row is lost."""
    piped = str(path) == "-"
    try:
        return open(
            sys.stdin.fileno() if piped else path,
            encoding=encoding or "utf-8-sig",
            errors="surrogateescape",
            newline="",
            closefd=not piped,
        )
    except LookupError:
        raise SolviError(f"--encoding: '{encoding}' is unknown; try cp1252 or utf-16") from None
