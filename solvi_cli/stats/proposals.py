"""What the nearest cases propose, for many inputs at once."""

from dataclasses import dataclass

import numpy as np

from solvi_cli.stats.neighbours import DECIMALS, Floats, Indexes


@dataclass(frozen=True)
class Proposals:
    """One row for each input. A row with no neighbour inside the radius has no agreement."""

    weights: Floats
    label: Indexes
    strength: Floats
    agreement: Floats

    def agree(self, min_agreement: float) -> np.ndarray:
        """Which rows have neighbours that agree enough to propose, given the strength."""
        return (self.agreement > 0) & (self.agreement >= min_agreement)


def weigh(labels: Indexes, distances: Floats, radius: float) -> Proposals:
    """Each row holds one input's neighbours, nearest first; so the nearest wins a tie."""
    weights = np.maximum(1 - distances / radius, 0)
    behind = np.zeros(labels.shape)
    for column in range(labels.shape[1]):
        behind += (labels == labels[:, column, None]) * weights[:, column, None]
    best = np.arange(len(labels)), behind.argmax(axis=1)
    total = weights.sum(axis=1)
    return Proposals(
        weights,
        labels[best],
        strength=(2 * behind[best] - total).round(DECIMALS),
        agreement=(behind[best] / np.where(total > 0, total, 1)).round(DECIMALS),
    )
