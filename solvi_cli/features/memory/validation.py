"""Refusing a memory's file that was made for something else, or that holds an unusable case."""

from pathlib import Path

from solvi_cli.engine.parts import Question
from solvi_cli.errors import SolviError, Undecided
from solvi_cli.features.memory.case import TRUSTED_SOURCES, Case
from solvi_cli.features.memory.file import Header
from solvi_cli.values.jsontext import Json


def require_made_for(found: Header, wanted: Header, path: Path) -> None:
    if found.question != wanted.question:
        other = f"another question, '{found.question}'"
    elif (found.options, found.multi) != (wanted.options, wanted.multi):
        other = "a question with other options"
    elif found.decider != wanted.decider:
        other = "another decider, or for this one before it changed"
    else:
        return
    raise SolviError(
        f"{path} was made for {other}; name another `file:`, "
        "or have this decider read its cases anew with `solvi memory rebuild`"
    )


def require_usable(case: Case, question: Question, about: str, path: Path) -> None:
    shares = case.probabilities
    if case.source not in TRUSTED_SOURCES:
        fault = f"comes from '{case.source}', which is not a trusted source"
    elif not _is_answer(case.label, question):
        fault = "has a label that the question cannot give"
    elif len(shares) != len(question.options) or min(shares) < 0 or max(shares) > 1:
        fault = "does not have one probability for each option"
    elif about not in case.facts:
        fault = f"does not hold the fact '{about}'"
    else:
        return
    raise SolviError(f"{path}: case {case.id} {fault}; `solvi memory remove` takes it out")


def _is_answer(label: Json, question: Question) -> bool:
    try:
        return bool(question.option(label) == label)
    except Undecided:
        return False
