"""A call's outcome, value or failure, as a tape entry and back."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path, PurePath
from typing import Any

from solvi_cli.errors import Outage, OverLimit, Undecided, describe, is_transient
from solvi_cli.trace.masking import masked
from solvi_cli.values.codec import decode, encode, tag_of
from solvi_cli.values.jsontext import Json, canonical
from solvi_cli.values.objects import FindType


def portable(argument: Any) -> Json:
    """An argument for a tape's key, as it will be when the trace is replayed in another folder."""
    return argument.name if isinstance(argument, PurePath) else encode(argument)


def with_relative_paths(tree: Json, folders: Sequence[Path]) -> Json:
    """For where two files of one name must be told apart, in whichever folder it is replayed."""
    if isinstance(tree, list):
        return [with_relative_paths(item, folders) for item in tree]
    if not isinstance(tree, dict) or tag_of(tree) == "$document":
        return tree
    if tag_of(tree) != "$path":
        return {key: with_relative_paths(item, folders) for key, item in tree.items()}
    for folder in folders:
        with suppress(ValueError):
            return {"$path": f"./{Path(tree['$path']).relative_to(folder)}"}
    return tree


class TapeKey:
    """The digest of `[source, *request]`: all that an entry depends on, less any password."""

    def __init__(self, source: Json) -> None:
        self._start = sha256(f"[{canonical(masked(source))},".encode())  # the same for every row

    def of(self, *request: Json) -> str:
        key = self._start.copy()
        key.update(canonical(masked(list(request))).removeprefix("[").encode())
        return key.hexdigest()[:32]


def from_service(work: Callable[[], Any]) -> Any:
    """A service that does not answer has said nothing about the row, so that is an outage."""
    try:
        return work()
    except Exception as error:
        if is_transient(error):
            raise Outage(describe(error)) from error
        raise


def observe(work: Callable[[], Any]) -> Json:
    try:
        return {"value": encode(work())}
    except (Exception, SystemExit) as error:
        if isinstance(error, Outage):
            return {"outage": describe(error)}
        if isinstance(error, OverLimit | TimeoutError):
            return {"error": describe(error), "over_limit": True}
        return {"error": describe(error)}


def read_back(entry: Json, find_type: FindType) -> Any:
    """A live run reads back too, so a value that replay could not rebuild fails at once."""
    if "outage" in entry:
        raise Outage(entry["outage"])
    if "error" in entry:
        raise (OverLimit if "over_limit" in entry else Undecided)(entry["error"])
    return decode(entry["value"], find_type)


def unobserved(work: Callable[[], Any]) -> Any:
    """The value or the failure that `read_back` would give, where nothing is to be recorded."""
    try:
        return work()
    except (Exception, SystemExit) as error:
        raise (Outage if isinstance(error, Outage) else Undecided)(describe(error)) from None
