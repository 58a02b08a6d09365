"""A key that may leave some things open, as a query with no ORDER BY leaves the order."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class PartialKey:
    """It agrees with a key of the same `main` that has all of its details, or only some of them.

    A plain text is such a key with no details. Traces hold this class by its name.
    """

    main: str
    details: frozenset[str]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PartialKey):
            return self.main == other
        nested = self.details <= other.details or other.details <= self.details
        return self.main == other.main and nested

    def __hash__(self) -> int:
        return hash(self.main)

    def __str__(self) -> str:
        return f"{self.main}; {', '.join(sorted(self.details))}"
