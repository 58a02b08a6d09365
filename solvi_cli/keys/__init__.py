"""Keys say which candidates are the same answer. Specs name them as `solvi_cli.keys.NAME`.

A key takes the candidate first, then facts by name; its keyword-only options are set by `with:`.
One that returns None or raises casts no vote.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "exact": "plain",
    "text": "plain",
    "label": "plain",
    "json_value": "plain",
    "number": "amounts",
    "sql_form": "form",
    "sql_rows": "rows",
    "returns_rows": "rows",
    "test_results": "programs",
    "passes_tests": "programs",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
