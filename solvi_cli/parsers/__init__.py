"""Ready `parse:` functions. Each takes a reply's text, and raises ValueError to reject it."""

from importlib import import_module
from typing import Any

_MODULES = {
    "code_block": "parsers.code",
    "last_number": "parsers.number",
    "decimal_mark": "values.numbers",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"solvi_cli.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
