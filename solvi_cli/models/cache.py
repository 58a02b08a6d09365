"""Replies kept on disk. An entry is one line of JSON, so `cat` turns a cache into a recording."""

import hashlib
import json
import logging
import os
import tempfile
import threading
from pathlib import Path

from solvi_cli.errors import Outage
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request

VERSION = 1


def _read_entry(line: bytes) -> dict[str, Reply]:
    """A damaged entry, or one of another version, is as good as none."""
    try:
        entry = json.loads(line)
        if entry["version"] == VERSION:
            return {entry["key"]: Reply.from_json(entry["reply"])}
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    return {}


class Cache:
    """A file per reply, renamed into place, so any number of processes can share the folder."""

    def __init__(self, folder: Path, code: str, offline: bool) -> None:
        self._folder = folder
        self._code = code
        self._offline = offline

    def get(self, request: Request) -> Reply | None:
        key, path = self._locate(request)
        try:
            reply = _read_entry(path.read_bytes()).get(key)
        except OSError:
            return None
        # A refused request cost nothing, and the server may have been set up anew since.
        return None if reply and reply.invalid is not None and not self._offline else reply

    def put(self, request: Request, reply: Reply) -> Reply:
        """Gives the reply that later runs will see: another process may have stored one first."""
        if earlier := self.get(request):
            return earlier
        key, path = self._locate(request)
        entry = {"version": VERSION, "key": key, "reply": reply.to_json()}
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            handle, draft = tempfile.mkstemp(".tmp", dir=path.parent)  # readable by its owner only
            with open(handle, "w", encoding="ascii") as file:
                file.write(json.dumps(entry) + "\n")
            os.replace(draft, path)
        except OSError as error:
            raise Outage(f"cannot write to the cache {self._folder}: {error.strerror}") from error
        return reply

    def _locate(self, request: Request) -> tuple[str, Path]:
        key = request.key
        if self._code:
            key = hashlib.sha256(f"{key} {self._code}".encode()).hexdigest()
        return key, self._folder / key[:2] / f"{key}.json"


class Recording:
    """Stands in for a server that is not there, and says so when first asked."""

    def __init__(self, path: Path, model: str) -> None:
        self._path = path
        self._model = model
        self._lock = threading.Lock()
        self._replies: dict[str, Reply] | None = None

    def get(self, request: Request) -> Reply:
        try:
            reply = self._load().get(request.key)
        except OSError as error:
            return Reply(outage=f"cannot read the recording {self._path.name}: {error.strerror}")
        return reply or Reply(
            outage=f"model '{self._model}' has no `url`, and {self._path.name} holds no reply to "
            "this request; point it at a server"
        )

    def put(self, request: Request, reply: Reply) -> Reply:
        return reply

    def _load(self) -> dict[str, Reply]:
        with self._lock:
            if self._replies is None:
                entries = map(_read_entry, self._path.read_bytes().splitlines())
                self._replies = {key: reply for entry in entries for key, reply in entry.items()}
                authors = {reply.model for reply in self._replies.values() if reply.model}
                logging.getLogger(__name__).warning(
                    "model '%s' has no server: using replies recorded from %s (%s)",
                    self._model,
                    ", ".join(map(ascii, sorted(authors))) or "a model",
                    self._path.name,
                )
            return self._replies
