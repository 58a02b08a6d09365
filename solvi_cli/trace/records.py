"""What the lines of a trace hold. docs/trace-format.md is the description for users."""

from typing import Any, TypedDict

from solvi_cli.engine.plan import Answer
from solvi_cli.engine.tape import Recording
from solvi_cli.values.jsontext import Json

FORMAT = 1


class Header(TypedDict, total=False):
    """A run's first line. The writer adds `kind`, `format`, `after` and `time`."""

    run: str
    kind: str
    format: int
    after: str | None
    time: str
    version: str
    command: str
    name: str | None
    spec: str  # relative to the trace's folder
    questions: list[str] | None  # None: all of them
    audit: int
    checks: dict[str, bool]  # each check, and whether it is hard
    texts: dict[str, str]  # of the questions that have one
    fingerprint: str
    parts: dict[str, str]
    code: dict[str, str]
    learned: dict[str, str]
    env: dict[str, str]
    entries: dict[str, str]  # the section of each of the spec's entries
    data: dict[str, str]  # a stamp of each data file that the spec reads, for `--resume`


class Decision(TypedDict, total=False):
    """One row's line. Values are encoded, and keys with nothing to say are left out."""

    hash: str
    run: str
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
    files: dict[str, str]  # a stamp of each file that the row names, for `--resume`
    outage: str
    interrupted: bool  # Ctrl-C cut a search short


def needs_person(decision: Decision) -> bool:
    if "refine" in decision:
        if not decision["refine"]["accepted"]:
            return True
    elif "search" in decision and decision["search"]["escalation"]:
        return True
    return any(answer["status"] == "abstain" for answer in decision["answers"].values())


def is_final(decision: Decision) -> bool:
    """Whether `--resume` has nothing to add to it."""
    return "outage" not in decision and "interrupted" not in decision
