"""Telling copies of a row from rows that happen to be equal, where no `id` says which they are."""

from collections.abc import Sequence

from solvi_cli.calibrate.facts import row_digest
from solvi_cli.calibrate.observations import Observation
from solvi_cli.spec.loader import Spec
from solvi_cli.values.codec import encode
from solvi_cli.values.jsontext import texts_in

# Numbers, names and codes recur in any sample. A text of so many words seldom does.
_FEWEST_WORDS = 3


def without_copies(spec: Spec, observed: Sequence[Observation]) -> list[Observation]:
    """Of the rows that may be copies of each other, the last."""

    def identity(position: int, seen: Observation) -> object:
        row = seen.row.data
        texts = () if "id" in row else texts_in(encode([row.get(n) for n in spec.inputs.by_name]))
        has_text = any(len(text.split(None, _FEWEST_WORDS)) >= _FEWEST_WORDS for text in texts)
        return row_digest(spec, row) if has_text else position

    return list({identity(*numbered): numbered[1] for numbered in enumerate(observed)}.values())
