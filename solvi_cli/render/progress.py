"""A progress line on stderr, for work that turns out to take a while."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

from solvi_cli.render.console import safe

_QUIET_SECONDS = 0.7
_TICK_SECONDS = 0.15


class Progress:
    """Use as a context. Set `done` and `detail` from anywhere; it draws only on a terminal."""

    def __init__(self, unit: str, count_total: Callable[[], int | None] = lambda: None) -> None:
        """`count_total` is called, on another thread, only if the work lasts."""
        self.done = 0
        self.detail = ""
        self._unit, self._count_total = unit, count_total
        self._started = time.monotonic()
        self._stopped = threading.Event()
        self._screen = threading.RLock()
        self._drawn = False

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            threading.Thread(target=self._keep_drawing, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self.hidden():
            self._stopped.set()

    def advance(self) -> None:
        self.done += 1

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Clear the line while something else is printed."""
        with self._screen:
            if self._drawn:
                self._draw("")
                self._drawn = False
            yield

    def _keep_drawing(self) -> None:
        if self._stopped.wait(_QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        console, total = Console(stderr=True), self._count_total()
        while not self._stopped.wait(_TICK_SECONDS):
            line = Table.grid(padding=(0, 1))
            bar = ProgressBar(total and max(total, self.done), self.done, width=24)
            line.add_row(bar, Text(self._words(total), no_wrap=True, overflow="ellipsis"))
            with console.capture() as captured:
                console.print(line, width=console.width - 1)
            with self._screen:
                if not self._stopped.is_set():
                    self._draw(captured.get().partition("\n")[0])
                    self._drawn = True

    def _words(self, total: int | None) -> str:
        elapsed = time.monotonic() - self._started
        words = f"{self.done:,}{f' of {total:,}' if total else ''} {self._unit}, {elapsed:.0f} s"
        if total and 0 < self.done < total:
            words += f", about {elapsed * (total / self.done - 1):.0f} s left"
        return safe(f"{words}  {self.detail}")

    def _draw(self, text: str) -> None:
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
