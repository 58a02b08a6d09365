"""The dialogue of `solvi review` on a terminal."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal

from solvi_cli.errors import SolviError
from solvi_cli.features.blocks import answer_text
from solvi_cli.render.console import say
from solvi_cli.render.review import show_item, show_matches
from solvi_cli.render.review_item import view_of
from solvi_cli.review.corrections import Correction, in_words, standing
from solvi_cli.review.editing import edited_value
from solvi_cli.review.inbox import Conflict, Inbox, Reviewer
from solvi_cli.review.item import ReviewItem
from solvi_cli.review.options import matching, numbered_options, offered_options, squeezed
from solvi_cli.review.proposals import proposals_for
from solvi_cli.review.queue import is_blind
from solvi_cli.review.similar import SimilarCases
from solvi_cli.values.display import as_text, shown

_VERDICTS = {"r": True, "right": True, "w": False, "wrong": False}
_HELP = """\
NUMBER or NAME  that option; several with commas, and - for none, where the question takes a set
/TEXT           find the options that have these words
r, w            the proposed answer is right; it is wrong, and no option fits
pick NUMBER     that candidate is the right value
value TEXT      this is the right value
note TEXT       keep a note with the answer that you give next
Enter, u, q     skip; undo your last answer; stop"""


class Dialogue:
    def __init__(self, inbox: Inbox, source: str, by: str | None) -> None:
        self.reviewer = Reviewer(by, os.urandom(8).hex())
        self.counts = Counter(corrected=0, skipped=0, left=0)
        self._inbox, self._source, self._similar = inbox, source, SimilarCases(inbox)
        self._answered: list[tuple[ReviewItem, Correction]] = []
        self._ahead: list[ReviewItem] = []  # those that an undo went back from

    def run(self, items: Iterator[ReviewItem]) -> bool:
        """Whether it came to their end. Each item is taken for this reviewer as it is given."""
        while item := (self._ahead.pop() if self._ahead else next(items, None)):
            try:
                self._review(item)
            except EOFError:
                self.counts["left"] = 1 + len(self._ahead)
                return False
        return True

    def reveal(self) -> None:
        """The spot checks' automatic answers. Sooner, they would sway an answer after an undo."""
        for item, said in self._answered:
            if is_blind(item):
                agrees = "also " * (said["answer"] == item.proposed)
                row = as_text(shown(item.decision["id"]))
                say(f"row {row}: the automatic answer was {agrees}{answer_text(item.proposed)}")

    def _review(self, item: ReviewItem) -> None:
        with self._inbox.open():
            if holder := self._inbox.take(item, self.reviewer):
                say(f"{holder} has taken record {item.decision['hash'][:12]} meanwhile")
                return
            history = self._inbox.history(item)
            view = view_of(item, history, self._similar.to(item))
        show_item(item, view)
        seen = standing(history)
        while (said := self._prompt(item)) == "undo":
            if self._undo(item):
                return
        if said != "skip" and self._record(item, said, seen and seen["hash"]):
            self._answered.append((item, said))
            self.counts["corrected"] += 1
        else:
            self.counts["skipped"] += 1

    def _record(self, item: ReviewItem, correction: Correction, seen: str | None) -> bool:
        try:
            with self._inbox.open():
                self._inbox.answer(item, correction, seen)
        except Conflict as conflict:
            say(f"meanwhile, {in_words(conflict.theirs)}")
            replaces = _read("replace that with your answer? [y/N] ").casefold() in ("y", "yes")
            return replaces and self._record(item, correction, conflict.theirs["hash"])
        return True

    def _undo(self, current: ReviewItem) -> bool:
        if not self._answered:
            say("you have answered nothing yet")
            return False
        item, correction = self._answered.pop()
        try:
            with self._inbox.open():
                self._inbox.undo(item, correction["hash"], self.reviewer)
        except SolviError as error:
            say(error)
            return False
        self.counts["corrected"] -= 1
        self._ahead += [current, item]
        return True

    def _prompt(self, item: ReviewItem) -> Correction | Literal["skip", "undo"]:
        """An option's own name wins over a number or a command."""
        spelled, note = {str(option).casefold() for option in item.question.options}, ""
        while True:
            typed = _read("answer> ")
            command = "answer" if typed.casefold() in spelled else typed.casefold()
            if command in ("q", "quit"):
                raise EOFError
            if command in ("", "s", "skip"):
                return "skip"
            if command in ("u", "undo"):
                return "undo"
            if command == "?":
                say(_HELP)
            elif command.startswith("/"):
                _search(typed[1:], item)
            elif command.startswith("note "):
                note = typed[5:].strip()
            else:
                try:
                    correction = self._correction(item, typed, command)
                    return correction | {"note": note} if note else correction
                except SolviError as error:
                    say(error)
                    show_matches(matching(typed.rpartition(",")[2], offered_options(item)), item)

    def _correction(self, item: ReviewItem, typed: str, command: str) -> Correction:
        origin, multi = (self._source, self.reviewer.name), item.question.multi
        if command in _VERDICTS:
            if _VERDICTS[command] and is_blind(item):
                raise SolviError("the automatic answer is hidden, so give your own")
            return item.correction(None, _VERDICTS[command], *origin)
        if command.startswith("value "):
            return item.correction_to_value(edited_value(typed[6:].strip(), item), *origin)
        if command.startswith("pick "):
            values = {str(n): each.value for n, each in enumerate(proposals_for(item), 1)}
            if (number := typed[5:].strip()) not in values:
                raise SolviError(f"there is no candidate {number}")
            return item.correction_to_value(values[number], *origin)
        if multi:
            words = [] if command == "-" else filter(None, map(str.strip, typed.split(",")))
            return item.correction([_option(word, item) for word in words], None, *origin)
        return item.correction(_option(typed, item), None, *origin)


def _option(typed: str, item: ReviewItem) -> Any:
    alike = [option for option in item.question.options if squeezed(option) == squeezed(typed)]
    return alike[0] if len(alike) == 1 else numbered_options(item).get(typed, typed)


def _search(typed: str, item: ReviewItem) -> None:
    if not (matches := matching(typed, offered_options(item))):
        say("no option has those words")
    show_matches(matches, item)


def _read(prompt: str) -> str:
    print(prompt, end="", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise EOFError
    return line.strip()
