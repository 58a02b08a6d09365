"""Where a batch's results go when `-o` names a file."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from solvi_cli.batch.worker import Worker
from solvi_cli.errors import SolviError
from solvi_cli.render.console import say
from solvi_cli.render.result_file import ResultRows
from solvi_cli.spec.loader import Spec
from solvi_cli.tables.source import STDIN
from solvi_cli.tables.writer import OutputFile, TableFile
from solvi_cli.values.jsontext import loads


@contextmanager
def result_file(
    path: Path, worker: Worker, in_use: list[Path], raw: bool
) -> Iterator[Callable[[bytes], None]]:
    """Gives a function that takes results as JSON Lines. A broken run writes what it has."""
    in_use = [Path("/dev/stdin") if other == STDIN else other for other in in_use]
    if path.exists() and _belongs_to(worker.job.spec, path):
        raise SolviError(f"{path} is one of the spec's own files; name another file")
    if worker.shape.is_encoded:
        yield from _table(TableFile(path, (), in_use, raw), worker)
    else:
        yield from _json_lines(OutputFile(path, in_use))


def _table(table: TableFile, worker: Worker) -> Iterator[Callable[[bytes], None]]:
    rows = ResultRows(worker, table)

    def add(lines: bytes) -> None:
        for line in lines.splitlines():
            rows.add(loads(line))

    with table:
        try:
            yield add
        finally:
            rows.finish()
    for warning in table.warnings:
        say(f"solvi: {warning}")


def _json_lines(output: OutputFile) -> Iterator[Callable[[bytes], None]]:
    with closing(output.file) as file:
        try:
            yield lambda lines: file.writelines([lines])
        finally:
            if file.tell():
                output.publish()


def _belongs_to(spec: Spec, path: Path) -> bool:
    """Whether it is a memory, a recording, or a file that the spec or its code names."""
    name = re.compile(rf"""(^|["'/]){re.escape(path.name)}($|["'])""").search
    code = (text.decode(errors="replace") for text in spec.linker.originals.code_texts.values())
    specs = spec.with_inner().values()
    recordings = (model.recording for each in specs for model in each.settings.models.values())
    texts = (*recordings, *spec.fingerprints.constants, *spec.fingerprints.expressions, *code)
    learned = (getattr(feature, "path", None) for each in specs for feature in each.features)
    return path.resolve() in learned or any(name(str(text)) for text in texts)
