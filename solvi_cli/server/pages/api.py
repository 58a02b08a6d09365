"""For programs: a decision with its corrections, what waits, and a correction."""

import re
from itertools import islice
from typing import Annotated, Any

import msgspec

from solvi_cli.audit.explanation import correction_shown, explanation_of
from solvi_cli.features.guarantee.record import is_spot_check
from solvi_cli.render.review import correction_result
from solvi_cli.review.corrections import disagree, standing
from solvi_cli.review.inbox import Conflict, Filter, Inbox
from solvi_cli.review.index import Waiting
from solvi_cli.review.item import ReviewItem
from solvi_cli.review.options import offered_options
from solvi_cli.review.queue import Reason, is_blind, visible_proposal, visible_why
from solvi_cli.review.table import verdict_in
from solvi_cli.server.messages import HttpError
from solvi_cli.server.pages.handling import CURSOR_PATTERN, Call, Refusal, as_cursor, cursor_text
from solvi_cli.trace.records import Decision, Header
from solvi_cli.values.display import shown
from solvi_cli.values.jsontext import Json

RECORD_PATTERN = "^[0-9a-fA-F]{12,64}$"
LONGEST_NOTE = 10_000


class ReviewsQuery(msgspec.Struct):
    question: str | None = None
    reason: Reason | None = None
    search: str | None = None
    after: Annotated[
        str, msgspec.Meta(pattern=CURSOR_PATTERN, description="The `next` of the page before.")
    ] = ""
    limit: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 100


class CorrectionRow(msgspec.Struct):
    """As for `solvi correct --from`, whose other columns are ignored here too."""

    record: str
    question: str | None = None
    answer: Any = None
    right: bool | int | str | None = None
    value: Any = None
    note: Annotated[str, msgspec.Meta(max_length=LONGEST_NOTE)] | None = None
    by: str | None = None
    replaces: str | None = None


class Api:
    def __init__(self, inbox: Inbox, source: str) -> None:
        self._inbox, self._source = inbox, source

    def decision(self, call: Call) -> Json:
        record = call.request.path_params["record"]
        if not (found := self._inbox.index.decision(_as_record(record))):
            raise _unknown()
        if "decide" not in call.request.user.rights:
            self._reveal_spot_checks(*found)
        return explanation_of(*found, self._inbox.index.corrections(found[1]["hash"]))

    def reviews(self, call: Call) -> Json:
        inbox, query = self._inbox, call.query(ReviewsQuery)
        chosen = Filter(query.question, query.reason, search=query.search)
        page = list(islice(inbox.waiting(chosen, as_cursor(query.after)), query.limit + 1))
        holders, listed = inbox.holders(), page[: query.limit]
        return {
            "waiting": sum(queue.waiting for queue in inbox.queues(chosen)),
            "reviews": [
                _review(*each) | {"open_with": holders.get(each[0].record)} for each in listed
            ],
            "next": cursor_text(listed[-1][0]) if listed and len(page) > len(listed) else None,
        }

    def correct(self, call: Call) -> Json:
        row = call.body(CorrectionRow)
        item = item_named(self._inbox, row.record, row.question or None)
        origin = self._source, call.request.user.name or row.by or call.name
        answer, right = verdict_in(row.answer, row.right)
        if (row.value is None) == (answer is None and right is None):
            raise HttpError(422, "give `answer`, or `right` (true or false), or else `value`")
        if row.value is None:
            correction = item.correction(answer, right, *origin)
        else:
            correction = item.correction_to_value(row.value, *origin)
        if row.note:
            correction["note"] = row.note
        # People may change their own minds.
        last = standing(self._inbox.history(item))
        seen = last["hash"] if last and last["by"] == correction["by"] else row.replaces
        try:
            earlier = self._inbox.answer(item, correction, seen)
        except Conflict as conflict:
            hint = "; to replace it, send its `correction` as `replaces`"
            theirs = correction_shown(conflict.theirs)
            raise Refusal(409, f"{conflict}{hint}", conflict=theirs) from None
        replaced = correction_shown(earlier) if earlier and disagree(earlier, correction) else None
        return correction_result(item, correction) | {"replaced": replaced}

    def _reveal_spot_checks(self, header: Header, decision: Decision) -> None:
        """As in the inbox, a reviewer sees a blind one's answer only after giving their own."""
        inbox = self._inbox
        drawn = (name for name in decision["answers"] if is_spot_check(decision, name))
        items = (
            ReviewItem(header, decision, inbox.questions.of(header, decision, n)) for n in drawn
        )
        blind = list(filter(is_blind, items))
        if not all(standing(inbox.history(item)) for item in blind):
            raise HttpError(
                403,
                "this decision waits for a blind spot check; until that is done, "
                "only a token with the right `decide` can read it",
            )
        for item in blind:
            inbox.reveal(item)


def item_named(inbox: Inbox, record: str, question: str | None) -> ReviewItem:
    if not (item := inbox.find(_as_record(record), question)):
        raise _unknown()
    return item


def _as_record(text: str) -> str:
    """Never a row's id or a short prefix, which a caller could guess."""
    if not re.fullmatch(RECORD_PATTERN, text):
        raise HttpError(404, "no such decision; give its `record`, or the first 12 characters")
    return text.lower()


def _unknown() -> HttpError:
    return HttpError(404, "no such decision; it may have been erased")


def _review(found: Waiting, item: ReviewItem) -> dict[str, Any]:
    decision, question = item.decision, item.question
    review = {
        "record": found.record,
        "question": question.name,
        "reason": found.queue.reason,
        "time": found.time,
        "id": shown(decision["id"]),
        "input": shown(decision["input"]),
        "why": visible_why(item),
        "proposed": visible_proposal(item),
        "options": [{"option": option, "probability": p} for option, p in offered_options(item)],
    }
    if item.value is not None:
        review["value"] = item.value
    return review
