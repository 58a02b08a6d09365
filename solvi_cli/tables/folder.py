"""A folder as an input: each file in it, at any depth, is a row."""

import os
from collections.abc import Iterator
from pathlib import Path

from solvi_cli.binding.inputs import Inputs
from solvi_cli.errors import SolviError
from solvi_cli.tables.row import Parsed

_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx", "__pycache__")


def folder_rows(folder: Path, inputs: Inputs) -> Iterator[Parsed]:
    """A spec's only document input gets the file, whatever its name."""
    documents = [item.name for item in inputs.by_name.values() if item.label == "document"]
    if "file" not in inputs.by_name and len(documents) != 1:
        raise SolviError(
            f"{folder} is a folder, whose files become the input `file`; "
            "add `file: document` under the spec's `inputs:`"
        )
    field = "file" if "file" in inputs.by_name else documents[0]
    for path, problem in files_in(folder):
        yield 0, {"id": path.relative_to(folder).as_posix(), field: str(path.absolute())}, problem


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
        is_trace = {name.removesuffix(".head"), f"{name.removesuffix('.head')}.head"} <= names
        if is_hidden or is_trace:
            continue
        if (folder / name).is_dir():
            yield from files_in(folder / name, (*above, real))
        else:
            yield folder / name, None
