"""Asking something that counts as a model, so that its answer or its failure is on the tape."""

from collections.abc import Callable
from typing import Any

from solvi_cli.engine.tape import Tape
from solvi_cli.parts.observed import observe, read_back
from solvi_cli.trace.masking import masked
from solvi_cli.values.jsontext import Json, digest


def asked(tape: Tape, part: str, request: Json, ask: Callable[[], Any]) -> Any:
    """`request` is all that the answer depends on."""
    (entry,) = tape.replies(part, [digest(masked(request))[:32]], lambda _: [observe(ask)])
    return read_back(entry, lambda name: None)
