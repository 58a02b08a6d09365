"""Keeping a database's password out of the records that hold its URL."""

from typing import TypeVar, cast

from solvi_cli.values.jsontext import dumps, loads

T = TypeVar("T")


def masked(tree: T) -> T:
    """An encoded tree with `***` for the password of every PostgreSQL URL in it."""
    text = dumps(tree)
    if b"postgres" not in text:
        return tree
    from solvi_cli.sql.postgres import without_passwords

    return cast(T, loads(without_passwords(text)))
