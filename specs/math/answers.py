"""Reading the final answer of a worked solution."""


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
