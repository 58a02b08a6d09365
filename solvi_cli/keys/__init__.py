"""Keys say which candidates are the same answer. Specs name them as `solvi_cli.keys.NAME`.

A key takes the candidate first, then facts by name; its keyword-only options are set by `with:`.
One that returns None or raises casts no vote.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "exact": "keys.plain",
    "text": "keys.plain",
    "label": "keys.plain",
    "json_value": "keys.plain",
    "number": "keys.amounts",
    "math": "keys.math_answers",
    "sql_form": "sql.form",
    "sql_rows": "sql.rows",
    "returns_rows": "sql.rows",
    "test_results": "keys.programs",
    "passes_tests": "keys.programs",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"solvi_cli.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
