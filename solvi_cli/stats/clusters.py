"""Single-link clusters of embeddings."""

from collections.abc import Sequence

Similarities = Sequence[Sequence[float]]


def cosines(vectors: Sequence[Sequence[float]]) -> list[list[float]]:
    """Every pair's cosine, rounded so that it is the same on every processor."""
    import numpy as np

    matrix = np.array(vectors, dtype=float)
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    directions = matrix / np.where(lengths > 0, lengths, 1)
    rounded: list[list[float]] = (directions @ directions.T).round(9).tolist()
    return rounded


def single_link(similar: Similarities, threshold: float) -> list[int]:
    """For each item, the first item that a chain of links at `threshold` or above joins it to."""
    first = [-1] * len(similar)
    for start in range(len(similar)):
        reached = [start]
        for item in reached:
            if first[item] < 0:
                first[item] = start
                reached += [
                    i for i, s in enumerate(similar[item]) if s >= threshold and first[i] < 0
                ]
    return first


def medoid(similar: Similarities, members: Sequence[int]) -> int:
    """The member most like the others; of equals, the first."""
    return max(members, key=lambda one: round(sum(similar[one][other] for other in members), 8))
