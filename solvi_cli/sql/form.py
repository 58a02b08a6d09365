"""The key `sql_form`: a query's shape, with no database. It folds only what keeps the rows."""

from collections import Counter
from typing import Any

import sqlglot
from sqlglot import exp

from solvi_cli.errors import Undecided
from solvi_cli.sql.parsing import parse
from solvi_cli.sql.statement import as_query

Node = exp.Expr


def sql_form(query: Any, *, dialect: str = "sqlite") -> str:
    """The query without its case, spacing, aliases or join syntax. `dialect` is sqlglot's."""
    tree = _parse(as_query(query), dialect)
    for node in list(tree.walk()):
        _respell(node)
    _rename_ctes(tree)
    selects = list(tree.find_all(exp.Select))
    for select in selects:
        _drop_output_aliases(select)
    _rename_sources(selects)
    # From the inside out, so that whatever is sorted is already in its final form.
    for node in reversed(list(tree.walk())):
        if isinstance(node, exp.EQ | exp.NEQ):
            _order_operands(node)
        elif isinstance(node, exp.Select):
            _fold_joins(node)
    # In sqlglot's own dialect, which rewrites nothing that the engine lacks into what it has.
    return tree.sql(comments=False, unsupported_level=sqlglot.ErrorLevel.IGNORE)


def _parse(query: str, dialect: str) -> Node:
    if (statements := parse(query, dialect)) is None:
        raise Undecided("not a query: it does not parse")
    if len(statements) != 1:
        raise Undecided("not one query, but several statements")
    tree = statements[0].unnest()
    if not isinstance(tree, exp.Query | exp.Values) or tree.find(exp.DML, exp.Into):
        raise Undecided("not a read-only query")
    # "Select one" parses, but names a column of no table.
    is_prose = tree.find(exp.Column, exp.Star) and not tree.find(exp.From)
    if is_prose or not all(select.expressions for select in tree.find_all(exp.Select)):
        raise Undecided("not a query: it selects from nothing")
    return tree


def _respell(node: Node) -> None:
    if isinstance(node, exp.Identifier):
        # A quoted name keeps its case: PostgreSQL minds it, and SQLite may read it as a string.
        if not node.quoted:
            node.set("this", node.name.lower())
        elif node.name.isidentifier() and node.name.islower():
            node.set("quoted", False)
    elif isinstance(node, exp.Count) and isinstance(node.this, exp.Literal):
        node.set("this", exp.Star())
    elif isinstance(node, exp.HexString | exp.BitString):  # x'10' would be written as 16
        node.replace(
            exp.func(
                node.key, str(bool(node.args.get("is_integer"))), exp.Literal.string(node.name)
            )
        )
    elif isinstance(node, exp.Ordered) and not node.args.get("desc"):
        node.set("desc", None)
    elif isinstance(node, exp.Join) and node.kind in ("INNER", "OUTER", "CROSS"):
        node.set("kind", None)


def _rename_ctes(tree: Node) -> None:
    ctes = list(tree.find_all(exp.CTE))
    if len({cte.alias for cte in ctes}) < len(ctes):
        return
    for number, cte in enumerate(ctes):
        clause = cte.parent
        assert clause and clause.parent
        tables = [t for t in clause.parent.find_all(exp.Table) if t.name == cte.alias and not t.db]
        # Inside the WITH, up to its own body, the name may still mean a real table.
        early = {id(t) for c in clause.expressions[: (cte.index or 0) + 1] for t in c.walk()}
        if clause.args.get("recursive") or not any(id(table) in early for table in tables):
            for table in tables:
                table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this))
                table.set("this", exp.to_identifier(f"_with{number}"))
            cte.args["alias"].set("this", exp.to_identifier(f"_with{number}"))


