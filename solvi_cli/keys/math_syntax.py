"""Parsing a maths answer. Nothing is worked out here, so no answer can make it slow."""

import re
from functools import cache

from lark import Lark, Token, Tree

_GRAMMAR = r"""
?start: items
items: relation ("," relation)*
?relation: union (RELATION union)*
?union: sum ("\\cup" sum)*
?sum: product | sum "+" product -> add | sum "-" product -> subtract
    | sum "±" product -> add_or_subtract | "±" product -> either_sign
?product: signed | product "*" signed -> multiply
    | product "/" power -> divide | product "/" negative -> divide  // 1/2x is left unread
?signed: factors | "-" factors -> negate | "+" factors
negative: "-" power -> negate
?factors: power | factors raised -> multiply
?power: raised | number | number "^" exponent -> raise_to | number "!" -> factorial
?raised: atom | atom "^" exponent -> raise_to | atom "!" -> factorial
?exponent: argument | "(" sum ")" | "-" number -> negate
?argument: "{" sum "}" | number | name
?atom: name | "{" sum "}" | "(" sum ")" | "[" sum "]"
    | "\\frac" argument argument -> divide
    | "\\binom" argument argument -> binomial
    | "\\sqrt" ["[" sum "]"] (argument | "(" sum ")") -> root
    | FUNCTION ["_" argument] ["^" argument] "(" sum ")" -> function
    | bracket
!bracket: ("(" | "[") sum ("," sum)+ (")" | "]")
    | "\\{" items "\\}" -> set
    | "⟦" sum (("&" | "\\\\") sum)* "⟧" -> matrix
number: NUMBER
name: NAME

NUMBER: /(0|[1-9][0-9]*)(\.[0-9]+)?(?![0-9])|\.[0-9]+/
NAME: /(\\(pi|infty|alpha|beta|gamma|delta|theta|lambda|mu|sigma|phi|omega)(?![a-z])|[A-Za-z])/ SUB?
SUB: /_([A-Za-z0-9]|\{[A-Za-z0-9]+\})/
FUNCTION: /\\((arc)?(sin|cos|tan)|cot|sec|csc|sinh|cosh|tanh|ln|log|exp)(?![a-z])/
RELATION: /[=<>≤≥≠]/
%ignore /\s+/
"""
_FUNCTION = r"\\(?:(?:arc)?(?:sin|cos|tan)h?|cot|sec|csc|ln|log|exp)(?:[_^](?:\d|\{\d+\}))?"
# In order, the other spellings of what the grammar reads.
_RESPELLINGS = [
    (r"(?<![\\A-Za-z])(?=(?:sqrt|pi|sin|cos|tan|ln|log|exp)(?![A-Za-z]))", r"\\"),
    ("π", r"\\pi "),
    ("∞", r"\\infty "),
    ("√", r"\\sqrt "),
    ("∪", r"\\cup "),
    ("²", "^{2}"),
    ("³", "^{3}"),
    (r"\*\*", "^"),
    (r"\\cdot(?!s)|\\times|[×·⋅]", "*"),
    (r"\\div|÷", "/"),
    (r"\\pm(?![a-z])", "±"),
    (r"\\le(?:q|qslant)?(?![a-z])|<=", "≤"),
    (r"\\ge(?:q|qslant)?(?![a-z])|>=", "≥"),
    (r"\\neq?(?![a-z])", "≠"),
    (r"\\begin\{[pb]matrix\}", "⟦"),
    (r"(?:\\\\\s*)?\\end\{[pb]matrix\}", "⟧"),
    (r"\\frac\s*(\d)", r"\\frac{\1}"),
    (r"(?<![\w.^_}])(\d+)\s*(\\frac\{\d+\}\{\d+\})", r"(\1+\2)"),
    (rf"({_FUNCTION})\s*\{{([^{{}}]*)\}}(?!\s*\^)", r"\1(\2)"),
    (rf"({_FUNCTION})\s*(\d*+(?:[a-z]|\\theta)|\d++)(?!\s*[\w^/.!(])", r"\1(\2)"),
]
_REPEATING = re.compile(r"(\d*)\.(\d*)\\overline\{(\d+)\}")


def parse(text: str) -> Tree[Token]:
    """Raises ValueError, or one of Lark's errors."""
    if not re.search(r"[<>≤≥≠]|\\[lgn]e", text):  # "x < 1 or x > 2" is not "x < 1 and x > 2"
        text = re.sub(r",?\s*\b(?:and|or)\b", ",", text)
    text = _REPEATING.sub(_as_fraction, text)
    for pattern, spelling in _RESPELLINGS:
        text = re.sub(pattern, spelling, text)
    if re.search(r"(?<![\\A-Za-z])[A-Za-z]{4}", text):
        raise ValueError("a word is no product of its letters")
    return _parser().parse(text)


def _as_fraction(decimal: re.Match[str]) -> str:
    whole, fixed, repeated = decimal.groups()
    above = int(whole + fixed + repeated) - int(f"0{whole}{fixed}")
    return f"({above}/{'9' * len(repeated)}{'0' * len(fixed)})"


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")
