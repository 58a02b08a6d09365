"""What came of a request, in the form that traces and caches keep."""

import re
from typing import Any, Self

import msgspec

from solvi_cli.errors import Outage, Undecided

_UNFINISHED = {
    "length": "the reply was cut off (max_tokens)",
    "max_tokens": "the reply was cut off (max_tokens)",
    "model_length": "the reply was cut off (the context is full)",
    "content_filter": "the reply was stopped by the server's content filter",
    "repetition": "the reply was stopped because it repeated itself",
    "tool_calls": "the reply is a tool call",
    "function_call": "the reply is a tool call",
}
_OPEN, _CLOSE = "<think(?:ing)?>", "</think(?:ing)?>"
_LEADING_THOUGHTS = re.compile(rf"(?is)\A(?:\s*{_OPEN}.*?(?:{_CLOSE}|\Z))++")
_LATER_THOUGHT = re.compile(rf"(?is)(?<!\S){_OPEN}(?:(?!{_OPEN}|{_CLOSE}).)*+{_CLOSE}")
# Some chat templates open the block in the prompt, so the reply holds only its end.
_END_OF_THOUGHT = re.compile(rf"(?i)(?<!['\"`%]){_CLOSE}(?!['`%])")
_JSON_START = re.compile(r'(?:```\w*\s*)?[\[{"]')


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

    def require_answer(self) -> None:
        """Raises Outage if nothing came, and Rejected if the server or the model declined."""
        if self.outage is not None:
            raise Outage(self.outage)
        if self.invalid is not None:
            raise Rejected(f"the server refused the request: {self.invalid}", "http")
        if self.refusal is not None:
            raise Rejected(f"the model refused: {self.refusal}", "refusal")

    def whole_text(self) -> str:
        """The text without its reasoning. A cut-off or empty reply is Rejected too."""
        self.require_answer()
        if self.finish in _UNFINISHED:
            raise Rejected(_UNFINISHED[self.finish], "unfinished")
        if text := without_reasoning(self.text):
            return text
        only_reasoning = ": it holds only reasoning" if self.text.strip() else ""
        raise Rejected(f"the reply is empty{only_reasoning}", "empty")


def without_reasoning(text: str) -> str:
    text = _LEADING_THOUGHTS.sub("", text).strip()
    if _JSON_START.match(text) and "</think>\n" not in text:  # a tag inside JSON is data
        return text
    return _END_OF_THOUGHT.split(_LATER_THOUGHT.sub("", text), maxsplit=1)[-1].strip()
