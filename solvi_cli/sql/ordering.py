"""Which of its columns a query sorts its rows by."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlglot import exp

_ORDER = re.compile(r"\border\b", re.IGNORECASE)


@lru_cache(maxsize=256)
def sorted_by(query: str, dialect: str, columns: tuple[str, ...]) -> tuple[int, ...]:
    """Their positions: none if it does not sort, and all if it sorts by something not shown."""
    if not _ORDER.search(query):
        return ()
    from solvi_cli.sql.parsing import parse

    everything = tuple(range(len(columns)))
    if not (statements := parse(query, dialect)):
        return everything
    select = statements[0]
    while not select.args.get("order") and select.key == "subquery":  # it is in brackets
        select = select.this
    if not (order := select.args.get("order")):
        return everything if _passes_on_an_order(select) else ()
    found = [_position(term.this, select, columns) for term in order.expressions]
    positions = {position for position in found if position is not None}
    return everything if None in found else tuple(sorted(positions))


def _position(term: "exp.Expr", select: "exp.Expr", columns: tuple[str, ...]) -> int | None:
    if term.is_int:
        return (
            int(term.name) - 1 if term.name.isdigit() and int(term.name) <= len(columns) else None
        )
    names = [name.lower() for name in columns]
    is_column = term.key == "column"
    by_name = names.index(term.name.lower()) if is_column and term.name.lower() in names else None
    if by_name is not None and not term.args.get("table"):
        return by_name
    outputs = [output.unalias().sql().lower() for output in select.expressions]
    if len(outputs) == len(columns) and term.sql().lower() in outputs:
        return outputs.index(term.sql().lower())
    return None if select.args.get("joins") else by_name


def _passes_on_an_order(select: "exp.Expr") -> bool:
    """Whether it only picks from a subquery that sorts, whose order engines do keep."""
    named: dict[str, exp.Expr] = {}
    while not select.args.get("order"):
        named |= {cte.alias.lower(): cte.this for cte in getattr(select, "ctes", ())}
        if select.key == "subquery":
            select = select.this
        elif select.key == "table" and select.name.lower() in named:
            select = named.pop(select.name.lower())
        elif select.args.get("from_") and not (
            select.args.get("joins") or select.args.get("group")
        ):
            select = select.args["from_"].this
        else:
            return False
    return True
