"""A call's outcome, value or failure, as a tape entry and back."""

from collections.abc import Callable
from typing import Any

from solvi_cli.errors import Outage, Undecided, describe
from solvi_cli.values.codec import decode, encode
from solvi_cli.values.jsontext import Json
from solvi_cli.values.objects import FindType


def observe(work: Callable[[], Any]) -> Json:
    try:
        return {"value": encode(work())}
    except (Exception, SystemExit) as error:
        return {"outage" if isinstance(error, Outage) else "error": describe(error)}


def read_back(entry: Json, find_type: FindType) -> Any:
    """A live run reads back too, so a value that replay could not rebuild fails at once."""
    if "value" not in entry:
        raise Outage(entry["outage"]) if "outage" in entry else Undecided(entry["error"])
    return decode(entry["value"], find_type)
