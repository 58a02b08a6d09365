"""One row's samples from a generator, each asked for when it is wanted."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from solvi_cli.engine.parts import Facts
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Outage, Undecided
from solvi_cli.features.generate.quotes import Misquoted
from solvi_cli.features.generate.reask import REASK, Reask, overflowed
from solvi_cli.models.asking import ask_models, tape_key
from solvi_cli.models.model import Model
from solvi_cli.models.reply import Rejected, Reply, without_reasoning
from solvi_cli.models.request import Request
from solvi_cli.values.codec import encode
from solvi_cli.values.jsontext import Json

if TYPE_CHECKING:
    from solvi_cli.features.generate.generator import Generator


@dataclass(frozen=True, slots=True)
class Draw:
    index: int
    text: str  # without its reasoning
    value: Any = None
    why: str | None = None  # why it has no value
    # Rejected: http, refusal, unfinished, empty, parse, json, schema or quotes.
    # Unanswered: timeout, http or transport.
    cause: str | None = None
    unanswered: bool = False
    misquoted: Misquoted | None = None  # if only its quotes were at fault


class Drawing:
    """Draws on demand. It notes the prompt, and what became of each sample, on the tape."""

    def __init__(self, generator: "Generator", facts: Facts, tape: Tape) -> None:
        self.drawn: list[Draw] = []
        self._generator, self._facts, self._tape = generator, facts, tape
        reask: Reask = facts.get(REASK) or Reask()
        self._reask = reask if reask.proposer == generator.name else Reask(reask.index)
        self._stand_in = reask.models.get(generator.name)
        self._source = generator.reader.source_text(facts)
        self.messages = self._timed("prompt", lambda: generator.prompt.messages(facts))
        self._attached = generator.attached(facts, tape)
        if self._attached:
            self.messages = self._attached.added_to(self.messages)
        self._samples: list[Json] = []
        # A re-ask notes only its new turns; the earlier rounds have noted the rest.
        prompt = encode(self._reask.turns(0)[-2:] or self.messages)
        self._note = {"prompt": prompt, "samples": self._samples}
        if self._attached and self._attached.notes and not self._reask.earlier:
            self._note["images"] = self._attached.notes
        if generator.settings.quotes:
            self._note["quoted"] = generator.settings.quotes.text

    def more(self, count: int) -> list[Draw]:
        """The next `count` samples, or as many as are left, drawn concurrently.

        Raises Outage if the budget, the credentials or `--offline` kept one from being asked.
        """
        models = [self._stand_in] if self._stand_in else self._generator.models
        start = len(self.drawn)
        plan = [
            (index, models[index % len(models)], index // len(models))
            for index in range(start, min(start + count, self._generator.settings.samples))
        ]
        draws = self._draw(plan)
        self.drawn += draws
        self._reask.replies.update((draw.index, draw.text) for draw in draws)
        return draws

    def from_model(self, model: Model, count: int) -> list[Draw]:
        """Samples of the same prompt from another model. They are not among `drawn`."""
        return self._draw([(index, model, index) for index in range(count)])

    def require_answers(self, ratio: float | None = None) -> None:
        """An outage is not a vote: raises Outage if too many of the draws got no reply."""
        limit = self._generator.settings.max_transport_failure_ratio if ratio is None else ratio
        lost, total = [draw for draw in self.drawn if draw.unanswered], len(self.drawn)
        if lost and (len(lost) == total or len(lost) / total > limit):
            count = f"{len(lost)} of {total} samples got no reply: " if total > 1 else ""
            raise Outage(f"{count}{lost[0].why}")

    def value(self) -> Any:
        """The generator's fact: a list with None for each failed draw, or the one value."""
        if self._generator.settings.is_list:
            return [draw.value for draw in self.drawn]
        (draw,) = self.drawn
        if draw.why is not None:
            raise Undecided(draw.why)
        return draw.value

    def _draw(self, plan: list[tuple[int, Model, int]]) -> list[Draw]:
        generator, reask = self._generator, self._reask
        request = partial(generator.request, round=reask.index, attached=self._attached)
        asks = [
            (model, request(model, self.messages + reask.turns(index), n))
            for index, model, n in plan
        ]
        replies = ask_models(self._tape, generator.name, asks)
        if any(map(overflowed, (r for _, r in asks), replies)) and reask.shorten():
            return self._draw(plan)
        self._tape.notes[generator.name] = self._note
        for reply in replies:
            if reply.outage is not None and reply.fault is None:
                raise Outage(reply.outage)
        return [
            self._read(index, request, reply)
            for (index, _, _), (_, request), reply in zip(plan, asks, replies, strict=True)
        ]

    def _read(self, index: int, request: Request, reply: Reply) -> Draw:
        reader, key = self._generator.reader, tape_key(request, self._tape)
        note: dict[str, Json] = {"request": key}
        note |= {f: request.body[f] for f in ("model", "temperature", "seed") if f in request.body}
        self._samples.append(note)
        text = without_reasoning(reply.text)
        if reply.outage is not None:
            note["outage"] = reply.outage
            return Draw(index, text, why=reply.outage, cause=reply.fault, unanswered=True)
        try:
            parsed = self._timed(key, lambda: reader.parsed(reply.whole_text(), self._facts))
            value, evidence = reader.checked(parsed, self._source)
        except TimeoutError as error:
            rejection = Rejected(f"the parser {error}", "parse")
        except Rejected as error:
            rejection = error
        else:
            if evidence:
                note["quotes"] = evidence
            return Draw(index, text, value)
        note["rejected"] = why = str(rejection)
        misquoted = rejection if isinstance(rejection, Misquoted) else None
        return Draw(index, text, why=why, cause=rejection.cause, misquoted=misquoted)

    def _timed(self, key: str, work: Callable[[], Any]) -> Any:
        return self._tape.unless_timed_out(
            self._generator.name, lambda: f"{self._reask.index}:{key}", work
        )
