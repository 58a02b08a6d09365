"""One question of one stored decision, and turning what a person says of it into a correction."""

from dataclasses import dataclass
from typing import Any

from solvi_cli.audit.entries import shares_of
from solvi_cli.audit.usage import replies_of
from solvi_cli.engine.parts import Question
from solvi_cli.errors import SolviError, Undecided
from solvi_cli.features.guarantee.record import proposed_answer
from solvi_cli.features.memory.case import require_trusted
from solvi_cli.review.corrections import Correction
from solvi_cli.runtime.outcome import questions_for_a_person
from solvi_cli.trace.records import Decision, Header
from solvi_cli.trace.times import now
from solvi_cli.values.codec import encode
from solvi_cli.values.display import as_text, shown
from solvi_cli.values.jsontext import Json, canonical


@dataclass(frozen=True)
class ReviewItem:
    header: Header
    decision: Decision
    question: Question

    @property
    def key(self) -> tuple[str, str]:
        return self.decision["hash"], self.question.name

    @property
    def proposed(self) -> Json:
        return proposed_answer(self.decision, self.question.name)

    @property
    def value(self) -> Json:
        """What the question returns or would have, as results show it. None if nothing."""
        decision, name = self.decision, self.question.returns
        in_row = decision["facts"].get(name or "", decision["input"].get(name))
        return shown(decision["answers"][self.question.name].get("value", in_row))

    @property
    def has_written_value(self) -> bool:
        """Whether it returns something that a model wrote, a vote chose or a search found."""
        decision = self.decision
        if not self.question.returns or "probabilities" in decision["answers"][self.question.name]:
            return False
        has_replies = next(replies_of(decision), None) is not None
        return has_replies or "search" in decision or bool(shares_of(self.header, decision))

    @property
    def asks_about_value(self) -> bool:
        """Whether a "yes" would only accept such a value, and the decision did not end in "no"."""
        name = self.question.name
        is_open = name in questions_for_a_person(self.decision)
        may_accept = is_open or self.decision["answers"][name]["answer"] == "yes"
        return self.question.yes_no and may_accept and self.has_written_value

    def correction_to_value(self, value: Any, source: str, by: str | None) -> Correction:
        """Any other value than the decision's own says that that one is wrong."""
        if self.question.returns is None:
            raise SolviError(f"'{self.question.name}' returns no value; give an answer")
        is_own = canonical(self.value) == canonical(shown(encode(value)))
        if is_own and self.question.yes_no:
            made = self.correction("yes", None, source, by)
        else:
            made = self.correction(None, is_own, source, by)
        return made | {"value": encode(value)}

    def correction(
        self, answer: Any, right: bool | None, source: str, by: str | None
    ) -> Correction:
        """From an answer as a person typed it, or a verdict on the one proposed, or both."""
        require_trusted(source)
        name = self.question.name
        return Correction(
            kind="correction",
            time=now(),
            record=self.decision["hash"],
            question=name,
            answer=self._label(answer, right),
            was=self.decision["answers"][name]["answer"],
            source=source,
            by=by,
        )

    def _label(self, typed: Any, right: bool | None) -> Json:
        question, proposed = self.question, self.proposed
        if typed is None:
            if right and proposed is None:
                raise SolviError(
                    f"'{question.name}' abstained, so there is nothing to confirm; give an answer"
                )
            return proposed if right else None
        try:
            answer = question.typed_option(typed)
        except Undecided as error:
            raise SolviError(f"{question.name}: {error}") from None
        if right is False and answer == proposed and question.returns:
            return None
        if right is not None and proposed is not None and right != (answer == proposed):
            raise SolviError(
                f"{as_text(proposed)} is marked {'right' if right else 'wrong'}, "
                f"yet the answer is {as_text(answer)}; give one of the two"
            )
        return answer
