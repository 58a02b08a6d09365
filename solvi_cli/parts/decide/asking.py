"""Asking something that counts as a model, so that its answer or its failure is on the tape."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any

from solvi_cli.engine.tape import Scratch, Tape
from solvi_cli.parts.observed import observe, read_back, unobserved
from solvi_cli.trace.masking import masked
from solvi_cli.values.jsontext import Json, canonical


class Asker:
    """An entry's key is the digest of `[source, *request]`: all that the answer depends on."""

    def __init__(self, part: str, source: Json) -> None:
        self._part = part
        self._start = sha256(f"[{canonical(masked(source))},".encode())  # the same for every row

    def ask(self, tape: Tape, request: list[Json], work: Callable[[], Any]) -> Any:
        if type(tape) is Scratch:
            return unobserved(work)
        key = self._start.copy()
        key.update(canonical(masked(request)).removeprefix("[").encode())
        (entry,) = tape.replies(self._part, [key.hexdigest()[:32]], lambda _: [observe(work)])
        return read_back(entry, lambda name: None)
