"""Where a reply may be found without paying for it, and where one that was paid for is kept."""

from collections.abc import Iterator
from contextlib import contextmanager

from solvi_cli.errors import Outage
from solvi_cli.models.cache import Cache
from solvi_cli.models.governor import Governor, governor_of_run
from solvi_cli.models.journal import current_journal
from solvi_cli.models.recording import Recording
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request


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
        return reply and reply.judged_by_length(request.most_output_tokens)

    def put(self, request: Request, reply: Reply) -> Reply:
        """Gives the reply that later runs will see."""
        if self.cache and reply.outage is None:
            with self._halting_if_the_disk_fails():
                reply = self.cache.put(request, reply)
        if reply.is_answer and (journal := current_journal.get()):
            with self._halting_if_the_disk_fails():
                journal.keep(request, reply)
        return reply

    @contextmanager
    def _halting_if_the_disk_fails(self) -> Iterator[None]:
        try:
            yield
        except Outage as error:
            governor_of_run(self._governor).halt(str(error))
