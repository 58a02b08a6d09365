"""Keeping keys and addresses out of whatever a server or a function sends back."""

import dataclasses
import os
import re
from contextlib import suppress
from functools import cached_property
from urllib.parse import parse_qsl, unquote, urlsplit

from msgspec.structs import replace

from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.settings import ModelSettings
from solvi_cli.values.secrets import any_of, is_distinctive
from solvi_cli.values.variables import revealed, variables_in

HIDDEN = "[hidden]"
_SECRET_NAME = re.compile(r"key|auth|token|secret|passw|cookie|sig", re.IGNORECASE)
_SECRET_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
# A key with its middle starred out still shows both ends.
_MASKED_KEY = re.compile(r"(?<!\S)\S*(\*{3}|\w\.{3}\w)\S*")
_ADDRESS = re.compile(r"https?://[^\s'\"<>]+")
# A shorter word or number, such as "local" or "1234", is a placeholder that a reply may well use.
_SHORTEST_KEY = 8
_LONGEST_ERROR = 400


def api_key(settings: ModelSettings) -> str:
    return os.getenv(settings.api_key_env, "").strip() if settings.api_key_env else ""


def with_secrets(request: Request, settings: ModelSettings) -> Request:
    """With the secrets of `extra_body`, for which every other copy of the request has stand-ins."""
    fields = {
        name: revealed(value)
        for name, value in settings.extra_body.items()
        if variables_in(value) and request.body.get(name) == value
    }
    return dataclasses.replace(request, body=request.body | fields) if fields else request


class Secrets:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings

    def clean_reply(self, reply: Reply) -> Reply:
        texts = {name: getattr(reply, name) for name in ("text", "finish", "model", "refusal")}
        hidden = {name: text and self._in_replies.sub(HIDDEN, text) for name, text in texts.items()}
        # The log-probabilities would spell the key out token by token.
        return reply if hidden == texts else replace(reply, **hidden, logprobs=None)

    def clean_error(self, text: str) -> str:
        """One short printable line. It is cut last, so that no half of a key escapes."""
        text = _MASKED_KEY.sub(HIDDEN, self._in_errors.sub(HIDDEN, text)[: 4 * _LONGEST_ERROR])
        text = _ADDRESS.sub(HIDDEN, text)
        line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
        return line if len(line) <= _LONGEST_ERROR else line[:_LONGEST_ERROR] + "..."

    @cached_property
    def _given(self) -> list[tuple[str, str]]:
        """All that the settings send and no record may hold, each with a name to judge it by."""
        given = [("key", api_key(self._settings)), *self._settings.headers.items()]
        for name in variables_in(self._settings.extra_body):
            text = os.getenv(name, "")
            given.append(("secret" if is_distinctive(text) else "variable", text))
        with suppress(ValueError):
            url = urlsplit(self._settings.url or "")
            given += [("password", unquote(url.password or "")), *parse_qsl(url.query)]
            given += [("host", url.netloc), ("host", url.hostname or "")]
        if self._settings.call:  # an SDK finds its key by itself
            given += [item for item in os.environ.items() if _SECRET_VARIABLE.search(item[0])]
        return [(name, re.sub(r"(?i)^(bearer|basic) ", "", text.strip())) for name, text in given]

    @cached_property
    def _in_replies(self) -> re.Pattern[str]:
        keys = (text for name, text in self._given if _SECRET_NAME.search(name))
        return any_of(
            key
            for key in keys
            if len(key) >= _SHORTEST_KEY or (len(key) > 4 and not (key.isalpha() or key.isdigit()))
        )

    @cached_property
    def _in_errors(self) -> re.Pattern[str]:
        return any_of(
            text
            for name, text in self._given
            if len(text) >= _SHORTEST_KEY
            or (text and name in ("key", "password", "secret", "variable"))
        )
