"""What is asked of a model."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

Message = dict[str, Any]
Route = Literal["chat/completions", "embeddings"]

# What a chat template adds around the messages, a default system prompt included.
_TEMPLATE_TOKENS = 32
# What a reply with no cap is taken to be limited to.
_UNCAPPED_TOKENS = 2**17


@dataclass(frozen=True)
class Request:
    model: str  # the spec's name for it
    body: dict[str, Any]
    sample: int = 0
    route: Route = "chat/completions"
    has_fallback: bool = False  # if it is refused, the asker tries another way

    @cached_property
    def key(self) -> str:
        """The request's identity in traces and caches. No URL, key or header is part of it."""
        identity = json.dumps([self.model, self.body, self.sample], sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()

    @property
    def choices(self) -> int:
        return self.body.get("n") or 1

    @property
    def is_deterministic(self) -> bool:
        """Whether sending it twice would only buy the same reply twice."""
        return (
            self.route == "embeddings" or self.body.get("temperature") == 0 or "seed" in self.body
        )

    @property
    def most_input_tokens(self) -> int:
        """A bound that needs no tokenizer: a token is at least one byte."""
        read = [self.body.get(field) for field in ("messages", "input", "response_format")]
        text = json.dumps([part for part in read if part], ensure_ascii=False)
        return len(text.encode(errors="replace")) + _TEMPLATE_TOKENS

    @property
    def most_output_tokens(self) -> int:
        if self.route == "embeddings":
            return 0
        cap = self.body.get("max_tokens") or self.body.get("max_completion_tokens")
        return cap if isinstance(cap, int) and cap > 0 else _UNCAPPED_TOKENS
