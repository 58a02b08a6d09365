"""Asking a model to settle a vote that has no winner."""

import re
from collections.abc import Callable
from typing import Any

from solvi_cli.engine.names import StepName
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Undecided
from solvi_cli.models.asking import ask_model, tape_key
from solvi_cli.models.model import Model
from solvi_cli.values.codec import encode
from solvi_cli.values.display import readable_json, shown


def ask_judge(
    tape: Tape, part: str, model: Model, task: Callable[[], str], candidates: list[Any]
) -> int:
    """The position of the candidate that the model picks. It cannot write one of its own."""
    # Each is one line of JSON, so no candidate can pose as another, or as our instructions.
    lines = [readable_json(shown(encode(candidate))) for candidate in candidates]
    listing = "\n".join(f"Candidate {number}: {line}" for number, line in enumerate(lines, 1))
    prompt = (
        f"{task()}\n\nThese answers were given:\n{listing}\n\n"
        f"Which is the best? Reply with its number alone, from 1 to {len(lines)}."
    )
    request = model.chat_request([{"role": "user", "content": prompt.lstrip()}])
    key = tape_key(request, tape)
    sample = {"request": key, "model": request.body["model"]}
    # A vote by fields may ask its judge several times.
    tape.notes[StepName(part, f"judge {key[:6]}").key] = {
        "prompt": request.body["messages"],
        "samples": [sample],
    }
    (reply,) = ask_model(tape, part, model, [request])
    try:
        verdict = reply.whole_text()
    except Undecided as error:
        raise Undecided(f"the judge gave no verdict: {error}") from None
    numbers = {int(number) for number in re.findall(r"(?<![\d.-])\d{1,6}\b(?!\.\d)", verdict)}
    if verdict in candidates and not verdict.isdigit():
        return candidates.index(verdict)
    if len(numbers) != 1 or not 1 <= min(numbers) <= len(lines):
        raise Undecided(f"the judge named no one candidate: {verdict[:80]!r}")
    return min(numbers) - 1
