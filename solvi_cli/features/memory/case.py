"""One corrected case, and who may vouch for one."""

from array import array
from collections.abc import Sequence
from struct import pack
from typing import TYPE_CHECKING

import msgspec

from solvi_cli.errors import SolviError
from solvi_cli.values.display import as_text, shown
from solvi_cli.values.jsontext import Json

TRUSTED_SOURCES = ("human", "outcome", "rule")

# A fifth of the size of a list of floats, which is most of a large memory.
if TYPE_CHECKING:
    Probabilities = array[float]
else:
    Probabilities = array
_NOT_READ_YET = array("d")


class Case(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    id: str
    label: Json
    source: str
    by: str | None = None
    time: str | None = None
    stored_id: str | None = None  # the record that was corrected
    facts: dict[str, Json]  # what the decider reads, encoded, so that it can be asked again
    probabilities: Probabilities = _NOT_READ_YET
    vector: bytes | None = None  # the text's embedding, in half precision


def packed(shares: Sequence[float]) -> Probabilities:
    """Twice as quick as giving `array` the list."""
    return array("d", pack(f"{len(shares)}d", *shares))


def text_of(encoded: Json) -> str:
    return as_text(shown(encoded))


def require_trusted(source: str) -> None:
    if source not in TRUSTED_SOURCES:
        raise SolviError(
            f"'{source}' is not a trusted source; use one of {', '.join(TRUSTED_SOURCES)}. "
            "A model's or the system's own answers are never labels"
        )
