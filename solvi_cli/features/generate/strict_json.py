"""A reply as JSON. One code fence around it is accepted, and nothing else is repaired."""

import json
import math
import re
from decimal import Decimal
from typing import Any

from solvi_cli.models.reply import Rejected
from solvi_cli.values.codec import Unrecordable, encode
from solvi_cli.values.jsontext import DuplicateKey, without_duplicates
from solvi_cli.values.numerals import exact_float

_OPENING = re.compile(r"(`{3,}|~{3,})[ \t]*(?:json\w*)?", re.IGNORECASE)
# Room for the list of samples, and for a vote's tally, around the value in a trace.
_RESERVED_DEPTH = 10


def unfenced(text: str) -> str:
    opening = _OPENING.match(bare := text.strip())
    if opening and bare.endswith(fence := opening[1], opening.end()):
        return bare[opening.end() : -len(fence)]
    return text


def read_json(text: str) -> Any:
    """Python's own messages differ between versions, and a re-ask quotes ours."""
    try:
        value = json.loads(
            text, parse_constant=_refuse, parse_float=_finite, object_pairs_hook=without_duplicates
        )
        encode(value, _RESERVED_DEPTH)
    except (RecursionError, Unrecordable):
        raise Rejected("the reply's JSON is nested too deeply", "json") from None
    except DuplicateKey as twice:
        key = json.dumps(twice.key[:80])
        raise Rejected(f"the reply's JSON has the key {key} twice", "json") from None
    except (ValueError, ArithmeticError):
        raise Rejected("the reply is not JSON", "json") from None
    return value


def _refuse(constant: str) -> float:
    raise Rejected(f"the reply is not JSON: {constant} is not a JSON number", "json")


def _finite(number: str) -> float | Decimal:
    if math.isfinite(float(number)):
        return exact_float(number)
    raise Rejected(f"the reply's number {number[:40]} is too large", "json")
