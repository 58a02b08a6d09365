"""What cases and their file's header get just before they are stored."""

from array import array
from collections.abc import Iterable, Mapping, Sequence

from solvi_cli.errors import SolviError, Undecided
from solvi_cli.features.decider.opinion import DECIMALS
from solvi_cli.features.memory.case import Case, text_of
from solvi_cli.features.memory.file import Contents, Header
from solvi_cli.features.memory.memory import Memory

_AT_ONCE = 2048


def round_probabilities(cases: Sequence[Case]) -> None:
    """With many options, rounding row by row would take a fifth of the time of learning."""
    import numpy as np

    for start in range(0, len(cases), _AT_ONCE):
        batch = cases[start : start + _AT_ONCE]
        shares = np.frombuffer(b"".join([case.probabilities for case in batch])).round(DECIMALS)
        rounded, width = array("d", shares.tobytes()), len(shares) // len(batch)
        for at, case in enumerate(batch):
            case.probabilities = rounded[at * width : (at + 1) * width]


def note_sources(
    header: Header, data: dict[str, str], served: Iterable[tuple[str, str, str]]
) -> None:
    """What was noted first stays, so that a change shows until every case is read anew."""
    names: dict[str, set[str]] = {}
    for _, model, name in served:
        names.setdefault(model, set()).add(name)
    header.data = data | header.data
    header.served = {model: sorted(names[model]) for model in sorted(names)} | header.served


def vectors_for(memory: Memory, cases: Sequence[Case]) -> dict[str, bytes]:
    vectors: dict[str, bytes] = {}
    for start in range(0, len(cases) if memory.embedder else 0, _AT_ONCE):
        batch = cases[start : start + _AT_ONCE]
        try:
            embedded = memory.embed([text_of(case.facts[memory.about]) for case in batch])
        except Undecided as error:
            raise SolviError(f"{memory.name}: the cases could not be embedded: {error}") from None
        vectors.update(zip((case.id for case in batch), embedded, strict=True))
    return vectors


def attach_vectors(memory: Memory, contents: Contents, vectors: Mapping[str, bytes]) -> None:
    if memory.embedder:
        for case in memory.unembedded(contents):
            case.vector = vectors.get(case.id)
        contents.header.embedding = memory.embedding
