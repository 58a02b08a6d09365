"""Keys say which candidates are the same answer. Specs name them as `solvi_cli.keys.NAME`.

A key takes the candidate first, then facts by name; its keyword-only options are set by `with:`.
One that returns None or raises casts no vote.
"""

from solvi_cli.lazy_names import lazy_names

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
__getattr__ = lazy_names(__name__, _MODULES)
