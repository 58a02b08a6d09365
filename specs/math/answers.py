"""Reading the final answer of a worked solution, and telling when two are the same."""

import re
from fractions import Fraction


def final_answer(reply: str) -> str:
    """What the last \\boxed{} holds. A reply of one short line is its own answer."""
    _, box, rest = reply.rpartition("\\boxed{")
    if not box:
        if "\n" in reply or len(reply) > 80:
            raise ValueError("the reply has no \\boxed{} answer")
        return reply
    depth = 1
    for position, character in enumerate(rest):
        depth += {"{": 1, "}": -1}.get(character, 0)
        if depth == 0:
            return rest[:position].strip()
    raise ValueError("the \\boxed{} is not closed")


def same_answer(answer: str) -> str | None:
    """The answer without TeX's spacing, so that \\dfrac{1}{2}, 1/2 and 0.5 agree."""
    bare = re.sub(r"\s|\\left|\\right|\\[,;!]|\\?\$", "", answer)
    bare = re.sub(r"\\[dt]frac", r"\\frac", bare)
    plain = re.sub(r"^(-?)\\frac\{(\d+)\}\{(\d+)\}$", r"\1\2/\3", bare)
    if re.fullmatch(r"-?\d{1,100}(\.\d{1,100}|/[1-9]\d{0,100})?", plain):
        return str(Fraction(plain))
    return bare or None
