"""Writing rows of plain values to a file, in the format that its name says.

with TableFile(Path("out.xlsx"), ["id", "total"]) as table:
    table.add({"id": "a", "total": Decimal("1.50")})
"""

import os
import pickle
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import IO, Any, Self

from solvi_cli.errors import Outage, SolviError
from solvi_cli.tables.cells import csv_lines
from solvi_cli.trace import chain
from solvi_cli.values.codec import encode
from solvi_cli.values.display import shown
from solvi_cli.values.jsontext import dumps

ENDINGS = (".jsonl", ".csv", ".xlsx", ".parquet")
MAIN_SHEET = "results"
_BATCH_ROWS = 1024


class Sheet:
    """Rows that wait on disk until the last one has shown which columns there are."""

    def __init__(self, columns: Iterable[str] = ()) -> None:
        self.columns = dict.fromkeys(columns)
        self.length = 0
        self._disk = tempfile.TemporaryFile()  # noqa: SIM115

    def add(self, row: Mapping[str, Any]) -> None:
        if not self.columns.keys() >= row.keys():
            self.columns |= dict.fromkeys(row)
        pickle.dump(row, self._disk)
        self.length += 1

    def batches(self) -> Iterator[list[list[Any]]]:
        """A few rows at a time, each with a cell for every column."""
        self._disk.seek(0)
        batch, start = [], 0
        for _ in range(self.length):
            batch.append(list(map(pickle.load(self._disk).get, self.columns)))
            if len(batch) == _BATCH_ROWS or self._disk.tell() - start > 8 << 20:
                yield batch
                batch, start = [], self._disk.tell()
        if batch:
            yield batch

    def close(self) -> None:
        self._disk.close()


class OutputFile:
    """A file that appears whole, for its owner alone, and never in the place of users' data."""

    def __init__(self, path: Path, inputs: Iterable[Path] = ()) -> None:
        """`inputs` are the files and folders that the command reads, and its trace."""
        _refuse_to_replace(path, inputs)
        self.path, self._target = path, path.resolve()
        try:
            self._target.parent.mkdir(parents=True, exist_ok=True)
            # Unnamed until it is whole, so that a killed run leaves nothing behind.
            self.file: IO[bytes] = tempfile.TemporaryFile(dir=self._target.parent)  # noqa: SIM115
        except OSError as error:
            raise SolviError(f"cannot write {path}: {error.strerror}") from None

    def publish(self) -> None:
        descriptor, draft = tempfile.mkstemp(prefix=".", dir=self._target.parent)
        try:
            with open(descriptor, "wb") as copy:
                self.file.seek(0)
                shutil.copyfileobj(self.file, copy)
            os.replace(draft, self._target)
        finally:
            Path(draft).unlink(missing_ok=True)


class TableFile:
    """A cell is text, a number, a truth value, a date or None; anything else is written as JSON.

    The file is written at the end, unless an error came before any row. Memory stays flat.
    """

    def __init__(
        self, path: Path, columns: Iterable[str], inputs: Iterable[Path] = (), raw: bool = False
    ) -> None:
        """Rows may bring further columns. A `raw` CSV leaves formulas as they are."""
        self.ending = path.suffix.lower()
        if self.ending not in ENDINGS:
            raise SolviError(f"{path}: unknown format; name it .jsonl, .csv, .xlsx or .parquet")
        if self.ending in (".xlsx", ".parquet"):  # a missing library shows now, not after the work
            self._library = import_module(f"solvi_cli.tables.{self.ending[1:]}_writer")
        self._output, self._raw = OutputFile(path, inputs), raw
        self.sheets = {MAIN_SHEET: Sheet(columns)}
        self.warnings: list[str] = []

    def add(self, row: Mapping[str, Any], sheet: str = MAIN_SHEET) -> None:
        """Only a workbook holds further sheets."""
        if sheet not in self.sheets:
            self.sheets[sheet] = Sheet()
        self.sheets[sheet].add(row)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None or self.sheets[MAIN_SHEET].length:
                self._write(self._output.file, self.sheets[MAIN_SHEET])
                self._output.publish()
        except OSError as error:
            raise Outage(f"cannot write {self._output.path}: {error.strerror or error}") from None
        finally:
            self._output.file.close()
            for sheet in self.sheets.values():
                sheet.close()

    def _write(self, file: IO[bytes], main: Sheet) -> None:
        if self.ending == ".xlsx":
            self.warnings += self._library.write(file, self.sheets)
        elif self.ending == ".parquet":
            self._library.write(file, main)
        elif self.ending == ".csv":
            file.write(csv_lines([main.columns], self._raw))
            file.writelines(csv_lines(batch, self._raw) for batch in main.batches())
        else:
            rows = (dict(zip(main.columns, row, strict=True)) for b in main.batches() for row in b)
            file.writelines(dumps(shown(encode(row))) + b"\n" for row in rows)


def _refuse_to_replace(path: Path, inputs: Iterable[Path]) -> None:
    target = path.resolve()
    for other in inputs:
        is_same = target.exists() and other.exists() and target.samefile(other)
        if is_same or target == other.resolve():
            raise SolviError(f"{path} would replace {other}, which is in use; name another file")
        if other.resolve() in target.parents:
            raise SolviError(f"{path} would become one of the inputs in {other}; put it elsewhere")
    if target.exists() and not target.is_file():
        raise SolviError(f"{path} is not a file; name another")
    if target.exists():
        with target.open("rb") as file:
            if chain.OPENING in file.read(16):
                raise SolviError(f"{path} is a trace, which would be lost; name another file")
