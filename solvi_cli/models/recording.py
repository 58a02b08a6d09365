"""A file of replies that answers for a model with no server."""

import logging
import threading
from pathlib import Path

from solvi_cli.models.cache import choose_replies
from solvi_cli.models.cache_files import KEY_DIGITS, parse_entry
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.secrets import with_secrets
from solvi_cli.models.settings import ModelSettings


class Recording:
    """Says on first use that its replies are recorded ones."""

    def __init__(self, path: Path, model: str, settings: ModelSettings) -> None:
        self._settings = settings
        self._path = path
        self._model = model
        self._lock = threading.Lock()
        self._replies: dict[str, Reply] | None = None

    def get(self, request: Request) -> Reply:
        try:
            replies = self._load()
        except OSError as error:
            return Reply(outage=f"cannot read the recording {self._path.name}: {error.strerror}")
        keys = request.key, with_secrets(request, self._settings).key  # as in format 1
        reply = next(filter(None, (replies.get(key[:KEY_DIGITS]) for key in keys)), None)
        return reply or Reply(
            outage=f"model '{self._model}' has no `url`, and {self._path.name} holds no reply to "
            "this request; point it at a server"
        )

    def put(self, request: Request, reply: Reply) -> Reply:
        return reply

    def _load(self) -> dict[str, Reply]:
        with self._lock:
            if self._replies is None:
                lines = self._path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
                self._replies = choose_replies(filter(None, map(parse_entry, lines)))
                authors = {reply.model for reply in self._replies.values() if reply.model}
                logging.getLogger(__name__).warning(
                    "model '%s' has no server: using replies recorded from %s (%s)",
                    self._model,
                    ", ".join(map(ascii, sorted(authors))) or "a model",
                    self._path.name,
                )
            return self._replies
