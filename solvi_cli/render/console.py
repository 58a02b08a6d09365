"""Standard output, kept for results alone, and text made safe for a terminal."""

import os
import re
import sys
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from solvi_cli.errors import Outage, PipeClosed
from solvi_cli.files import write_all
from solvi_cli.values.jsontext import dumps

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.text import Text

# Control codes, the marks that reverse text, and lone surrogates. Compiled only when needed.
_UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"

STATUS_STYLES = {"ok": "green", "forced": "yellow", "abstain": "magenta", "error": "red"}


def safe(text: object) -> str:
    """Text that cannot move the cursor, change colours or pass for other text."""
    if (text := str(text)).isprintable():
        return text
    return re.sub(_UNSAFE, lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def styled(text: object, style: str = "") -> "Text":
    """Users' text for rich, which would read markup in a plain string."""
    from rich.text import Text

    return Text(safe(text), style)


def say(message: object) -> None:
    """Tell the user something, on standard error."""
    with suppress(OSError, ValueError):  # users' code may have closed them
        sys.stdout.flush()
        sys.stderr.flush()
    with suppress(OSError):  # that nobody listens changes no outcome
        os.write(2, f"{safe(message)}\n".encode())


class Output:
    """Takes over standard output. All else, even what a subprocess prints, goes to stderr."""

    current: "Output | None" = None

    def __init__(self, as_json: bool = False) -> None:
        sys.stdout.flush()
        self._descriptor: int = Output.current._descriptor if Output.current else os.dup(1)
        os.dup2(2, 1)
        # A stream of its own, since users' code may rewrap or close it.
        sys.stdout = open(1, "w", buffering=1, errors="backslashreplace", closefd=False)  # noqa: SIM115
        self.is_terminal = os.isatty(self._descriptor)
        self.as_json = as_json or not self.is_terminal
        self.used = False
        Output.current = self

    def write(self, data: bytes) -> None:
        self.used = True
        try:
            write_all(self._descriptor, data)
        except BrokenPipeError:
            raise PipeClosed from None
        except OSError as error:
            raise Outage(f"cannot write the results: {error.strerror}") from None

    def json(self, tree: Any) -> None:
        self.write(dumps(tree) + b"\n")

    def show(self, *renderables: "RenderableType", laid_out: bool = False) -> None:
        """Text that is `laid_out` already is spared a second, slow pass."""
        with self.console.capture() as captured:
            for renderable in renderables:
                self.console.print(renderable, soft_wrap=laid_out)
        self.write(captured.get().encode())

    @cached_property
    def console(self) -> "Console":
        from rich.console import Console

        file = open(self._descriptor, "w", encoding="utf-8", closefd=False)  # noqa: SIM115
        width = os.get_terminal_size(self._descriptor).columns if self.is_terminal else 0
        return Console(file=file, width=width or None, markup=False, highlight=False, emoji=False)
