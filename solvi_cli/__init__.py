"""Decisions that can be checked: a model proposes, checks decide, a trace replays."""

from typing import TYPE_CHECKING

from solvi_cli.errors import Outage, OverLimit, SolviError
from solvi_cli.lazy_names import lazy_names
from solvi_cli.values.document import Document
from solvi_cli.values.fail import Fail
from solvi_cli.values.tree import Tree

if TYPE_CHECKING:
    from solvi_cli.api import load
    from solvi_cli.features.generate.quote_search import find_quote
    from solvi_cli.features.vote.tally import consensus

__version__ = "0.1.0"
__all__ = [
    "Document",
    "Fail",
    "Outage",
    "OverLimit",
    "SolviError",
    "Tree",
    "consensus",
    "find_quote",
    "load",
]

# Every user's rules.py imports this package, so the heavy names wait until they are used.
_MODULES = {
    "load": "api",
    "find_quote": "features.generate.quote_search",
    "consensus": "features.vote.tally",
}
__getattr__ = lazy_names(__name__, _MODULES)
