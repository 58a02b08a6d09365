"""What came of a request, in the form that traces and caches keep."""

from contextlib import suppress
from typing import Any, Self

import msgspec

from solvi_cli.errors import Outage, Undecided
from solvi_cli.models.reasoning import without_reasoning as without_reasoning

# The finish reasons of a whole reply, in lower case: OpenAI's and Gemini's, Anthropic's and
# Bedrock's, Together's, Hugging Face's, Cohere's. A function, and some servers, give none.
_COMPLETE = {"stop", "end_turn", "stop_sequence", "eos", "eos_token", "complete", "completed", ""}
_CUT_OFF = "the reply was cut off (max_tokens)"
_UNFINISHED = {
    "length": _CUT_OFF,
    "max_tokens": _CUT_OFF,
    "model_length": "the reply was cut off (the context is full)",
    "model_context_window_exceeded": "the reply was cut off (the context is full)",
    "content_filter": "the reply was stopped by the server's content filter",
    "repetition": "the reply was stopped because it repeated itself",
    "tool_calls": "the reply is a tool call",
    "function_call": "the reply is a tool call",
}


class Rejected(Undecided):
    """A reply came and cannot be used. Unlike an outage, it counts as a sample."""

    def __init__(self, message: str, cause: str) -> None:
        super().__init__(message)
        self.cause = cause  # one word, for counting failures by kind


class Reply(msgspec.Struct, frozen=True, omit_defaults=True):
    text: str = ""
    finish: str | None = None
    model: str | None = None  # as the server named it
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int | None = None  # of the input tokens, if the server says
    cost: float | None = None
    logprobs: list[dict[str, float]] | None = None  # for each token written, its alternatives
    vectors: list[list[float]] | None = None
    refusal: str | None = None  # the model declined to answer
    invalid: str | None = None  # the server would not take this request
    outage: str | None = None  # no reply came
    # Why an attempt brought none: timeout, http or transport. None if no more could be made.
    fault: str | None = None

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = msgspec.to_builtins(self)
        return data

    @classmethod
    def from_json(cls, data: object) -> Self:
        return msgspec.convert(data, cls)

    @classmethod
    def on_tape(cls, entry: object) -> Self | None:
        """The reply that an entry of a record is, or None if it is something else."""
        if isinstance(entry, dict) and entry.keys() <= _FIELDS:
            with suppress(msgspec.ValidationError):
                return cls.from_json(entry)
        return None

    @property
    def is_answer(self) -> bool:
        """Whether the server did the work, whatever the model then wrote."""
        return self.outage is None and self.invalid is None

    @property
    def is_halt(self) -> bool:
        """Whether it is missing because the run had stopped, not because of its own attempts."""
        return self.outage is not None and self.fault is None

    def require_answer(self) -> None:
        """Raises Outage if nothing came, and Rejected if the server or the model declined."""
        if self.outage is not None:
            raise Outage(self.outage)
        if self.invalid is not None:
            raise Rejected(f"the server refused the request: {self.invalid}", "http")
        if self.refusal is not None:
            raise Rejected(f"the model refused: {self.refusal}", "refusal")

    @property
    def reached_token_cap(self) -> bool:
        return _UNFINISHED.get((self.finish or "").lower()) == _CUT_OFF

    def judged_by_length(self, cap: float) -> Self:
        """With no finish reason, only its count of tokens shows that it was cut off."""
        if self.finish is None and 0 < cap <= self.output_tokens:
            return msgspec.structs.replace(self, finish="length")
        return self

    def require_complete(self) -> None:
        """Raises Rejected unless the finish reason is one that is known to end a whole reply."""
        if (finish := (self.finish or "").lower()) not in _COMPLETE:
            unknown = f"the reply may not be whole: its finish reason is {self.finish!r:.60}"
            raise Rejected(_UNFINISHED.get(finish, unknown), "unfinished")

    def whole_text(self) -> str:
        """The text without its reasoning. A cut-off or empty reply is Rejected too."""
        self.require_answer()
        self.require_complete()
        if text := without_reasoning(self.text):
            return text
        only_reasoning = ": it holds only reasoning" if self.text.strip() else ""
        raise Rejected(f"the reply is empty{only_reasoning}", "empty")


_FIELDS = frozenset(Reply.__struct_fields__)
