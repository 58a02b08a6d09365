"""What a spec was loaded from, kept so that it can be linked again with newer learned files."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from solvi_cli.binding.modules import Modules
from solvi_cli.binding.sources import Sources
from solvi_cli.files import read_learned

T = TypeVar("T")


class Originals:
    """Each file is read once and its code imported once, however often it is linked."""

    def __init__(self) -> None:
        self._contents: dict[Path, Any] = {}
        self._code: dict[Path, tuple[Modules, Sources]] = {}
        # Digests of data files, as the imported code may have read and kept them.
        self.data: dict[str, str] = {}

    def read(self, path: Path, read: Callable[[Path], T]) -> T:
        if (absolute := path.resolve()) not in self._contents:
            self._contents[absolute] = read(path)
        return cast(T, self._contents[absolute])

    def with_text(self, path: Path, text: str) -> "Originals":
        """As if the file held this. The imported code is shared."""
        changed = Originals()
        changed._contents, changed._code = self._contents | {path.resolve(): text}, self._code
        return changed

    def code(self, spec: Path) -> tuple[Modules, Sources]:
        if spec not in self._code:
            modules = Modules(spec.parent)
            self._code[spec] = modules, Sources(modules)
        return self._code[spec]

    @property
    def files(self) -> list[Path]:
        """The specs, what they include, and their code."""
        return [*self._contents, *(file for _, code in self._code.values() for file in code.texts)]

    def close(self) -> None:
        while self._code:
            self._code.popitem()[1][0].close()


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
