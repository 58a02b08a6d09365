"""A folder as an input: each file in it, at any depth, is a row."""

import os
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from solvi_cli.binding.inputs import Inputs
from solvi_cli.documents.content import Unreadable
from solvi_cli.documents.files import read_document
from solvi_cli.documents.isolation import PARSERS
from solvi_cli.errors import SolviError
from solvi_cli.tables.row import Parsed
from solvi_cli.trace.sidecars import Sidecar, is_sidecar
from solvi_cli.waiting.pool import Pool
from solvi_cli.waiting.threads import Task

_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx", "__pycache__")


def folder_rows(folder: Path, inputs: Inputs, encoding: str | None) -> Iterator[Parsed]:
    """`folder` may also be one document. A spec's only document input need not be `file`."""
    if "file" not in inputs.by_name and len(inputs.documents) != 1:
        raise SolviError(
            f"{folder} is a folder, whose files become the input `file`; "
            "add `file: document` under the spec's `inputs:`"
        )
    field = "file" if "file" in inputs.by_name else next(iter(inputs.documents))

    mask = inputs.by_name[field].mask

    def row(number: int, path: Path, problem: str | None) -> Parsed:
        name = path.name if path == folder else path.relative_to(folder).as_posix()
        data = {"id": name, field: str(path.absolute())}
        try:
            if field in inputs.documents and not problem:
                data[field] = read_document(path, encoding)
        except Unreadable as error:
            problem = f"it{str(error).removeprefix(path.name)}"
        if mask and mask.finds and (masked := mask.finds(name)) != name:
            data["id"] = f"{masked}#{number}"  # many names may have become one
        return int(path == folder), data, problem

    pool, ahead = Pool(PARSERS), deque[Task[Parsed]]()
    for number, found in enumerate(files_in(folder) if folder.is_dir() else [(folder, None)], 1):
        ahead.append(Task(partial(row, number, *found), pool))
        if len(ahead) > PARSERS:
            yield ahead.popleft().result()
    yield from (task.result() for task in ahead)


def files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[tuple[Path, str | None]]:
    """In the order of their paths, and any folder that cannot be listed, with the cause."""
    if (real := folder.resolve()) in above:  # a link back up
        return
    try:
        names = set(os.listdir(folder))
    except OSError as error:
        yield folder, f"cannot list the folder: {error.strerror}"
        return
    for name in sorted(names):
        is_hidden = name.startswith((".", "~$")) or name.lower() in _SYSTEM_FILES
        trace = Path(name).stem if is_sidecar(Path(name)) else name
        if is_hidden or f"{trace}{Sidecar.HEAD}" in names:
            continue
        if (folder / name).is_dir():
            yield from files_in(folder / name, (*above, real))
        else:
            yield folder / name, None