def _drop_output_aliases(select: exp.Select) -> None:
    """Put each aliased expression where its alias was used, unless a name is needed outside."""
    if select.find_ancestor(exp.From, exp.Join, exp.CTE):
        return
    if (union := select.find_ancestor(exp.SetOperation)) and union.args.get("order"):
        return
    outputs = [node for node in select.expressions if isinstance(node, exp.Alias)]
    by_name = {output.alias: output for output in outputs}
    uses = [
        (column, output)
        for column in select.find_all(exp.Column)
        if (output := by_name.get(column.name))
        and not column.table
        and column.find_ancestor(exp.Alias) is not output
    ]
    if len(by_name) < len(outputs) or not all(_means_the_alias(*use, select) for use in uses):
        return
    for use, output in uses:
        use.replace(output.this.copy())
    select.set("expressions", [output.unalias() for output in select.expressions])


def _means_the_alias(use: exp.Column, output: exp.Alias, select: exp.Select) -> bool:
    # ORDER BY 2 is a position, so a constant cannot stand in for its alias.
    if use.parent_select is not select or isinstance(output.this, exp.Literal):
        return False
    # Anywhere but as a whole term of ORDER BY, a table's column of that name would come first.
    return isinstance(use.parent, exp.Ordered) and use.parent.parent is select.args.get("order")


def _sources(select: exp.Select) -> list[Node]:
    clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
    return [clause.this for clause in clauses if clause]


def _rename_sources(selects: list[exp.Select]) -> None:
    """Name each source for its table and its depth, and requalify the columns to match."""
    renamed: dict[int, dict[str, str]] = {}
    for select in selects:
        seen: Counter[str] = Counter()
        names = renamed[id(select)] = {}
        for source in _sources(select):
            if source.args.get("joins") or not source.alias_or_name:
                continue
            stem = source.name if isinstance(source, exp.Table) else "_query"
            seen[stem] += 1
            name = names[source.alias_or_name] = f"{stem}_{len(_scopes(select))}_{seen[stem]}"
            columns = source.args["alias"].columns if source.args.get("alias") else None
            source.set("alias", exp.TableAlias(this=exp.to_identifier(name), columns=columns))
    for column in selects[0].root().find_all(exp.Column) if selects else ():
        for depth, scope in enumerate(_scopes(column)):
            if new_name := renamed[id(scope)].get(column.table):
                is_plain = depth == 0 and len(_sources(scope)) == 1
                if is_plain and column.is_star:
                    column.replace(exp.Star())
                is_plain = is_plain and all(o.alias != column.name for o in scope.expressions)
                column.set("table", None if is_plain else exp.to_identifier(new_name))
                break


def _scopes(node: Node) -> list[exp.Select]:
    """The selects around a node, the nearest first."""
    select = node.parent_select
    return [select, *_scopes(select)] if select else []


def _order_operands(comparison: exp.Binary) -> None:
    sides = [comparison.left, comparison.right]
    if all(isinstance(side, exp.Column | exp.Literal) for side in sides):
        sides.sort(key=lambda side: (isinstance(side, exp.Literal), side.sql(comments=False)))
        comparison.set("this", sides[0])
        comparison.set("expression", sides[1])


def _terms(condition: Node | None) -> list[Node]:
    if condition is None:
        return []
    while isinstance(condition, exp.Paren):
        condition = condition.this
    if isinstance(condition, exp.And):
        return _terms(condition.left) + _terms(condition.right)
    return [condition]


def _fold_joins(select: exp.Select) -> None:
    """Write inner joins as a sorted list of tables with sorted conditions."""
    joins = select.args.get("joins") or []
    where = select.args.get("where")
    terms = _terms(where.this if where else None)
    if joins and not any(j.side or j.kind or j.method or j.args.get("using") for j in joins):
        terms += [term for join in joins for term in _terms(join.args.get("on"))]
        sources = _sources(select)
        # The order of the tables is the order of the columns of `*`.
        if not any(isinstance(output, exp.Star) for output in select.expressions):
            sources.sort(key=lambda source: source.sql(comments=False))
        select.set("from_", exp.From(this=sources[0]))
        select.set("joins", [exp.Join(this=source) for source in sources[1:]])
    by_text = {term.sql(comments=False): term for term in terms if term != exp.true()}
    ordered = [by_text[text] for text in sorted(by_text)]
    select.set("where", exp.Where(this=exp.and_(*ordered, copy=False)) if ordered else None)
