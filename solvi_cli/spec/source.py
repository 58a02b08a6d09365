"""A spec's file as a document, and the file and line that each place in it comes from."""

import os
from pathlib import Path
from typing import Any

from solvi_cli.binding.originals import Originals
from solvi_cli.errors import Place, SolviError, SpecError
from solvi_cli.spec.yaml_reader import YamlReader

MAX_SPEC_BYTES = 8 << 20
MAX_NESTING = 32  # files, each named by the one before


class SpecSource:
    def __init__(
        self, path: Path, originals: Originals, named_by: "tuple[SpecSource, ...]" = ()
    ) -> None:
        """`named_by` are the files that lead to this one, outermost first."""
        self.name, self.path = str(path), path.resolve()
        self._originals, self._chain = originals, (*named_by, self)
        self._reader = YamlReader(originals.read(path, spec_text), self.name)
        self.document: Any = self._reader.document()
        self.numerals = self._reader.numerals
        # The file that defines each included entry, as ("models", "writer") or ("refine",).
        self.included: dict[Place, SpecSource] = {}
        for at, why in self._reader.split_numbers:
            raise self.located(SpecError(why, at))
        self.folder = self._named_folder()  # where its code and its relative paths start

    def origin(self, at: Place) -> "SpecSource":
        return self.included.get(at[:2]) or self.included.get(at[:1]) or self

    def folder_of(self, at: Place) -> Path:
        return self.origin(at).folder

    def where(self, at: Place) -> str:
        origin = self.origin(at)
        lines = origin._reader.lines
        while at and at not in lines:
            at = at[:-1]
        return f"{origin.name}:{lines.get(at, 1)}"

    def located(self, error: SpecError) -> SpecError:
        """With its file and line, unless it is another file's and has them already."""
        if error.is_located:
            return error
        return SpecError(f"{self.where(error.at)}: {error}", error.at, is_located=True)

    def named(self, text: str, at: Place) -> "SpecSource":
        """The file that the path `text`, written at `at`, leads to. Raises SpecError."""
        origin = self.origin(at)
        path = origin.folder / text.replace("\0", "\\0")
        path = Path(os.path.realpath(path / "spec.yaml" if os.path.isdir(path) else path))
        shown = path if os.path.isabs(self.name) else Path(os.path.relpath(path))
        if path in (source.path for source in self._chain):
            names = " -> ".join([*(source.name for source in self._chain), str(shown)])
            raise SpecError(f"a cycle: {names}; one of these must stop naming the next", at)
        if len(self._chain) == MAX_NESTING:
            raise SpecError(f"specs may be nested {MAX_NESTING} deep at most", at)
        if path not in self._originals.files and not os.path.isfile(path):
            raise SpecError(
                f"there is no file {shown}; a path starts at the folder of {origin.path.name}", at
            )
        return SpecSource(shown, self._originals, self._chain)

    def _named_folder(self) -> Path:
        named = self.document.get("folder") if isinstance(self.document, dict) else None
        if not isinstance(named, str):
            return self.path.parent
        folder = Path(os.path.realpath(self.path.parent / named.replace("\0", "\\0")))
        if not os.path.isdir(folder):
            why = f"there is no folder {named}; a path starts at the folder of {self.path.name}"
            raise self.located(SpecError(why, ("folder",)))
        return folder


def spec_text(path: Path) -> str:
    if path.suffix in (".jsonl", ".csv", ".tsv", ".xlsx", ".parquet", ".gz"):
        raise SolviError(
            f"{path} is not a spec; the spec comes before the input, and a trace after --trace"
        )
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SPEC_BYTES + 1)
        if len(data) > MAX_SPEC_BYTES:
            raise SolviError(f"{path}: a spec may be {MAX_SPEC_BYTES >> 20} MiB at most")
        return data.decode("utf-8-sig")
    except FileNotFoundError:
        raise SolviError(f"{path}: no such spec; `solvi init` writes a starter") from None
    except OSError as error:
        raise SolviError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SolviError(f"{path}:{line}: this is not UTF-8; save the spec as UTF-8") from None
