"""What a spec was loaded from, kept so that it can be linked again with newer learned files."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from solvi_cli.binding.modules import Modules
from solvi_cli.binding.sources import Sources
from solvi_cli.files import read_learned
from solvi_cli.values.jsontext import digest

T = TypeVar("T")


class Originals:
    """Each file is read once and its code imported once, however often it is linked."""

    def __init__(self) -> None:
        self._contents: dict[Path, Any] = {}
        self._code: dict[Path, tuple[Modules, Sources]] = {}
        # Digests of data files, as the imported code may have read and kept them.
        self.data: dict[str, str] = {}
        self._by_tag: dict[str, Modules] = {}

    def read(self, path: Path, read: Callable[[Path], T]) -> T:
        if (absolute := path.resolve()) not in self._contents:
            self._contents[absolute] = read(path)
        return cast(T, self._contents[absolute])

    def with_text(self, path: Path, text: str) -> "Originals":
        """As if the file held this. The imported code is shared."""
        changed = Originals()
        changed._contents, changed._code = self._contents | {path.resolve(): text}, self._code
        changed._by_tag, changed.data = self._by_tag, self.data
        return changed

    def code(self, folder: Path) -> tuple[Modules, Sources]:
        """The first folder asked for is the spec's own."""
        if folder not in self._code:
            tag = digest(self._name(folder))[:8] if self._code else ""
            modules = self._by_tag[tag] = Modules(folder, tag, self._by_tag)
            self._code[folder] = modules, Sources(modules)
        return self._code[folder]

    @property
    def files(self) -> list[Path]:
        """The specs, what they include, and their code."""
        return [*self._contents, *self.code_texts]

    @property
    def folders(self) -> set[str]:
        """Where the paths that the specs write start."""
        return set(map(str, [*(path.parent for path in self._contents), *self._code]))

    @property
    def code_texts(self) -> dict[Path, bytes]:
        return {file: text for _, code in self._code.values() for file, text in code.texts.items()}

    @property
    def code_digests(self) -> dict[str, str]:
        """By each file's path from the spec's folder."""
        return {
            self._name(folder / name): found
            for folder, (_, code) in self._code.items()
            for name, found in code.digests.items()
        }

    def close(self) -> None:
        while self._code:
            self._code.popitem()[1][0].close()

    def _name(self, path: Path) -> str:
        return os.path.relpath(path, self._by_tag[""].folder)


class LearnedFiles:
    """The memories and calibrations of one linking of a spec."""

    def __init__(self) -> None:
        self.stamps: dict[str, object] = {}

    def read(self, path: Path) -> bytes:
        self.watch(path)  # first, so that no change is missed
        return read_learned(path)

    def watch(self, path: Path) -> None:
        self.stamps.setdefault(str(path), stamp_of(path))

    def have_changed(self) -> bool:
        return any(stamp_of(path) != stamp for path, stamp in self.stamps.items())


def stamp_of(path: str | Path) -> tuple[int, int, int] | None:
    """Differs once the file has changed. The last number is when that was, in nanoseconds."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
