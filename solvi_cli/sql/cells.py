"""One spelling for the cells that are the same value. It works on a column at a time, for speed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from typing import Any
from uuid import UUID

from msgspec import ValidationError, convert, msgpack

from solvi_cli.values.numerals import shortest

# A float sum depends on the order of its terms, so floats are compared to this many significant
# digits, and at least to the cent.
_DIGITS, _LEAST_DECIMALS = 10, 2
_SMALLEST_ROUNDED, _LARGEST_ROUNDED = -290, 13  # as powers of ten
# Not a half, or a value such as 0.5 of the last digit would go either way with the least noise.
_ROUND_UP_FROM = 0.4871
_INT64 = 2**63

_PLAIN = frozenset({str, int, bool, bytes, type(None), date, datetime, time, timedelta, UUID})
_PLAIN_OR_FLOAT = _PLAIN | {float}
_INTS_OR_TEXTS = list[int | str | None]


def comparable(column: Sequence[Any], has_huge_ints: bool = False) -> Sequence[Any]:
    """The cells as values that MessagePack writes alike if, and only if, they are the same.

    Equal numbers are one value whatever their type; the text '1' and true are others.
    """
    if not has_huge_ints:
        with suppress(ValidationError):  # the usual case, told in half the time
            return convert(column, _INTS_OR_TEXTS)
    kinds = set(map(type, column))
    if has_huge_ints or not kinds <= _PLAIN_OR_FLOAT:
        column = list(map(_simplified, column))
        kinds = set(map(type, column))
    return _with_floats_rounded(column, kinds == {float}) if float in kinds else column


def _simplified(cell: Any) -> Any:
    if isinstance(cell, Decimal):
        return _from_decimal(cell)
    if type(cell) is int and not -_INT64 <= cell < _INT64:
        return _other("number", f"{cell:x}")
    if type(cell) in _PLAIN_OR_FLOAT:
        return cell
    if isinstance(cell, list | tuple):
        return _other("list", comparable(cell, has_huge_ints=True))
    if isinstance(cell, Mapping):
        pairs = sorted(cell.items(), key=lambda pair: str(pair[0]))
        return _other("mapping", comparable(pairs))
    return _other("text", str(cell))


def _from_decimal(number: Decimal) -> Any:
    """A decimal is exact, so it becomes a float only if rounding that loses nothing."""
    near = float(text := str(number))
    if -1e9 < near < 1e9 and len(text) <= _DIGITS + 1:
        return near
    if not number.is_finite():
        return near
    if number == number.to_integral_value():
        return _simplified(int(number))
    _, digits, exponent = shortest(number).as_tuple()
    is_quotient = int(number.as_tuple().exponent) <= -12  # cut off wherever the server chose
    fits = len(digits) <= _DIGITS or -int(exponent) <= _LEAST_DECIMALS or is_quotient
    is_small = abs(near) < 10**_LARGEST_ROUNDED
    return near if fits and is_small else _other("decimal", str(shortest(number)))


def _other(kind: str, content: Any) -> msgpack.Ext:
    return msgpack.Ext(0, msgpack.encode([kind, content]))


def _with_floats_rounded(column: Sequence[Any], only_floats: bool) -> Any:
    import numpy

    if only_floats:
        return _rounded(numpy.fromiter(column, float, len(column))).tolist()
    cells = numpy.fromiter(column, object, len(column))
    are_floats = numpy.fromiter(map(float.__instancecheck__, column), bool, len(column))
    cells[are_floats] = _rounded(cells[are_floats].astype(float))
    return cells.tolist()


def _rounded(numbers: Any) -> Any:
    """An array of floats as one of objects: rounded floats, and ints for those that are whole."""
    import numpy

    sizes, (bounds, scales) = numpy.abs(numbers), _scales()
    scale = scales[numpy.searchsorted(bounds, sizes, side="right")]
    with numpy.errstate(all="ignore"):
        near = numpy.floor(sizes * scale + (1 - _ROUND_UP_FROM)) / scale
        # Terms that cancel leave a tiny rest of few binary digits, unlike a value that is tiny.
        near[(sizes < 1e-7) & (sizes.view("int64") & (2**29 - 1) == 0)] = 0
        near = numpy.where(sizes < bounds[-1], numpy.copysign(near, numbers), numbers)
    near[near != near] = numpy.nan  # there are many
    are_whole = (near == numpy.floor(near)) & (sizes < _INT64)
    cells = near.astype(object)
    cells[are_whole] = near[are_whole].astype("int64")
    return cells


@cache
def _scales() -> tuple[Any, Any]:
    """Powers of ten, and for the numbers below each, the factor that makes the last digit a unit.

    They are read from text, since `log10` and `power` differ between processors.
    """
    import numpy

    powers = range(_SMALLEST_ROUNDED, _LARGEST_ROUNDED + 1)
    scales = [float(f"1e{max(_DIGITS - power, _LEAST_DECIMALS)}") for power in powers]
    return numpy.array([float(f"1e{power}") for power in powers]), numpy.array([*scales, 1.0])
