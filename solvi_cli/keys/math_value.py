"""The value of a maths answer, as text: exact if it is rational, else from 300 digits.

An expression with variables is known by its values at a few fixed points. Every step has a limit
on size in place of a clock, so the key is the same on any machine, and on any thread.
"""

import math
import operator
import threading
from collections.abc import Callable, Iterator
from fractions import Fraction
from hashlib import sha256
from typing import Any

import mpmath  # type: ignore[import-untyped]
from lark import LarkError, Token, Transformer, Tree, v_args

from solvi_cli.keys.math_syntax import parse

Node = Tree[Token]
Value = Any  # a Fraction, or one of mpmath's real or complex numbers

_mp = mpmath.MPContext()
_mp.dps = 300
_in_use = threading.Lock()  # mpmath's functions change the context's precision while they run
_NOISE = _mp.mpf(10) ** -200
_LARGEST_INEXACT = 10**60
_MOST_BITS = 12_000
_POINTS = (Fraction(1, 2), Fraction(-3, 2), Fraction(7))  # about where the variables are set
_REVERSED = {">": "<", "≥": "≤"}


def value_of(text: str) -> str | None:
    """None if the text cannot be read, or is too large to work out."""
    with _in_use:
        try:
            return _described(parse(text))
        except (LarkError, ArithmeticError, ValueError, RecursionError):
            return None


def _described(node: Node | Token) -> str:
    if isinstance(node, Token):
        return str(node)
    match node.data, node.children:
        case "items", [Tree("set", [_, Tree() as items, _])]:  # {1, 2} are the solutions 1 and 2
            return _described(items)
        case "items", items:  # in any order
            return ", ".join(sorted(text for item in items for text in _alternatives(item)))
        case "set", [_, items, _]:
            return f"{{{_described(items)}}}"
        case "union", parts:
            return " ∪ ".join(sorted(map(_described, parts)))
        case "bracket" | "matrix", parts:
            return " ".join(map(_described, parts))
        case "relation", parts:
            terms = list(map(_described, parts))
            if terms[1::2] == ["="]:
                terms[::2] = sorted(terms[::2])
            elif _REVERSED.keys() >= set(terms[1::2]):
                terms = [_REVERSED.get(term, term) for term in reversed(terms)]
            return " ".join(terms)
    (only,) = _alternatives(node)
    return only


def _alternatives(node: Any) -> Iterator[str]:
    """One value, or with ± two."""
    if node.data in ("set", "union", "bracket", "matrix", "relation"):
        yield _described(node)
        return
    signs = sum(each.data in ("add_or_subtract", "either_sign") for each in node.iter_subtrees())
    if signs > 1:
        raise ValueError("the signs may go together or not")
    for sign in (1, -1)[: signs + 1]:
        values = [_written(_Arithmetic(point, sign).transform(node)) for point in _POINTS]
        yield values[0] if len(set(values)) == 1 else f"expression {_digest(str(values))[:24]}"


@v_args(inline=True)
class _Arithmetic(Transformer[Token, Value]):
    def __init__(self, point: Fraction, sign: int) -> None:
        super().__init__(visit_tokens=False)
        self._point, self._sign = point, sign

    def __default__(self, data: str, children: Any, meta: Any) -> Value:
        raise ValueError(f"a {data} is not a number")

    def number(self, digits: str) -> Value:
        return Fraction(digits)

    def name(self, name: str) -> Value:
        if constant := {r"\pi": _mp.pi, "e": _mp.e, "i": _mp.j}.get(name):
            return +constant
        offset = int(_digest(name.replace("{", "").replace("}", "") + str(self._point))[:10], 16)
        return self._point * (1 + Fraction(offset, 16**10))

    def add(self, left: Value, right: Value) -> Value:
        return _apply(operator.add, left, right, may_cancel=True)

    def subtract(self, left: Value, right: Value) -> Value:
        return self.add(left, -right)

    def add_or_subtract(self, left: Value, right: Value) -> Value:
        return self.add(left, self.either_sign(right))

    def either_sign(self, value: Value) -> Value:
        return value * self._sign

    def negate(self, value: Value) -> Value:
        return -value

    def multiply(self, left: Value, right: Value) -> Value:
        return _apply(operator.mul, left, right)

    def divide(self, left: Value, right: Value) -> Value:
        return _apply(operator.truediv, left, right)

    def raise_to(self, base: Value, exponent: Value) -> Value:
        if not (isinstance(exponent, Fraction) and exponent.denominator == 1):
            exponent = _inexact(exponent)
        elif isinstance(base, Fraction) and (_bits(base) - 1) * abs(exponent) > _MOST_BITS:
            raise OverflowError
        return _apply(operator.pow, base, exponent)

    def root(self, degree: Value, value: Value) -> Value:
        degree = Fraction(2) if degree is None else degree
        if isinstance(degree, Fraction) and degree % 2 == 1 and not value.imag and value.real < 0:
            return -self.root(degree, -value)
        return self.raise_to(value, self.divide(Fraction(1), degree))

    def factorial(self, value: Value) -> Value:
        return Fraction(math.factorial(_count(value)))

    def binomial(self, total: Value, chosen: Value) -> Value:
        return Fraction(math.comb(_count(total), _count(chosen)))

    def function(self, name: str, base: Value, power: Value, value: Value) -> Value:
        if (base is not None and name != r"\log") or (power is not None and power not in range(9)):
            raise ValueError("sin^-1 is no power")
        work = getattr(_mp, name[1:].replace("arc", "a"))
        result = _apply(work, _inexact(value), may_cancel=name != r"\exp")
        if name == r"\log":  # with no base it may be 10 or e, so it equals neither
            base = self.name("base") if base is None else base
            result = self.divide(result, _apply(_mp.ln, _inexact(base), may_cancel=True))
        return result if power is None else self.raise_to(result, power)


def _apply(work: Callable[..., Value], *values: Value, may_cancel: bool = False) -> Value:
    """`may_cancel`: a tiny result is what rounding left of a zero."""
    if all(isinstance(value, Fraction) for value in values):
        if _bits(exact := work(*values)) > _MOST_BITS:
            raise OverflowError
        return exact
    result = work(*map(_inexact, values))
    return _mp.chop(_inexact(_mp.chop(result, _NOISE) if may_cancel else result), _NOISE)


def _inexact(value: Value) -> Value:
    number = _mp.mpf(value.numerator) / value.denominator if isinstance(value, Fraction) else value
    if number and not 1 / _LARGEST_INEXACT < abs(number) < _LARGEST_INEXACT:
        raise OverflowError
    return number


def _bits(value: Fraction) -> int:
    return max(abs(value.numerator), value.denominator).bit_length()


def _count(value: Value) -> int:
    if not (isinstance(value, Fraction) and value.denominator == 1 and 0 <= value <= 1000):
        raise OverflowError
    return int(value)


def _written(value: Value) -> str:
    if isinstance(value, Fraction):
        return str(value)
    if value.imag:
        return f"{_written(value.real)} + {_written(value.imag)} i"
    exact = Fraction(_mp.nstr(value.real, 280))
    if abs((nearest := exact.limit_denominator(_LARGEST_INEXACT)) - exact) < 1e-200:
        return str(nearest)
    return f"{_mp.nstr(value.real, 12)}… {_digest(_mp.nstr(value.real, 150))[:12]}"


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()
