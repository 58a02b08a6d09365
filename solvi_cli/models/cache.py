"""Replies kept on disk, each for the server or the function that gave it."""

import re
from collections.abc import Iterable
from contextvars import ContextVar
from hashlib import sha256
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from solvi_cli.errors import Outage
from solvi_cli.models.cache_files import (
    FORMAT,
    KEY_DIGITS,
    Entry,
    add_entry,
    find_entries,
    find_format_1_entry,
)
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.secrets import with_secrets
from solvi_cli.models.settings import ModelSettings
from solvi_cli.values.jsontext import Json, digest

# The stored input of the decision under way, by which erasure finds replies that no record holds.
current_input: ContextVar[Json] = ContextVar("current_input", default=None)

_FUNCTION = "call:"
_CREDENTIAL = re.compile(r"(?i)key|token|secret|auth|sig|password|cookie|^code$")
_SAME_HOST = {"127.0.0.1": "localhost", "::1": "localhost"}


class Cache:
    """One model's view of a cache folder. Any number of threads and processes can share that."""

    def __init__(self, folder: Path, settings: ModelSettings, code: str, offline: bool) -> None:
        """`code` is the digest of a `call:` model's code."""
        self._settings = settings
        self._folder = folder
        self._code = code
        self._offline = offline
        function = f"{_FUNCTION}{digest([settings.call, code])[:12]}"
        self._source = function if code else server_digest(settings)

    def get(self, request: Request) -> Reply | None:
        reply = self._stored(request)
        # A refused request cost nothing, and the server may have been set up anew since.
        return None if reply and reply.invalid is not None and not self._offline else reply

    def put(self, request: Request, reply: Reply) -> Reply:
        """Gives the reply that later runs will see: another process may have stored one first."""
        if reply.invalid is None or not self._stored(request):
            row = current_input.get()
            entry = Entry(
                version=FORMAT,
                key=request.key[:KEY_DIGITS],
                source=self._source,
                row="" if row is None else row_digest(row),
                reply=reply,
            )
            try:
                add_entry(self._folder, entry)
            except OSError as error:
                raise Outage(
                    f"cannot write to the cache {self._folder}: {error.strerror}"
                ) from error
        return self.get(request) or reply

    def _stored(self, request: Request) -> Reply | None:
        entries = list(find_entries(self._folder, request.key[:KEY_DIGITS]))
        if reply := choose_reply(entries, self._source):
            return reply
        key = with_secrets(request, self._settings).key
        if self._code:
            key = sha256(f"{key} {self._code}".encode()).hexdigest()
        entry = find_format_1_entry(self._folder, key)
        return entry.reply if entry else None


def choose_reply(entries: list[Entry], source: str) -> Reply | None:
    """The first answer that `source` gave to a request, or else its refusal.

    With no source named, it is the last server that was asked.
    """
    if source:
        entries = [entry for entry in entries if entry.source == source]
    else:
        entries = [entry for entry in entries if not entry.source.startswith(_FUNCTION)]
    answers = [entry for entry in entries if entry.reply.invalid is None] or entries
    return next((entry.reply for entry in answers if entry.source == answers[-1].source), None)


def choose_replies(entries: Iterable[Entry], source: str = "") -> dict[str, Reply]:
    by_key: dict[str, list[Entry]] = {}
    for entry in entries:
        by_key.setdefault(entry.key[:KEY_DIGITS], []).append(entry)
    return {key: reply for key, same in by_key.items() if (reply := choose_reply(same, source))}


def server_digest(settings: ModelSettings) -> str:
    """Tells servers apart by whatever can route a request. Empty if there is no URL.

    Credentials are left out, so a new key keeps the cache.
    """
    if not settings.url:
        return ""
    try:
        url = urlsplit(settings.url.strip())
        port = url.port or {"http": 80, "https": 443}.get(url.scheme)
    except ValueError:  # reported when a request is sent
        return "invalid"
    host = _SAME_HOST.get(url.hostname or "", url.hostname)
    path = url.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/embeddings")
    routing = [
        (name.lower(), value)
        for name, value in (*parse_qsl(url.query), *settings.headers.items())
        if not _CREDENTIAL.search(name)
    ]
    return digest([host, port, path, sorted(routing)])[:12]


def row_digest(stored_input: Json) -> str:
    return digest(stored_input)[:12]
