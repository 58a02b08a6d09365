"""A spec in service: it decides requests, and is replaced when its files change."""

import asyncio
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from solvi_cli.allowlist import current_allowlist
from solvi_cli.binding.originals import stamp_of
from solvi_cli.engine.tape import Recording
from solvi_cli.errors import BadRow, Closed, Outage, SolviError
from solvi_cli.models.governor import Governor
from solvi_cli.runtime.call import Limits
from solvi_cli.server.confinement import Allowed, Confinement
from solvi_cli.server.loaded import Loaded
from solvi_cli.server.logs import log
from solvi_cli.server.options import SpecOptions
from solvi_cli.spec.loader import Spec
from solvi_cli.trace.records import Decision
from solvi_cli.waiting.scope import Cancelled
from solvi_cli.waiting.threads import Task

_POLL_SECONDS = 0.25
# A caller cannot pass the options by which a command settles such a value.
_OPTION_ADVICE = re.compile(r"[Pp]ass --(dates|decimal) .*")
_CALLERS_ADVICE = "write a date as 2027-03-04, and a number as 1250.5"
_SPEC_SUFFIXES = (".py", ".yaml", ".yml")
_CLOCK_TICK_NANOSECONDS = 20_000_000  # a file's times lag the clock by less than this

Stamps = dict[Path, object]


class LiveSpec:
    def __init__(
        self, options: SpecOptions, governor: Governor, vet: Callable[[Spec], None] | None = None
    ) -> None:
        """Raises SolviError for a bad spec. `vet` may refuse further ones in the same way."""
        self.options, self._governor, self._vet = options, governor, vet
        self.allowed = Allowed(options.allow, options.private)
        self._limits = Limits(timeout=options.timeout)
        self._retiring: dict[Loaded, asyncio.Task[None]] = {}
        self._stamps: Stamps = {}
        self._has_broken_spec = False
        self.loaded = self._load()

    @property
    def spec(self) -> Spec:
        return self.loaded.spec

    @property
    def is_stale(self) -> bool:
        """Whether a changed file could not be taken up."""
        return self._has_broken_spec or self.loaded.broken_files is not None

    async def decide(self, command: str, body: bytes, earlier: Recording | None = None) -> Decision:
        """`body` is the row as JSON. Raises BadRow and Outage."""
        loaded = self.loaded
        confinement = Confinement(self.allowed, loaded.own_databases)
        before = current_allowlist.set(confinement)
        try:
            return await loaded.adecide(command, loaded.read_row(body), self._limits, earlier)
        except Cancelled:
            if confinement.refusal:
                raise BadRow(confinement.refusal) from None
            raise Outage("a part interrupted the decision") from None
        except Closed:
            if loaded is self.loaded:
                raise Outage("the server is stopping") from None
        except BadRow as error:
            raise BadRow(_OPTION_ADVICE.sub(_CALLERS_ADVICE, str(error))) from None
        except SolviError as error:  # such as a trace that is no file: not the caller's to mend
            raise Outage(str(error)) from None
        finally:
            current_allowlist.reset(before)
        return await self.decide(command, body, earlier)  # it was replaced before the row began

    def reload_soon(self) -> None:
        """Even if none of the watched files has changed."""
        self._stamps = {**self._stamps, self.options.spec: "unknown"}

    async def watch(self) -> None:
        """Reloads once the files have stopped changing, so that no half of a save is taken up."""
        last = self._stamps
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            now = await Task(partial(_stamps_of, self._stamps))
            if now != self._stamps and now == last:
                await self._reload()
            last = now
            with suppress(SolviError):  # the next request meets it too
                await Task(partial(self.loaded.prepare, "run"))  # takes up the learned files

    def stop_rows(self) -> None:
        """Those under way end now, as outages."""
        for loaded in (self.loaded, *self._retiring):
            loaded.stop_calls("the server was stopped")

    async def close(self) -> None:
        self.stop_rows()
        await asyncio.gather(self.loaded.aclose(), *self._retiring.values())

    async def _reload(self) -> None:
        old = self.loaded
        try:
            self.loaded = await Task(partial(self._load, old))
        except Exception as error:
            self._has_broken_spec = True
            if isinstance(error, SolviError | OSError):
                log("reload_failed", "error", error=str(error))
            else:
                log.crash(error)
            return
        self._has_broken_spec = False
        log("reloaded", what=self.options.spec.name, fingerprint=self.spec.fingerprints.whole)
        self._retiring[old] = task = asyncio.create_task(old.aclose(self.options.timeout + 1))
        task.add_done_callback(lambda _: self._retiring.pop(old))

    def _load(self, old: Loaded | None = None) -> Loaded:
        started, spec = time.time_ns() - _CLOCK_TICK_NANOSECONDS, self.options.spec
        files = [spec, *(old.files if old else ())]
        try:
            if old:
                old.require_only_own_code_changed()
            loaded = Loaded(self.options, self._governor, self._vet)
        except BaseException:
            # What mends it may be a file that the old spec never read.
            beside = (path for path in spec.parent.glob("*") if path.suffix in _SPEC_SUFFIXES)
            self._stamps = _stamps_of([*files, spec.parent, *beside], unless_since=started)
            raise
        self._stamps = _stamps_of([spec, *loaded.files], unless_since=started)
        return loaded


def _stamps_of(files: Iterable[Path], unless_since: int | None = None) -> Stamps:
    """A file that changed since that time may have been read before, so its stamp is unknown."""
    stamps: Stamps = {}
    for file in files:
        stamp = stamp_of(file)
        is_recent = stamp and unless_since and unless_since <= stamp[-1] <= time.time_ns()
        stamps[file] = "unknown" if is_recent else stamp
    return stamps
