"""Asking something that counts as a model, so that its answer or its failure is on the tape."""

from collections.abc import Callable

from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Outage, Undecided, describe
from solvi_cli.trace.masking import masked
from solvi_cli.values.jsontext import Json, digest


def asked(tape: Tape, part: str, request: Json, ask: Callable[[], Json]) -> Json:
    """`request` is all that the answer depends on."""

    def attempt() -> Json:
        try:
            return {"value": ask()}
        except (Exception, SystemExit) as error:
            return {"outage" if isinstance(error, Outage) else "error": describe(error)}

    (entry,) = tape.replies(part, [digest(masked(request))[:32]], lambda _: [attempt()])
    if "value" not in entry:
        raise Outage(entry["outage"]) if "outage" in entry else Undecided(entry["error"])
    return entry["value"]
