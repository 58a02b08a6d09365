"""`run`, `ask`, `refine` and `search`: one command with four procedures."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from solvi_cli.batch.remote.opening import open_pool
from solvi_cli.batch.remote.pool import Pool
from solvi_cli.batch.result_shape import ResultShape
from solvi_cli.batch.run import Runner, Summary, run_batch, run_here
from solvi_cli.batch.sink import ResultOutput
from solvi_cli.batch.tracking import Tracker, journal_for
from solvi_cli.batch.worker import Worker
from solvi_cli.binding.data_reads import DataReads
from solvi_cli.cli import options as opt
from solvi_cli.cli.option_groups import Models, with_groups
from solvi_cli.cli.parameters import Option
from solvi_cli.cli.report_files import GateFiles
from solvi_cli.errors import Exit, SolviError, Undecided, suggest
from solvi_cli.render.console import Output, say
from solvi_cli.render.progress import Progress
from solvi_cli.render.results import Printer, View, summary_text
from solvi_cli.runtime.job import Job
from solvi_cli.spec.data import spec_data
from solvi_cli.spec.loader import load_spec
from solvi_cli.tables.reader import estimate_rows, read_rows
from solvi_cli.tables.row import ReadOptions, Row

Facts = Annotated[bool, Option("--facts", help="Also print every computed fact.")]
Expect = Annotated[
    list[str] | None, Option(metavar="Q=ANSWER", help="Exit 1 unless every row has this answer.")
]
Format = Annotated[
    Literal["table", "json", "csv"] | None,
    Option("--format", help="By default a table on a terminal, and JSON Lines elsewhere."),
]
OutputPath = Annotated[
    Path | None,
    Option("-o", "--output", metavar="FILE", help="Write a .jsonl, .csv, .xlsx or .parquet file."),
]
Keep = Annotated[
    list[str] | None,
    Option(metavar="FIELD", help="Copy this input field into the results; may be repeated."),
]
RawCsv = Annotated[
    bool, Option("--raw-csv", help="For a database: put no ' before what looks like a formula.")
]
Audit = Annotated[
    int, Option(min=0, metavar="N", help="Search: test `prune` and `bound` on N skipped nodes.")
]
Continue = Annotated[
    str | None,
    Option("--continue", metavar="ID", help="Refine: give this stored decision more rounds."),
]


def _command(name: str, summary: str, example: str) -> Callable[..., Exit]:
    @with_groups
    def command(
        spec: opt.OptionalSpec = None,
        source: opt.InputPath = None,
        trace: opt.TraceToWrite = opt.DEFAULT_TRACE,
        no_trace: opt.NoTrace = False,
        resume: opt.Resume = False,
        question: opt.Questions = None,
        expect: Expect = None,
        junit: opt.Junit = None,
        facts: Facts = False,
        as_json: opt.Json = False,
        shape: Format = None,
        output_path: OutputPath = None,
        keep: Keep = None,
        raw_csv: RawCsv = False,
        audit: Audit = 0,
        continue_id: Continue = None,
        *,
        reading: ReadOptions,
        models: Models,
        jobs: opt.Jobs = 1,
        cluster: opt.Cluster = None,
    ) -> Exit:
        output = Output(as_json)
        if continue_id is None:
            spec, source = opt.spec_and_input(spec, source)
        kept_in = None if no_trace else trace
        opt.refuse_trace_clashes(source, kept_in, resume)
        if junit and not expect:
            raise SolviError("--junit reports on --expect; add --expect QUESTION=ANSWER")
        if output_path and shape:
            raise SolviError("-o takes its format from the file's name, so leave --format out")
        is_table = output_path is not None and output_path.suffix.lower() != ".jsonl"
        results = ResultShape.of(facts, keep or (), is_encoded=is_table)
        with (
            GateFiles(name, junit, None) as files,
            open_pool(jobs, cluster, models.max_requests, models.max_cost) as pool,
            closing(models.gateway(pool.governor if pool else None)) as gateway,
        ):
            reads = DataReads() if kept_in else None
            job = Job(
                load_spec(spec or opt.DEFAULT_SPEC, gateway),
                name,
                opt.question_names(question),
                audit,
            )
            tracker = None
            if reads is not None:
                tracker = Tracker(job, spec_data(job.spec, reads), journal_for(job, trace), resume)
            worker = Worker(job, results, _expectations(job, expect or []), tracker)
            if source is None or continue_id is not None:
                rows = _continued(job, trace, continue_id or "")
            else:
                rows = read_rows(source, job.spec.inputs, reading)
            runner = _runner(pool, job, models, kept_in)
            batch = partial(run_batch, worker, rows, trace=kept_in, runner=runner)
            in_use = [path for path in (source, trace, junit) if path]
            with (
                _destination(output, output_path, worker, in_use, raw_csv) as write,
                Progress("rows", lambda: estimate_rows(source) if source else None) as progress,
            ):
                job.report_progress(partial(setattr, progress, "detail"))
                view = None if output_path else _view(shape, output, worker, raw_csv)
                printer = Printer(write, progress, view)
                summary = _as_gate(batch, printer, worker, files) if junit else batch(printer)
            for key, field in results.kept.items():
                if not summary.counts[f"kept:{key}"]:
                    say(f"solvi: --keep {field}: no row has this field")
            say(summary_text(summary, gateway.usage if gateway.has_costs else None))
        return summary.exit_code

    command.__name__ = name
    command.__doc__ = f"{summary}\n\nExample: solvi {name} {example}"
    return command


run = _command(
    "run",
    "Decide each row, with the spec's search and refinement if it has them.",
    "spec.yaml rows.jsonl | jq .answers",
)
ask = _command(
    "ask", "Like run, but one try only: no search or refinement.", "spec.yaml row.json --facts"
)
refine = _command(
    "refine",
    "Like run, but only refine: ask the model again, with the checks' reasons.",
    "spec.yaml rows.jsonl --cache replies",
)
search = _command(
    "search",
    "Like run, but only search: keep the best candidate that the checks accept.",
    "spec.yaml problems.jsonl --audit 20",
)


def _expectations(job: Job, wanted: list[str]) -> dict[str, Any]:
    answers: dict[str, Any] = {}
    for text in wanted:
        name, equals, answer = text.partition("=")
        if not equals or name not in job.plan.questions:
            hint = suggest(name, job.plan.questions) if equals else ""
            raise SolviError(f"--expect {text}: give QUESTION=ANSWER for a question asked{hint}")
        try:
            option = job.plan.questions[name].question.typed_option(answer)
        except Undecided as error:
            raise SolviError(f"--expect {text}: {error}") from None
        if answers.setdefault(name, option) != option:
            raise SolviError(f"--expect gives '{name}' two answers; keep one")
    return answers


def _continued(job: Job, trace: Path, wanted: str) -> Iterator[Row]:
    from solvi_cli.features.refine.refine import continuation
    from solvi_cli.trace.lookup import find_decision
    from solvi_cli.trace.rotation import with_rotated
    from solvi_cli.trace.selection import Traces
    from solvi_cli.values.codec import decode

    _, stored = find_decision(Traces.of(with_rotated(trace)), wanted)
    if "refine" not in stored or "refine" not in job.spec.loops or job.command in ("ask", "search"):
        raise SolviError(f"--continue {wanted}: only a refinement can go on, with `solvi refine`")
    row = decode(stored["input"], job.spec.linker.modules.find_type)
    return iter([Row(decode(stored["id"]), row, str(trace), 1, earlier=continuation(stored))])


def _runner(pool: Pool | None, job: Job, models: Models, trace: Path | None) -> Runner:
    if pool is None:
        return run_here
    from solvi_cli.batch.remote.deciding import run_in_pool
    from solvi_cli.batch.remote.job_description import JobDescription

    description = JobDescription.of(job, models.cache, models.offline, trace and trace.absolute())
    return partial(run_in_pool, pool, description)


def _destination(
    output: Output, path: Path | None, worker: Worker, in_use: list[Path], raw_csv: bool
) -> AbstractContextManager[Callable[[bytes], None]]:
    if path is None:
        return nullcontext(output.write)
    from solvi_cli.cli.result_output import result_file

    return result_file(path, worker, in_use, raw_csv)


def _view(shape: str | None, output: Output, worker: Worker, raw_csv: bool) -> View | None:
    if shape == "csv":
        from solvi_cli.render.result_csv import ResultCsv

        return ResultCsv(worker, raw_csv)
    if shape == "table" or (shape is None and not output.as_json):
        from solvi_cli.render.result_table import ResultTable

        return ResultTable(output.console, worker.job.plan)
    return None


def _as_gate(
    batch: Callable[[ResultOutput], Summary], printer: Printer, worker: Worker, files: GateFiles
) -> Summary:
    from solvi_cli.render.expectations import ExpectedRows

    judged = ExpectedRows(printer, worker.expect, files.add_case)
    summary = batch(judged)
    files.write(partial(judged.gate, summary))
    return summary
