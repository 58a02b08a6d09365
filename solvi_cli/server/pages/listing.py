"""What the inbox's page shows of all items together: the queue, and the overview."""

import threading
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from solvi_cli.audit.rows import input_line
from solvi_cli.errors import SolviError
from solvi_cli.features.blocks import Paragraph
from solvi_cli.render.overview import overview
from solvi_cli.render.review_reason import why_here
from solvi_cli.review.inbox import Filter, Inbox
from solvi_cli.review.index import Waiting
from solvi_cli.review.item import ReviewItem
from solvi_cli.server.pages.handling import Call, as_cursor, cursor_text
from solvi_cli.server.pages.reviewing import PageState
from solvi_cli.trace.selection import Traces
from solvi_cli.values.display import as_text, shortened, shown
from solvi_cli.values.jsontext import Json

if TYPE_CHECKING:
    from solvi_cli.review.monitor import Monitor
    from solvi_cli.spec.loader import Spec

_LISTED = 40


class Listing:
    def __init__(self, inbox: Inbox, spec: Callable[[], "Spec | None"]) -> None:
        self._inbox, self._spec = inbox, spec
        self._monitors: dict[tuple[Traces, int], Monitor] = {}  # only the last one used
        self._monitoring = threading.Lock()

    def queue(self, call: Call) -> Json:
        """The page asks for this now and then, which also renews its hold on the open item."""
        inbox, state = self._inbox, call.body(PageState)
        reviewer = state.reviewer(call)
        page = list(islice(inbox.waiting(state.filter, as_cursor(state.after)), _LISTED + 1))
        own = state.item and inbox.find(*state.item)
        holders, header = inbox.holders(besides=reviewer), next(inbox.index.headers(), None)
        return {
            "title": header and (header.get("name") or Path(header["spec"]).stem),
            "reviewer": call.name,
            "holder": own and inbox.take(own, reviewer),
            "damaged": inbox.index.damaged().total(),
            "queues": [
                {
                    "question": q.question,
                    "reason": q.reason,
                    "check": q.false_check,
                    "waiting": q.waiting,
                }
                for q in inbox.queues(Filter())
            ],
            "items": [
                _line(*each) | {"holder": holders.get(each[0].record)} for each in page[:_LISTED]
            ],
            "more": len(page) > _LISTED,
        }

    def overview(self, _: Call) -> Json:
        index = self._inbox.index
        oldest = next(index.waiting(self._inbox.queues(Filter())), None)
        return list(overview(index.days(), index.queues(), oldest and oldest.time))

    def promises(self, _: Call) -> Json:
        """The first time, this reads the traces whole, so the inbox is not kept open for it."""
        from solvi_cli.render.promises import promise_cards
        from solvi_cli.review.monitor import Monitor

        index = self._inbox.index
        with self._inbox.open():
            if not any(day.promised for day in index.days()):
                return []
            traces = Traces(tuple(member.path for member in index.members.values()))
        with self._monitoring:
            key = traces, id(spec := self._spec())
            self._monitors = {key: self._monitors.get(key) or Monitor(traces, spec)}
            try:
                return list(promise_cards(self._monitors[key].update()))
            except SolviError as error:
                return [Paragraph(f"The promises cannot be checked: {error}", "error")]


def _line(found: Waiting, item: ReviewItem) -> dict[str, Json]:
    return {
        "key": item.key,
        "cursor": cursor_text(found),
        "id": shortened(as_text(shown(item.decision["id"])), 60),
        "time": found.time,
        "reason": found.queue.reason,
        "input": input_line(item.decision, 200),
        "why": "" if found.queue.reason == "spot check" else why_here(item),
    }
