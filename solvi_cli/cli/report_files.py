"""The files that a command writes beside its output."""

from collections.abc import Callable, Iterator
from io import TextIOWrapper
from pathlib import Path
from types import TracebackType
from typing import IO, TYPE_CHECKING, Annotated, Any, Self

from solvi_cli import private_files
from solvi_cli.cli.parameters import Option
from solvi_cli.errors import SolviError
from solvi_cli.trace import chain
from solvi_cli.values.jsontext import dumps, loads

if TYPE_CHECKING:
    from solvi_cli.render.gate import Gate

_DATA = (".py", ".yaml", ".yml", ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".head")


def refuse_data_file(path: Path) -> None:
    """A slip such as `--junit traces.jsonl` must not cost a trace, a spec or an input."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            is_trace = chain.OPENING in file.read(16)
        if is_trace or path.resolve().suffix.lower() in _DATA:
            raise SolviError(f"{path} holds data that the report would replace; name another file")


def open_report(path: Path) -> IO[str]:
    refuse_data_file(path)  # again, since this very command may have put its trace there
    return TextIOWrapper(private_files.create(path), encoding="utf-8")


def _withdraw_earlier(context: Any, option: Any, path: Path | None) -> Path | None:
    """Before anything can go wrong, a failure replaces the last run's report."""
    if path and path.is_file() and not context.resilient_parsing:
        files = (path, None) if option.name == "junit" else (None, path)
        GateFiles(context.info_name or "", *files).fail("it did not finish")
    return path


def _report_option(help: str) -> Any:
    return Option(metavar="FILE", help=help, callback=_withdraw_earlier, is_eager=True)


Junit = Annotated[Path | None, _report_option("Also write a JUnit XML report.")]
Markdown = Annotated[Path | None, _report_option("Also write a summary for a pull request.")]
Html = Annotated[Path | None, Option(metavar="FILE", help="Also write a page with charts.")]


class GateFiles:
    """A gate's JUnit and Markdown files. A gate that breaks off leaves no earlier pass in them."""

    def __init__(self, command: str, junit: Path | None, markdown: Path | None) -> None:
        self._title, self._junit, self._markdown = f"solvi {command}", junit, markdown
        self._cases: IO[bytes] | None = None  # on disk, so that memory stays flat
        self._written = False
        for path in filter(None, (junit, markdown)):
            refuse_data_file(path)

    def __enter__(self) -> Self:
        if self._junit:
            from tempfile import TemporaryFile

            self._cases = TemporaryFile()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        if error is not None and not self._written:
            self.fail(str(error) or "it was interrupted")
        if self._cases:
            self._cases.close()

    def __iter__(self) -> Iterator[tuple[str, str]]:
        if self._cases:
            self._cases.seek(0)
            yield from map(loads, self._cases)

    def add_case(self, key: str, name: str) -> None:
        if self._cases:
            self._cases.write(dumps([key, name]) + b"\n")

    def fail(self, why: str) -> None:
        from solvi_cli.render.gate import Finding, Gate

        if self._cases:
            self._cases.truncate(0)
        self.write(lambda: Gate(False, why, [Finding(None, self._title, why, is_error=True)]))

    def write(self, worded: Callable[[], "Gate"]) -> None:
        self._written = True
        if not (self._junit or self._markdown):
            return
        from solvi_cli.render.junit import write_junit
        from solvi_cli.render.markdown import as_markdown

        gate = worded()
        if self._junit:
            with open_report(self._junit) as file:
                write_junit(file, self._title, gate.findings, self)
        if self._markdown:
            with open_report(self._markdown) as file:
                file.write(as_markdown(self._title, gate))
