"""What stops a command, how it is worded, and the exit code that it earns."""

import re
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from enum import IntEnum
from importlib import import_module
from types import TracebackType
from typing import Any

# The keys that lead to a place in a spec, such as ("checks", "most_agree", "then").
Place = tuple[str | int, ...]


class Exit(IntEnum):
    DECIDED = 0
    GATE_FAILED = 1
    BAD_INPUT = 2
    NEEDS_PERSON = 3
    OUTAGE = 4

    @classmethod
    def worst(cls, codes: Iterable["Exit"]) -> "Exit":
        order = [cls.OUTAGE, cls.BAD_INPUT, cls.GATE_FAILED, cls.NEEDS_PERSON, cls.DECIDED]
        return min(codes, key=order.index, default=cls.DECIDED)


class SolviError(Exception):
    """A mistake that the user can mend. The message says where, what, and what to try."""

    exit_code = Exit.BAD_INPUT


class SpecError(SolviError):
    """A bad spec. The loader turns `at` into the file and line."""

    def __init__(self, message: str, at: Place = (), is_located: bool = False) -> None:
        super().__init__(message)
        self.at, self.is_located = at, is_located


class BadRow(SolviError):
    """One input row cannot be used; the rest of its batch can."""


class Outage(SolviError):
    """A server, credential, budget or disk failed. A part raises it to say that a service is down.

    The part's fact is then missing, and `--resume` decides the row again.
    """

    exit_code = Exit.OUTAGE


class Closed(SolviError, ValueError):
    def __init__(self, message: str = "this spec was closed; load it again") -> None:
        super().__init__(message)


class PipeClosed(Exception):
    """Whoever read the results has gone, as `head` does."""


class Undecided(Exception):
    """Raised by a part that has no value to give. The message is the cause, word for word."""


class OverLimit(Undecided):
    """Raised by a key whose candidate was stopped by a limit on its memory or its output.

    Such a candidate may have been right, so enough of them leave a vote with no winner. For a limit
    on time raise TimeoutError, which counts the same and which the trace keeps for replay.
    """


def suggest(word: object, known: Iterable[object]) -> str:
    """The tail of a message about an unknown word: the nearest known one, or a few of them."""
    from difflib import get_close_matches

    names = {str(name).lower(): str(name) for name in known}
    if close := get_close_matches(str(word).lower(), names, n=1):
        return f"; did you mean '{names[close[0]]}'?"
    listed = ", ".join(list(names.values())[:12])
    return f"; expected one of: {listed}{', ...' * (len(names) > 12)}" if names else ""


# A frame's file, line, function and module.
Frame = tuple[str, int, str, str]
# While a row is decided: each cause that `describe` gave, with where its exception was raised.
raised_errors: ContextVar[set[tuple[str, tuple[Frame, ...]]]] = ContextVar("raised_errors")
_MAX_RAISED = 100


def describe(error: BaseException, prefix: str = "") -> str:
    """An exception from user code as a cause that reads the same in every process.

    Prompts quote causes, so these hold no line number, which an added comment would change.
    """
    if isinstance(error, Undecided | Outage):
        return prefix + (str(error) or type(error).__name__)
    if isinstance(error, SystemExit):
        text = f"it called sys.exit({error.code!r})"
    else:
        text = re.sub(r" at 0x[0-9a-f]+", "", str(error))
    cause = f"{prefix}{type(error).__name__}{': ' * bool(text)}{text}"
    if (raised := raised_errors.get(None)) is not None and len(raised) < _MAX_RAISED:
        raised.add((cause, tuple(_frames(error.__traceback__))))
    return cause


def _frames(traceback: TracebackType | None) -> Iterator[Frame]:
    while traceback:
        code, module = traceback.tb_frame.f_code, traceback.tb_frame.f_globals.get("__name__")
        yield code.co_filename, traceback.tb_lineno, code.co_name, str(module)
        traceback = traceback.tb_next


def is_transient(error: BaseException) -> bool:
    """Whether it is a timeout or a lost connection.

    Libraries such as httpx, requests and the vendors' SDKs do not derive theirs from Python's own,
    so they are known by name.
    """
    if isinstance(reason := getattr(error, "reason", None), OSError):  # urllib wraps the cause
        error = reason
    names = r"Timeout|Connect(ion|or)?Error|NetworkError|RemoteProtocolError|Disconnected|gaierror"
    return any(re.search(names, kind.__name__) for kind in type(error).__mro__)


def import_extra(module: str, *, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise SolviError(
            f"{module} is not installed; from the solvi-cli checkout run: pip install '.[{extra}]'"
        ) from error
