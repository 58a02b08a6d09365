"""Model-written SQL as sqlglot's trees, with functions and types as they were written.

sqlglot translates between engines, so it would read DECIMAL as REAL, or a cast to DATE as `date()`.
The engine itself may tell them apart.
"""

from collections.abc import Iterator
from itertools import pairwise

import sqlglot
from sqlglot import Dialect, exp
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import Token, TokenType


def parse(query: str, dialect: str) -> list[exp.Expr] | None:
    """The statements, or None if they do not parse."""
    grammar = Dialect.get_or_raise(dialect)
    parser = grammar.parser()
    try:
        tokens = list(_casts_as_calls(grammar.tokenize(query)))
        _hide_functions(tokens, parser)
        parsed = parser.parse(tokens, query)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None
    return [node for node in parsed if node and not isinstance(node, exp.Semicolon)]


def _casts_as_calls(tokens: list[Token]) -> Iterator[Token]:
    """CAST(a AS REAL) becomes `cast_to(a, 'real')`."""
    opened_by: list[Token] = []  # what stands before each bracket that is open
    rest, last = iter(tokens), Token.var("")
    for token in rest:
        kind = token.token_type
        if kind == TokenType.ALIAS and opened_by and opened_by[-1].text.lower() == "cast":
            opened_by.pop().text = "cast_to"
            yield from (Token(TokenType.COMMA, ","), Token.string(" ".join(_until_closed(rest))))
            token = Token(TokenType.R_PAREN, ")")
        elif kind == TokenType.L_PAREN:
            opened_by.append(last)
        elif kind == TokenType.R_PAREN and opened_by:
            opened_by.pop()
        yield (last := token)


def _until_closed(tokens: Iterator[Token]) -> Iterator[str]:
    depth = 1
    for token in tokens:
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
        if not depth:
            return
        yield token.text.lower()
    raise sqlglot.errors.ParseError("a bracket is not closed")


def _hide_functions(tokens: list[Token], parser: Parser) -> None:
    """Under a name that sqlglot does not know, a call is left as it is."""
    for token, following in pairwise(tokens):
        name = token.text.upper()
        is_name = token.token_type == TokenType.VAR or token.token_type in parser.TYPE_TOKENS
        has_own_syntax = name in parser.FUNCTION_PARSERS or name in ("COUNT", "ARRAY")
        is_call = following.token_type == TokenType.L_PAREN and name in parser.FUNCTIONS
        if is_name and is_call and not has_own_syntax:
            token.token_type, token.text = TokenType.VAR, f"{name}_"
