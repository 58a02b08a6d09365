"""A false check that says why."""


class Fail:
    """Return `Fail("reason", ...)` from a check in place of `False`. It is falsy."""

    __slots__ = ("reasons",)

    def __init__(self, *reasons: object) -> None:
        self.reasons = reasons

    def __bool__(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return self.reasons == other.reasons if isinstance(other, Fail) else other is False

    def __hash__(self) -> int:
        return hash(False)

    def __repr__(self) -> str:
        return f"Fail({', '.join(map(repr, self.reasons))})"
