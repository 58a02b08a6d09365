"""The items that one `solvi review` steps through or exports, the oldest first."""

from collections.abc import Iterator

from solvi_cli.errors import SolviError, suggest
from solvi_cli.review.corrections import standing
from solvi_cli.review.inbox import START, Filter, Inbox, Reviewer
from solvi_cli.review.item import ReviewItem
from solvi_cli.review.queue import is_traffic
from solvi_cli.trace.reader import TraceReader


class Worklist:
    def __init__(self, inbox: Inbox, chosen: Filter, everything: bool) -> None:
        """With `everything`, also the answers that wait for nobody, which no index lists."""
        self._inbox, self._chosen, self._after = inbox, chosen, START
        self._all = self._uncorrected() if everything else None
        with inbox.open():
            self._refuse_damage()
            headers = inbox.index.headers() if chosen.question else ()
            asked = {name for header in headers for name in inbox.questions.names(header)}
        if chosen.question and chosen.question not in asked:
            hint = suggest(chosen.question, asked)
            raise SolviError(f"{inbox.index.traces} has no question '{chosen.question}'{hint}")

    def taken_by(self, reviewer: Reviewer) -> Iterator[ReviewItem]:
        """Leaves out what others have open."""
        while True:
            with self._inbox.open():
                item = self._take(reviewer)
                self._refuse_damage()
            if item is None:
                return
            yield item

    def rest(self) -> Iterator[ReviewItem]:
        """With the inbox open."""
        yield from self._all or (item for _, item in self._inbox.waiting(self._chosen, self._after))
        self._refuse_damage()

    def count_rest(self) -> int:
        if self._all or self._chosen.search:
            return sum(1 for _ in self.rest())
        return sum(
            1 for _ in self._inbox.index.waiting(self._inbox.queues(self._chosen), self._after)
        )

    def _refuse_damage(self) -> None:
        if damaged := self._inbox.index.damaged():
            raise SolviError(
                f"{', '.join(damaged)}: some lines are not as they were written; corrections "
                "are taken only from a trace that passes `solvi verify`"
            )

    def _take(self, reviewer: Reviewer) -> ReviewItem | None:
        if self._all:
            return next((item for item in self._all if not self._inbox.take(item, reviewer)), None)
        if found := self._inbox.take_next(reviewer, self._chosen, self._after):
            self._after = found[0][:2]
        return found and found[1]

    def _uncorrected(self) -> Iterator[ReviewItem]:
        inbox = self._inbox
        for header, decision in TraceReader(inbox.index.traces).decisions():
            if is_traffic(header) and self._chosen.finds(decision):
                for name in decision["answers"]:
                    item = ReviewItem(header, decision, inbox.questions.of(header, decision, name))
                    if self._chosen.question in (None, name) and not standing(inbox.history(item)):
                        yield item
