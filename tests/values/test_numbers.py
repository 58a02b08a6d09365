"""One grammar: whoever reads a number reads all of it, and to the same value."""

import random
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

from solvi_cli.errors import Undecided
from solvi_cli.keys import number
from solvi_cli.parsers import decimal_mark, last_number
from solvi_cli.values.numbers import numbers_in
from solvi_cli.values.spelling import read_number

SCRIPTS = ["0123456789"] * 4 + ["０１２３４５６７８９", "٠١٢٣٤٥٦٧٨٩", "०१२३४५६७८९"]
STYLES = [
    (",", "."),
    (".", ","),
    ("'", "."),
    ("’", "."),
    ("\u00a0", ","),
    ("\u202f", "."),
    (" ", ","),
]


def amount(rng):
    """A value, and how a spreadsheet somewhere would write it."""
    value = Decimal(rng.randrange(1, 10 ** rng.randint(1, 25))).scaleb(-2)
    marks = dict(zip(map(ord, ",."), rng.choice(STYLES), strict=True))
    digits = f"{value:,f}".translate(marks | str.maketrans(SCRIPTS[0], rng.choice(SCRIPTS)))
    sign = rng.choice(["", "", "-", "−", "–"])
    return -value if sign else value, sign + digits


def formula(rng):
    """A value, and how a worked solution would write it."""
    whole, above, below, power = rng.randint(1, 999), rng.randint(1, 7), 8, rng.randint(-9, 9)
    raised = str(power).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    mixed, scaled = whole + Fraction(above, below), whole * Fraction(10) ** power
    return rng.choice(
        [
            (mixed, f"{whole} {above}/{below}"),
            (mixed, rf"{whole}\frac{above}{below}"),
            (mixed, rf"{whole} \dfrac{{{above}}}{{{below}}}"),
            (whole + Fraction(3, 4), f"{whole}¾"),
            (scaled, rf"{whole} \times 10^{{{power}}}"),
            (scaled, f"{whole}×10{raised}"),
            (scaled, f"{whole}E{power}"),
            (whole * 1000 + 500, rf"{whole}\,500"),
            (whole * 1000 + 500, f"{whole}{{,}}500"),
            (whole * 10**6, f"{whole} million"),
        ]
    )


def test_tables_keys_and_replies_read_an_amount_alike():
    rng = random.Random(1)
    for _ in range(1000):
        value, written = amount(rng)
        assert Decimal(read_number(written)) == number(written) == value, written
        assert Decimal(read_number(f"EUR {written}")) == value, written
        assert last_number(f"Of 3 items, the total is {written}.") == value, written


def test_a_formula_is_one_number():
    rng = random.Random(2)
    for _ in range(1000):
        value, written = formula(rng)
        assert last_number(rf"Step 2: so $\boxed{{{written}}}$") == number(written) == value, (
            written
        )


def test_in_noise_every_digit_is_in_one_number_and_readers_never_disagree():
    pieces = [*"0123456789" * 2, *"-−+.,'/:()$€ eEkx^²½万", " ", r"\,", r"\frac", "{", "}", "10^"]
    rng, compared = random.Random(3), 0
    for _ in range(5000):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 8)))
        covered = [at for found in numbers_in(text) for at in range(found.start, found.end)]
        assert covered == sorted(set(covered)), text
        assert all(at in covered for at, sign in enumerate(text) if sign.isdecimal()), text
        with suppress(ValueError, Undecided):
            if isinstance(key := number(text), Decimal):
                assert last_number(text) == key, text
                assert Decimal(read_number(text)) == key, text
                compared += 1
    assert compared > 300


def test_a_text_shows_its_decimal_mark():
    assert decimal_mark("Nr. 4.1 vom 03.04.2026: 1.200,00 und 350,00") == "comma"
    assert decimal_mark("1,200.00 for (10,15)") == "point"
    assert decimal_mark("1.200 or 1,200 or 7") is None
