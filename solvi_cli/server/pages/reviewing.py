"""What the inbox's page asks for as a reviewer works: an item, an answer, an undo."""

from typing import Annotated, Any

import msgspec

from solvi_cli.audit.explanation import correction_shown
from solvi_cli.errors import SolviError
from solvi_cli.features.blocks import Entries, Entry, answer_text, table_of
from solvi_cli.render.outline import correction_entries
from solvi_cli.render.pictures import load_pictures
from solvi_cli.render.review_item import view_of
from solvi_cli.review.corrections import Correction, in_words, standing
from solvi_cli.review.editing import as_editable, edited_value, form_of, from_form
from solvi_cli.review.inbox import START, Conflict, Filter, Inbox, Reviewer
from solvi_cli.review.item import ReviewItem
from solvi_cli.review.options import offered_options
from solvi_cli.review.proposals import proposals_for
from solvi_cli.review.queue import is_blind, reasons_to_review, time_of
from solvi_cli.review.similar import SimilarCases
from solvi_cli.server.pages.api import LONGEST_NOTE, item_named
from solvi_cli.server.pages.handling import Call, Refusal, as_cursor, cursor_text
from solvi_cli.values.display import as_text, shown
from solvi_cli.values.jsontext import Json

_PICTURE_BYTES = 24 << 20


class PageState(msgspec.Struct):
    """What the page sends with every request."""

    session: str
    question: str | None = None
    reason: str | None = None
    check: str | None = None
    search: str | None = None
    after: str = ""
    item: tuple[str, str] | None = None  # its record and its question

    @property
    def filter(self) -> Filter:
        return Filter(self.question, self.reason, self.check, self.search)

    def reviewer(self, call: Call) -> Reviewer:
        """The name is part of the session, so that nobody can let go of another's item."""
        return Reviewer(call.name, f"{call.name}:{self.session}")


class Answered(PageState):
    """With none of `options`, `candidate` and `edited`, it says that none fits."""

    options: list[int] | None = None  # by their places in the question
    candidate: int | None = None
    fields: list[str] | None = None  # that candidate's, as they were edited
    edited: str | None = None
    note: Annotated[str, msgspec.Meta(max_length=LONGEST_NOTE)] = ""
    seen: str | None = None  # the correction that the reviewer was shown


class Reviewing:
    def __init__(self, inbox: Inbox, source: str) -> None:
        self._inbox, self._source, self._similar = inbox, source, SimilarCases(inbox)

    def next(self, call: Call) -> Json:
        state = call.body(PageState)
        return self._next(state, state.reviewer(call))

    def item(self, call: Call) -> Json:
        state = call.body(PageState)
        return self._shown(self._item(state), state.reviewer(call))

    def leave(self, call: Call) -> Json:
        self._inbox.release(call.body(PageState).reviewer(call))
        return {}

    def answer(self, call: Call) -> Json:
        """Also gives the next item, which spares the reviewer a second wait."""
        said = call.body(Answered)
        item = self._item(said)
        self._inbox.require_blind(item)
        correction = self._correction(item, said, call.name)
        if note := said.note.strip():
            correction["note"] = note
        try:
            self._inbox.answer(item, correction, said.seen)
        except Conflict as conflict:
            theirs = conflict.theirs
            blocks = [correction_entries(correction_shown(theirs), stands=True)]
            raise Refusal(
                409, f"Meanwhile, {in_words(theirs)}.", seen=theirs["hash"], blocks=blocks
            ) from None
        return {"correction": correction["hash"], "next": self._next(said, said.reviewer(call))}

    def reveal(self, call: Call) -> Json:
        item = self._item(call.body(PageState))
        self._inbox.reveal(item)
        agrees = self._inbox.history(item)[-1]["answer"] == item.proposed
        return {"automatic": answer_text(item.proposed), "agrees": agrees}

    def undo(self, call: Call) -> Json:
        said = call.body(Answered)
        item, reviewer = self._item(said), said.reviewer(call)
        self._inbox.undo(item, said.seen or "", reviewer)
        return self._shown(item, reviewer)

    def returned_rows(self, call: Call) -> Json:
        """For each candidate. Queries may be slow, so the inbox is not kept open for them."""
        from solvi_cli.review.query_rows import rows_of

        with self._inbox.open():
            item = self._item(call.body(PageState))
        return [rows_of(proposal, item) for proposal in proposals_for(item)]

    def _item(self, state: PageState) -> ReviewItem:
        return item_named(self._inbox, *(state.item or ("", None)))

    def _next(self, state: PageState, reviewer: Reviewer) -> Json:
        found = self._inbox.take_next(reviewer, state.filter, as_cursor(state.after))
        return found and self._shown(found[1], reviewer)

    def _shown(self, item: ReviewItem, reviewer: Reviewer) -> dict[str, Any]:
        inbox, question, decision = self._inbox, item.question, item.decision
        history, place = inbox.history(item), inbox.index.place_of(*item.key)
        last, proposals = standing(history), proposals_for(item)
        is_revealed = inbox.is_revealed(item)
        view = view_of(item, history, self._similar.to(item), is_revealed)
        load_pictures(view.input, item.header, _PICTURE_BYTES)
        return {
            **msgspec.structs.asdict(view),
            "key": item.key,
            "cursor": cursor_text(place or START),
            "id": as_text(shown(decision["id"])),
            "time": time_of(item.header, decision),
            "reason": reasons_to_review(decision).get(question.name),
            "holder": inbox.take(item, reviewer),
            "is_replaced": bool(place and place[2]),
            "is_hidden": is_blind(item) and not is_revealed,
            "is_revealed": is_revealed,
            "seen": last and last["hash"],
            "text": question.text or question.name,
            "multi": question.multi,
            "proposed": None if is_blind(item) else _places(item.proposed, item),
            "options": [
                {"at": question.options.index(option), "label": str(option), "share": share}
                for option, share in offered_options(item)
            ],
            "about_value": item.asks_about_value,
            "values": [_editable(proposal.value) for proposal in proposals],
            "has_rows": any(proposal.rows_key for proposal in proposals),
        }

    def _correction(self, item: ReviewItem, said: Answered, by: str | None) -> Correction:
        if said.edited is not None:
            return item.correction_to_value(edited_value(said.edited, item), self._source, by)
        if said.candidate is not None:
            (proposal,) = _at([said.candidate], proposals_for(item))
            value = (
                proposal.value if said.fields is None else from_form(proposal.value, said.fields)
            )
            return item.correction_to_value(value, self._source, by)
        if said.options is None:
            return item.correction(None, False, self._source, by)
        options = _at(said.options, item.question.options)
        is_one = len(options) == 1 and not item.question.multi
        return item.correction(options[0] if is_one else options, None, self._source, by)


def _editable(value: Any) -> Json:
    """A record or a table is shown as one, in place of its JSON."""
    form = form_of(value)
    as_record = Entries([Entry(*field) for field in form]) if type(value) is dict and form else None
    return {"text": as_editable(value), "form": form, "block": table_of(value) or as_record}


def _places(answer: Any, item: ReviewItem) -> list[int]:
    given = answer if isinstance(answer, list) else [answer]
    return [at for at, option in enumerate(item.question.options) if option in given]


def _at(places: list[int], choices: Any) -> list[Any]:
    if not all(0 <= at < len(choices) for at in places):
        raise SolviError("that is not one of the choices; load the page again")
    return [choices[at] for at in places]
