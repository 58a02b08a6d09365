"""Noticing the files that a spec's code reads, through Python's audit events.

Our own code reports a database file with `sys.audit("solvi_cli.read", path)`.
"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import source_from_cache
from types import FrameType
from typing import Any, Literal
from urllib.parse import unquote

from solvi_cli.binding.user_code import is_library, is_ours

Access = Literal["read", "write", "list", "query"]
Listener = Callable[[Access, str, bool], None]

_LISTINGS = ("os.listdir", "os.scandir")
_EVENTS = frozenset({"open", "os.rename", "sqlite3.connect", "solvi_cli.read", *_LISTINGS})
_WRITES = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND

_listeners: tuple[Listener, ...] = ()
_hooked = False


def listen(listener: Listener) -> None:
    """It gets each absolute path just before that is opened, and whether by the user's code."""
    global _listeners, _hooked
    _listeners += (listener,)
    if not _hooked:  # a hook cannot be removed, so only commands and workers get one
        _hooked = True
        sys.addaudithook(_on_event)


def stop_listening(listener: Listener) -> None:
    global _listeners
    _listeners = tuple(other for other in _listeners if other != listener)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS and (found := _access(event, arguments, sys._getframe().f_back)):
        for listener in _listeners:
            listener(*found)


def _access(
    event: str, arguments: tuple[Any, ...], caller: FrameType | None
) -> tuple[Access, str, bool] | None:
    try:
        path = os.fsdecode(arguments[event == "os.rename"] or os.curdir)
        if path == ":memory:":
            return None
        if event == "sqlite3.connect" and path.startswith("file:"):
            path = unquote(path.removeprefix("file:").removeprefix("//").partition("?")[0])
        path = os.path.abspath(path)
    except (TypeError, OSError):  # a descriptor, or a working directory that is gone
        return None
    if event == "solvi_cli.read":
        return "query", path, True
    if event == "open" and path.endswith((".py", ".pyc")):
        with suppress(ValueError):
            path = source_from_cache(path)
        if caller and "importlib" in caller.f_code.co_filename:
            return "read", path, not is_ours(path)
    if event in _LISTINGS:
        return "list", path, _is_users_doing(caller, listing=True)
    writes = event == "os.rename" or (event == "open" and arguments[2] & _WRITES)
    return ("write" if writes else "read"), path, _is_users_doing(caller, listing=False)


def _is_users_doing(frame: FrameType | None, listing: bool) -> bool:
    """Whether the nearest caller outside any library is not ours.

    A function from an installed package counts too, since generated code calls it.
    """
    while frame:
        file = frame.f_code.co_filename
        if listing and "importlib" in file:  # searching `sys.path`
            return False
        if not is_library(file) or is_ours(file):
            return not is_ours(file)
        frame = frame.f_back
    return False
