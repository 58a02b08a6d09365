"""How a variant of a spec came out on the cases."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]  # positions among the cases


class Mark(NamedTuple):
    """How one question came out. Without a label it is neither right nor wrong."""

    not_right: bool
    wrong: bool
    escalated: bool
    differs: bool  # from the reference
    unknown: bool = False  # it took a request that was not allowed


NOT_RIGHT, WRONG, ESCALATED, DIFFERS, UNKNOWN = range(len(Mark._fields))
# It has every fault, so a promise that is shown with it holds whatever the reply would have been.
UNKNOWN_MARK = Mark(True, True, True, True, True)


class Results(NamedTuple):
    marks: NDArray[np.bool_]  # by case, question and field of `Mark`
    spent: NDArray[np.float64]  # by case, in the unit of the saving

    @classmethod
    def of(cls, cases: Iterable[tuple[Sequence[Mark], float]]) -> "Results":
        marks, spent = zip(*cases, strict=True)
        return cls(np.array(marks, bool), np.array(spent, float))

    @property
    def total(self) -> float:
        return float(self.spent.sum())

    def saving_nothing_where_unknown(self, reference: "Results") -> "Results":
        unknown = self.marks[..., UNKNOWN].any(axis=1)
        return self._replace(spent=np.where(unknown, reference.spent, self.spent))

    def is_like(self, other: "Results") -> bool:
        same_marks = np.array_equal(self.marks, other.marks)
        return same_marks and np.allclose(self.spent, other.spent, atol=0)
