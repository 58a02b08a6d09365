"""Keeping a request's paths, documents and databases within what the operator allowed."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from solvi_cli.engine.tape import Scratch
from solvi_cli.engine.walk import Walk
from solvi_cli.errors import SolviError
from solvi_cli.spec.loader import Spec
from solvi_cli.values.variables import revealed
from solvi_cli.waiting.scope import Cancelled, current_scope

_URL = re.compile(r"(?i)[a-z][\w+:]*://").match


class Allowed:
    """The operator's folders, files and URLs."""

    def __init__(self, given: Sequence[str], private: Sequence[Path]) -> None:
        """The `private` files, and all whose names start as theirs do, are never allowed."""
        self._urls = {text for text in given if _URL(text)}
        self._paths = [os.path.abspath(text) for text in given if not _URL(text)]
        for path in self._paths:
            if not os.path.exists(path):
                raise SolviError(f"--allow {path}: there is no such file or folder")
        self._private = tuple(map(os.path.realpath, private))

    def __bool__(self) -> bool:
        return bool(self._urls or self._paths)

    def __contains__(self, source: str | Path) -> bool:
        if isinstance(source, str):
            return source in self._urls
        if not self._paths or "\0" in str(source) or str(source).startswith("~"):
            return False
        real = Path(os.path.realpath(source))
        # Resolved each time, since an allowed folder may be a link that a deployment moves.
        roots = (root for root in map(os.path.realpath, self._paths) if real.is_relative_to(root))
        return not str(real).startswith(self._private) and any(
            not any(name.startswith(".") for name in real.relative_to(root).parts) for root in roots
        )


class Confinement:
    """The allowlist of one request."""

    __slots__ = ("_allowed", "_own", "refusal")

    def __init__(self, allowed: Allowed, own: frozenset[str]) -> None:
        """`own` is from `own_databases`."""
        self._allowed, self._own = allowed, own
        self.refusal: str | None = None

    def __call__(self, source: str | Path, input_name: str | None) -> None:
        try:
            if (input_name is None and _identity(source) in self._own) or source in self._allowed:
                return
        except ValueError:  # it cannot be a file's name
            pass
        # The same words whether or not it exists. They leave it out, as it may hold a password.
        what = f"{input_name}: it names" if input_name else "the row leads to"
        self.refusal = (
            f"{what} a file or database that requests may not open; "
            "the server's operator can permit it with --allow"
        )
        # No part may catch this and go on: a record of the row would have replay open the source.
        if scope := current_scope.get():
            scope.cancel()
        raise Cancelled


def own_databases(spec: Spec) -> frozenset[str]:
    """Those that the spec opens with no word from a row: its constants, and facts made of them."""
    specs = spec.with_inner().values()
    return frozenset(_identity(source) for each in specs for source in _own_sources(each))


def _own_sources(spec: Spec) -> Iterator[str | Path]:
    catalog = spec.catalog
    walk = Walk(catalog, spec.inputs.facts({}), Scratch())
    values = [*revealed(spec.fingerprints.constants), *walk.facts.values()]
    for read in spec.linker.reads:
        if "database" in (read.fact, read.parameter and read.parameter[1]):
            if not any(part.slow or part.uses_model for part in catalog.parts_for([read.fact])):
                walk.need(read.fact)
            values.append(walk.facts.get(read.fact))
    folders = {Path(), *map(spec.linker.folder_of, [(), *spec.source.included])}
    for value in values:
        if isinstance(value, str) and _URL(value.strip()):
            yield value.strip()
        elif isinstance(value, str | Path):
            yield from (Path(folder, value) for folder in folders)


def _identity(source: str | Path) -> str:
    return source if isinstance(source, str) else os.path.abspath(source)
