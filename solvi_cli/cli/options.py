"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from solvi_cli.cli import report_files
from solvi_cli.cli.parameters import Argument, Option
from solvi_cli.errors import SolviError

if TYPE_CHECKING:
    from solvi_cli.trace.selection import Traces

DEFAULT_SPEC = Path("spec.yaml")
DEFAULT_TRACE = Path("traces.jsonl")

_SCALE, _TIME = "Scale", "Choosing by time"

SpecPath = Annotated[Path, Argument(metavar="[SPEC]", help="The spec file.")]
TracePaths = Annotated[
    list[Path] | None,
    Argument(metavar="[TRACES...]", help="Traces, plain or .gz; traces.jsonl if left out."),
]
NamedTraces = Annotated[list[Path], Argument(metavar="TRACES...", help="Traces, plain or .gz.")]
TraceOption = Annotated[
    list[Path] | None,
    Option("--trace", metavar="FILE", help="A trace, if not traces.jsonl; may be repeated."),
]
TraceToWrite = Annotated[Path, Option(metavar="FILE", help="The trace to append to.")]
Questions = Annotated[
    list[str] | None,
    Option("--question", metavar="Q", help="Answer only this question; may be repeated."),
]
Since = Annotated[
    str | None,
    Option(
        metavar="TIME",
        help="Only decisions from then on: 2026-03-01T14:30 (UTC), or an age: 7d.",
        rich_help_panel=_TIME,
    ),
]
Until = Annotated[
    str | None,
    Option(
        metavar="TIME",
        help="Only decisions up to that time, or that whole day.",
        rich_help_panel=_TIME,
    ),
]

# SPEC may be left out before INPUT, so commands take both as optional and call `spec_and_input`.
OptionalSpec = Annotated[
    Path | None, Argument(metavar="[SPEC]", help="The spec file; spec.yaml if left out.")
]
InputPath = Annotated[
    Path | None, Argument(metavar="INPUT", help="A file of rows, a folder, or - for stdin.")
]

OtherSpec = Annotated[
    Path | None, Option("--spec", metavar="FILE", help="Use this spec, not the one each run names.")
]
NoTrace = Annotated[bool, Option("--no-trace", help="Write no trace.")]
Resume = Annotated[
    bool, Option("--resume", help="Decide only the rows that are not in the trace yet.")
]
Json = Annotated[bool, Option("--json", help="Print JSON, even on a terminal.")]
Junit = report_files.Junit
Label = Annotated[
    str | None, Option(metavar="COLUMN", help="The column of right answers, if not `expected`.")
]

Jobs = Annotated[
    int, Option(min=1, max=1024, metavar="N", help="Use N processes.", rich_help_panel=_SCALE)
]
Cluster = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Use the Dask scheduler at ADDRESS.", rich_help_panel=_SCALE),
]


def traces_of(paths: list[Path] | None, since: str | None, until: str | None) -> "Traces":
    from solvi_cli.trace.selection import Traces

    return Traces.of(paths or [DEFAULT_TRACE], since, until)


def question_names(questions: list[str] | None) -> list[str]:
    return [name.strip() for names in questions or () for name in names.split(",")]


def refuse_trace_clashes(source: Path | None, trace: Path | None, resume: bool) -> None:
    if resume and trace is None:
        raise SolviError("--resume reads the trace, so it cannot go with --no-trace")
    if source and trace and source.resolve() == trace.resolve():
        raise SolviError(f"{source} is both the input and the trace; name another --trace")


def spec_and_input(first: Path | None, second: Path | None) -> tuple[Path, Path]:
    if first is not None and second is not None:
        return first, second
    if first is None or first.name == DEFAULT_SPEC.name or not DEFAULT_SPEC.exists():
        raise SolviError(
            "give a spec and an input file (or - for stdin); SPEC can be left out only "
            "in a folder with a spec.yaml"
        )
    return DEFAULT_SPEC, first
