"""The form in which a tape's keys digest a PostgreSQL URL, wherever in a text it stands.

Stored traces are looked up by those keys, so this pattern cannot change.
"""

import re
from typing import TypeVar, cast

from solvi_cli.values.jsontext import dumps, loads

T = TypeVar("T")

_URL_IN_JSON = rb'postgres(?:ql)?(?:\+\w+)?:/(?:[^\s"\\]|\\[^nrt])*+'
_PASSWORD = rb"^([^/]*/+[^:/@]*:)(?!\d+[/?]).*(?=@)|([?&](?:ssl)?password=)[^&]*"


def masked(tree: T) -> T:
    """An encoded tree with `***` for the password of every PostgreSQL URL in it."""
    text = dumps(tree)
    if b"postgres" not in text:
        return tree
    hidden = re.sub(_URL_IN_JSON, lambda url: re.sub(_PASSWORD, rb"\1\2***", url[0]), text)
    return cast(T, loads(hidden))
