"""Whether a memory's cases were picked because the decider got them wrong."""

import numpy as np

from solvi_cli.stats.neighbours import Floats, Indexes
from solvi_cli.stats.risk import at_most

# Under this share of confirmed answers, cases are a list of the decider's mistakes.
_FEWEST_CONFIRMED = 0.2
_SUREST_SHARES = (1 / 2, 1 / 4, 1 / 8, 1 / 16)
_FEWEST_SUREST = 20
_BY_CHANCE = 0.001
_MANY_ANSWERS = 10
_OR_A_SAMPLE = "or a labelled sample of ordinary traffic (`solvi memory add`)"


def only_mistakes(confirmed: np.ndarray, claimed: float) -> str | None:
    """A decider that has `claimed` little confidence may be right seldom, even on any input."""
    if confirmed.mean() >= min(_FEWEST_CONFIRMED, claimed / 2):
        return None
    return (
        f"{np.sum(~confirmed)} of its {len(confirmed)} cases are the decider's mistakes, so it has "
        "not seen when the decider is right; add answers that were right "
        f"(`solvi correct --right`), {_OR_A_SAMPLE}"
    )


def only_mistakes_when_sure(
    confirmed: np.ndarray, confidence: Floats, answers: Indexes
) -> str | None:
    """What comes of reviewing every escalation, and reporting other answers only when wrong.

    A decider's own blind spot is no such bias. It shows in a few of its `answers`, not in most.
    """
    many = min(2 * len(set(answers)) // 3 + 1, _MANY_ANSWERS)
    for share in _SUREST_SHARES:
        bar = np.sort(confidence)[int(len(confidence) * (1 - share))]
        # Cases tied at the bar may be the unsure ones, or the sure ones.
        for sure in (confidence >= bar, confidence > bar):
            n, right = int(sure.sum()), int(confirmed[sure].sum())
            if (
                n >= _FEWEST_SUREST
                and right < _FEWEST_CONFIRMED * n
                and len(set(answers[sure])) >= max(many, 2)
                and 0 < confirmed.mean() < 1
                and at_most(right, n, confirmed.mean()) < _BY_CHANCE
            ):
                return (
                    f"{n - right} of the {n} cases that the decider was surest of are its "
                    "mistakes, so it has not seen when a sure answer is right; add answers "
                    f"that were right and did not escalate (`solvi review --all`), {_OR_A_SAMPLE}"
                )
    return None
