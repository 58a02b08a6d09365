"""What is asked of a model."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from solvi_cli.documents.content import MAX_SIDE, Image

Message = dict[str, Any]
Route = Literal["chat/completions", "embeddings"]

# What a chat template adds around the messages, a default system prompt included.
_TEMPLATE_TOKENS = 32
# What a reply with no cap is taken to be limited to.
_UNCAPPED_TOKENS = 2**17
# Above what servers count for an image: a token for each square of 28 or 32 pixels, or some
# hundreds for each larger tile.
_IMAGE_TOKENS, _PIXELS_PER_TOKEN = 1200, 600


@dataclass(frozen=True)
class Request:
    model: str  # the spec's name for it
    body: dict[str, Any]
    sample: int = 0
    route: Route = "chat/completions"
    has_fallback: bool = False  # if it is refused, the asker tries another way
    is_optional: bool = False  # no row needs it, so its failure says nothing of the set-up
    is_vote: bool = False  # its row may be decided by the other samples, without this one
    # By the URL that stands for each in the messages until they are sent, and so in the key.
    images: Mapping[str, Image] = field(default_factory=dict, repr=False)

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
        images: list[Image | None] = []

        def take_out(url: str) -> str:
            images.append(self.images.get(url))
            return ""

        messages = _with_image_urls(self.body.get("messages", []), take_out)
        read = [messages, self.body.get("input"), self.body.get("response_format")]
        text = json.dumps([part for part in read if part], ensure_ascii=False)
        in_images = sum(map(most_image_tokens, images))
        return len(text.encode(errors="replace")) + in_images + _TEMPLATE_TOKENS

    @property
    def most_output_tokens(self) -> int:
        if self.route == "embeddings":
            return 0
        cap = self.body.get("max_tokens") or self.body.get("max_completion_tokens")
        return cap if isinstance(cap, int) and cap > 0 else _UNCAPPED_TOKENS

    def with_image_data(self) -> "Request":
        """As it is sent."""

        def data_url(url: str) -> str:
            if (image := self.images.get(url)) is None:
                return url
            return f"data:{image.media_type};base64,{b64encode(image.data).decode()}"

        if not self.images:
            return self
        messages = _with_image_urls(self.body["messages"], data_url)
        return replace(self, body=self.body | {"messages": messages})


def most_image_tokens(image: Image | None) -> int:
    """One of unknown size, as a prompt function may give, counts as the largest that we send."""
    pixels = image.width * image.height if image else MAX_SIDE**2
    return _IMAGE_TOKENS + pixels // _PIXELS_PER_TOKEN


def text_in(message: Message) -> str:
    """Its words, without its images."""
    if isinstance(content := message["content"], str):
        return content
    return "\n".join(p["text"] for p in content if isinstance(p, dict) and "text" in p)


def _with_image_urls(messages: list[Message], change: Callable[[str], str]) -> list[Message]:
    def changed(part: Any) -> Any:
        match part:
            case {"image_url": {"url": str(url)} as image}:
                return part | {"image_url": image | {"url": change(url)}}
        return part

    return [
        turn | {"content": list(map(changed, turn["content"]))}
        if isinstance(turn["content"], list)
        else turn
        for turn in messages
    ]
