"""Where a reply may be found without paying for it, and where one that was paid for is kept."""

from solvi_cli.errors import Outage
from solvi_cli.models.cache import Cache
from solvi_cli.models.governor import Governor, governor_of_run
from solvi_cli.models.journal import RowJournal, current_journal
from solvi_cli.models.recording import Recording
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request

_HOLD_SECONDS = 0.05


class Store:
    """The journal of the row under way, if `--resume` could need one, and then the cache."""

    def __init__(
        self, cache: Cache | Recording | None, is_function: bool, governor: Governor
    ) -> None:
        self.cache = cache
        self._is_function = is_function
        self._governor = governor

    def get(self, request: Request) -> Reply | None:
        journal = current_journal.get()
        reply = journal.take(request, self._is_function) if journal else None
        reply = reply or (self.cache.get(request) if self.cache else None)
        if reply and reply.outage is None:
            self._governor.count_cached(1)
        return reply

    def put(self, request: Request, reply: Reply) -> Reply:
        """On the request loop. Gives the reply that later runs will see; a failing disk halts."""
        if self.cache and reply.outage is None:
            try:
                reply = self.cache.put(request, reply)
            except Outage as error:
                governor_of_run(self._governor).halt(str(error))
        if reply.is_answer and (journal := current_journal.get()):
            journal.keep(request, reply)
            if journal.may_hold_back:
                import asyncio

                # A row of one request is recorded by then, which spares it a file.
                journal.may_hold_back = False
                asyncio.get_running_loop().call_later(_HOLD_SECONDS, self._write, journal)
            else:
                self._write(journal)
        return reply

    def _write(self, journal: RowJournal) -> None:
        try:
            journal.write()
        except Outage as error:
            governor_of_run(self._governor).halt(str(error))
