"""What the lines of a trace hold. docs/trace-format.md is the description for users."""

from collections.abc import Iterator
from typing import Any, TypedDict

from solvi_cli.engine.plan import Answer
from solvi_cli.engine.tape import Recording
from solvi_cli.values.jsontext import Json

FORMAT = 2
# The keys of a decision that are about its record, and do not follow from its input.
ABOUT_THE_RECORD = ("hash", "run", "salt", "time", "seconds", "files", "errors", "attachments")


class Asked(TypedDict):
    """A question, as far as a person who answers it needs to know."""

    options: list[Json]
    multi: bool
    returns: str | None  # the fact that is handed over with the answer
    text: str | None


class Outline(TypedDict, total=False):
    """What explaining a decision needs to know of its spec."""

    checks: dict[str, bool]  # each check, and whether it is hard
    entries: dict[str, str]  # the section of each of the spec's entries
    texts: dict[str, str]  # of the questions that have one
    inner: dict[str, "Outline"]  # of the specs that entries run


class Header(Outline, total=False):
    """A run's first line. The writer adds the keys up to `trace`."""

    run: str
    kind: str
    format: int
    after: str | None
    time: str
    continues: str  # after a rotation, the last hash of the trace that had this name
    trace: str  # the file's name at the time
    read_from: str  # not stored: the path of the trace, which readers add
    version: str
    command: str
    name: str | None
    spec: str  # relative to the trace's folder
    questions: list[str] | None  # None: all of them
    asked: dict[str, Asked]
    audit: int
    evaluation: bool  # its rows are labelled ones, and no traffic
    fingerprint: str
    parts: dict[str, str]
    code: dict[str, str]
    learned: dict[str, str]
    env: dict[str, str]
    memories: list[str]  # their files, and the folder of cached replies, as `spec` is given
    cache: str
    data: dict[str, str | None]  # for `--resume`: digests of the data files known at the start


class RaisedError(TypedDict):
    cause: str  # as the decision quotes it
    frames: list[tuple[str, int, str]]  # the user's own, outermost first: file, line and function


class Decision(TypedDict, total=False):
    """One row's line. Values are encoded, and keys with nothing to say are left out."""

    hash: str
    run: str
    salt: str
    time: str  # when it was recorded; format 1 has only its run's
    seconds: float  # how long it took, if it waited on a model or a service
    id: Json
    input: Json
    facts: dict[str, Json]
    reasons: dict[str, list[str]]
    missing: dict[str, str]
    notes: dict[str, Json]
    answers: dict[str, Answer]
    rounds: list["Decision"]  # each round of a refinement: its facts, reasons, notes and answers
    refine: dict[str, Any]
    search: dict[str, Any]
    recorded: Recording
    # For `--resume`: digests of the files that the "row" names, and that the "spec" first read now.
    files: dict[str, dict[str, str | None]]
    errors: list[RaisedError]  # where the exceptions that it quotes were raised
    attachments: list[str]  # the digests of files in the trace's store
    outage: str
    interrupted: bool  # Ctrl-C cut a search short
    stopped: bool  # a deadline or a close ended it; every answer abstains
    scope: str  # of an inner decision: what its parts' names start with in the outer `recorded`


class InnerDecisions(TypedDict):
    """The note of an entry that runs another spec."""

    each: bool  # False: it ran once, and has one item
    input: dict[str, Json]  # what every item was given, beside its own `input`
    items: list[Decision]


def inner_decisions(decision: Decision, entry: str) -> Iterator[Decision]:
    """Those that an entry made, in any round."""
    for ask in (*decision.get("rounds", ()), decision):
        yield from ask.get("notes", {}).get(entry, {}).get("items", ())


def escalation_of(decision: Decision) -> str | None:
    """Why a loop gave up. After a search that finds nothing, the refinement has the last word."""
    loop = decision.get("refine") or decision.get("search")
    return loop["escalation"] if loop else None


def is_final(decision: Decision) -> bool:
    """Whether `--resume` has nothing to add to it."""
    if "outage" in decision or "interrupted" in decision:
        return False
    # A refusal may have been the first sign of a broken set-up, and asking again costs nothing.
    for entries in decision.get("recorded", {}).values():
        refused = sum(isinstance(entry, dict) and "invalid" in entry for entry in entries.values())
        statuses = {answer["status"] for answer in decision["answers"].values()}
        if refused and (refused == len(entries) or statuses != {"ok"}):
            return False
    return True
