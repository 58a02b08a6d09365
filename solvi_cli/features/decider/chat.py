"""A decider that asks a chat model, and reads log-probabilities or counts sampled votes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from solvi_cli.binding.linker import Linker
from solvi_cli.engine.parts import YES_NO, Facts, Question, rule_name
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Outage, Place, Undecided
from solvi_cli.features.decider.identity import decider_name, model_identity
from solvi_cli.features.decider.labels import Labels
from solvi_cli.features.decider.opinion import DECIMALS, MOST_LEFTOVER, Opinion, rounded
from solvi_cli.features.decider.settings import DeciderSettings
from solvi_cli.features.estimate import INSTRUCTIONS, Demand, RowSizes, most_tokens
from solvi_cli.features.memory.case import text_of
from solvi_cli.models.asking import ask_model, tape_key
from solvi_cli.models.reasoning import without_reasoning
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Message, Request
from solvi_cli.values.codec import encode
from solvi_cli.values.jsontext import Json

_ALTERNATIVES = 20  # the most that OpenAI gives
_MOST_UNANSWERED = 0.25
_CHOOSE = "Reply with exactly one of these labels, and nothing else:"


@dataclass(frozen=True, slots=True)
class _Shares:
    shares: list[float]
    leftover: float
    source: str


class ChatSource:
    """A `multi` question is asked as one yes/no question for each option."""

    optional: frozenset[str] = frozenset()
    slow = True

    def __init__(
        self, question: Question, settings: DeciderSettings, about: str, linker: Linker, at: Place
    ) -> None:
        self._question, self._settings, self._about = question, settings, about
        self._model = linker.model(settings.model or "", (*at, "model"))
        self._labels = Labels(YES_NO if question.multi else list(map(str, question.options)))
        self.reads = (about,)
        self._name = decider_name(at)
        self.identity: Json = [
            model_identity(linker, self._model.name),
            encode([settings.instructions, question.text, settings.probabilities]),
            [settings.samples, settings.temperature],
        ]

    def opine(self, facts: Facts, tape: Tape) -> Opinion:
        chats = self._chats(facts)
        sent = [[self._first(chat)] for chat in chats]
        firsts = self._send([requests[0] for requests in sent], tape)
        try:
            readings = [self._read(*asked, tape) for asked in zip(chats, sent, firsts, strict=True)]
        finally:
            for number, (chat, requests) in enumerate(zip(chats, sent, strict=True)):
                samples = [{"request": tape_key(r, tape), "model": r.model} for r in requests]
                tape.notes[f"{self._name}?{number or ''}"] = {"prompt": chat, "samples": samples}
        shares = [r.shares[0] for r in readings] if self._question.multi else readings[0].shares
        return Opinion.of(
            self._question,
            rounded(shares),
            probabilities_from="+".join(sorted({reading.source for reading in readings})),
            leftover=round(max(reading.leftover for reading in readings), DECIMALS),
        )

    def estimate(self, row: RowSizes) -> Iterator[Demand]:
        question, settings, size = self._question, self._settings, row.of(self.reads)
        asks = len(question.options) if question.multi else 1
        tries = {"logprobs": 1, "votes": settings.samples, "auto": 1 + settings.samples}
        wording = most_tokens([question.text, [*question.options], settings.instructions])
        yield Demand(
            rule_name(question.name),
            self._model.name,
            requests=asks * tries[settings.probabilities],
            input_tokens=INSTRUCTIONS + wording + size.tokens,
            output_tokens=self._model.settings.cap,
            at_once=asks * settings.samples,
            guessed=size.guessed,
        )

    def _chats(self, facts: Facts) -> list[list[Message]]:
        question, instructions = self._question, self._settings.instructions
        asked = question.text or f"What is the right value of '{question.name}' for this input?"
        each = (f'{asked}\nConsider one option only. Does "{o}" apply?' for o in question.options)
        quoted = f'Input:\n"""\n{text_of(encode(facts[self._about]))}\n"""'
        choices = "\n".join([_CHOOSE, *self._labels.labels])
        system = [{"role": "system", "content": instructions}] if instructions else []
        # The question comes after the input: before it, small models give the first label.
        return [
            [*system, {"role": "user", "content": f"{quoted}\n\n{task}\n\n{choices}"}]
            for task in (each if question.multi else [asked])
        ]

    def _first(self, chat: list[Message]) -> Request:
        if self._settings.probabilities == "votes":
            return self._sample(chat, 0)
        return self._model.chat_request(
            chat,
            has_fallback=self._settings.probabilities == "auto",
            temperature=0,
            logprobs=True,
            top_logprobs=_ALTERNATIVES,
        )

    def _sample(self, chat: list[Message], index: int) -> Request:
        temperature = self._settings.temperature if index else 0
        return self._model.chat_request(
            chat, index, is_vote=True, temperature=temperature, seed=index or None
        )

    def _send(self, requests: Sequence[Request], tape: Tape) -> list[Reply]:
        return ask_model(tape, rule_name(self._question.name), self._model, requests)

    def _read(self, chat: list[Message], sent: list[Request], first: Reply, tape: Tape) -> _Shares:
        """Any further requests are added to `sent`."""
        if first.outage is not None:
            raise Outage(first.outage)
        if self._settings.probabilities == "logprobs":
            return self._from_logprobs(first)
        if self._settings.probabilities == "auto":
            with suppress(Undecided):
                return self._from_logprobs(first)
        # The first reply is the greedy vote, unless the server would not take `logprobs` at all.
        votes = [first] if first.invalid is None else []
        sent += [self._sample(chat, index) for index in range(len(votes), self._settings.samples)]
        return self._from_votes(votes + self._send(sent[1:], tape))

    def _from_logprobs(self, reply: Reply) -> _Shares:
        reply.require_answer()
        if not reply.logprobs:
            raise Undecided("the server gave no log-probabilities; set `probabilities: votes`")
        if not (cut_off := reply.reached_token_cap):  # a cap of one token is enough for a label
            reply.require_complete()
        shares, borne_out = self._labels.probabilities(reply.text, reply.logprobs, cut_off)
        total = sum(shares)
        if 1 - total > MOST_LEFTOVER or without_reasoning(reply.text) != reply.text.strip():
            raise Undecided(
                f"the reply {reply.text[:80]!r} does not begin with a label, "
                f"and the labels hold {total:.0%} of the probability"
            )
        if not borne_out:
            raise Undecided(
                f"the log-probabilities do not show one label for the reply {reply.text[:80]!r}; "
                "for a model that reasons first, set `probabilities: votes`"
            )
        return _Shares([share / total for share in shares], max(1 - total, 0), "logprobs")

    def _from_votes(self, replies: list[Reply]) -> _Shares:
        lost = [reply for reply in replies if reply.outage is not None]
        halted = any(reply.fault is None for reply in lost)
        if halted or len(lost) > _MOST_UNANSWERED * len(replies):
            raise Outage(f"{len(lost)} of {len(replies)} samples got no reply: {lost[0].outage}")
        counts, faults = [0] * len(self._labels.labels), []
        for reply in replies:
            try:
                counts[self._vote(reply)] += 1
            except (Undecided, Outage) as fault:
                faults.append(fault)
        leftover = len(faults) / len(replies)
        if leftover > MOST_LEFTOVER:
            raise Undecided(f"{len(faults)} of {len(replies)} samples are unusable: {faults[0]}")
        # Unusable samples stay in the count, or one survivor would look unanimous.
        shares = [count / len(replies) for count in counts]
        if self._question.multi:
            shares = [share + leftover / 2 for share in shares]
        return _Shares(shares, leftover, "votes")

    def _vote(self, reply: Reply) -> int:
        text = reply.whole_text()
        if (position := self._labels.named_by(text)) is None:
            raise Undecided(f"the reply {text[:80]!r} is not one of the labels")
        return position
