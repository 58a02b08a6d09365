"""Ready `parse:` functions. Each takes a reply's text, and raises ValueError to reject it."""

from solvi_cli.lazy_names import lazy_names

_MODULES = {
    "code_block": "parsers.code",
    "last_number": "parsers.number",
    "decimal_mark": "values.numbers",
}
__all__ = list(_MODULES)
__getattr__ = lazy_names(__name__, _MODULES)
