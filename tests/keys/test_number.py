import random
from decimal import Decimal

import pytest

from solvi_cli.errors import Undecided
from solvi_cli.keys import number

SAME = {
    (Decimal(5_000_000), "USD"): [
        *("$5,000,000", "5 million USD", "$5M", "five million dollars", "USD 5m", "US$5.0 mn"),
        *("5,000,000.00 US dollars", "$ 5 000 000", "5m dollars", "5000000$", "**$5M**"),
        *(
            "The cap is $5 million.",
            "$0.005bn",
            "$5,000k",
            "$5MM",
            "Answer: $5M USD",
            "They raised US $5M",
        ),
    ],
    (Decimal(-40), "USD"): ["-$40", "$-40", "−$40", "($40)", "minus forty dollars", "-40 USD"],
    (Decimal("1234.56"), "EUR"): ["€1,234.56", "1.234,56 €", "EUR 1\u202f234,56", "1'234.56 euros"],
    (Decimal(5), "CAD"): ["C$5", "$5 CAD", "5 Canadian dollars"],
    (Decimal("12.5"), "%"): ["12.5%", "12.50 percent", "twelve point five per cent"],
    (Decimal(5), "m"): ["5m", "5 m", "five metres"],
    (Decimal(90), "km per h"): ["90 km/h", "90 kilometres per hour"],
    (Decimal(30), "day"): ["30 days", "thirty days", "30 Days.", "30-day", "thirty (30) days"],
    Decimal(-5): ["-5", "−5", "–5", "negative five", -5, -5.0, "x = -5"],
    Decimal(0): ["0", "-0", "0.00", "zero"],
    Decimal("0.5"): ["0.5", ".5", "1/2", "5e-1", 0.5, "zero point five", r"\boxed{0.5}", "$0.5$"],
    Decimal(1200): ["1,200", "1.2k", "twelve hundred", "one thousand two hundred", "100 dozen"],
    Decimal(100_021): ["1,00,021", "a hundred thousand and twenty-one"],
    Decimal(2_500_000): ["2.5M", "two point five million", "2.500.000", "25 lakh"],
    Decimal("123456789012345678901234567890.1"): ["123,456,789,012,345,678,901,234,567,890.10"],
    "1/3": ["1/3", "2 / 6"],
}


@pytest.mark.parametrize(("written", "key"), [(w, key) for key in SAME for w in SAME[key]])
def test_spellings_of_one_amount(written, key):
    assert repr(number(written)) == repr(key)


def test_currencies_and_units_do_not_agree():
    amounts = ["5", "$5", "€5", "C$5", "5%", "5 kg", "5 g", "5 mW", "5 MW", "$5 per month", "5!"]
    amounts += ["5 m", "5 m2", "5 m^3", "5M", "5 K", "5 ms", "5 min", "5 °C", "5 °F"]
    assert len({number(amount) for amount in amounts}) == len(amounts)


def test_a_unit_can_be_assumed():
    assert number("5", unit="dollars") == number("$5") != number("€5", unit="USD")


@pytest.mark.parametrize(
    "written",
    [
        *("3 or 4", "unknown", "", "3-4", "three or four", "three four", "between 3 and 4", "1,5"),
        *("at least 5", "not 5", "< 5", "5+", "5 or more", "no one knows", "2024-01-05", "1.2.3"),
        *(
            "half a million",
            "two and a half",
            "$5 EUR",
            "--5",
            "- 5",
            "- $5",
            "XAF 5",
            "I cannot find one",
            "(5)",
            "12,34,5",
            "1 2",
        ),
        *("1/0", "2^10", "1e9999", "v2", "million", "five hundred and six hundred", "5:30"),
        *("thirty (31) days", "1 million million", "$5 and up", "0,500", "fıve", "5 ſix"),
        *(
            "12\n500",
            "12.000 €",
            "covid19",
            "one point twenty",
            "9" * 501,
            True,
            float("nan"),
            float("inf"),
            [5],
        ),
    ],
)
def test_what_is_not_one_number_casts_no_vote(written):
    with pytest.raises(Undecided):
        number(written)


def test_any_formatted_amount_reads_back_exactly():
    rng = random.Random(1)
    for _ in range(2000):
        value = Decimal(rng.randrange(10 ** rng.randint(1, 20))).scaleb(-rng.randint(0, 4))
        digits = format(value, rng.choice(["f", ",f"]))
        scale, factor = rng.choice([("", 1), ("k", 10**3), ("M", 10**6), (" billion", 10**9)])
        sign = rng.choice(["", "-", "−", "+"])
        form = rng.choice(
            ["{0}${1}", "${0}{1}", "{0}{1} USD", "USD {0}{1}", "It is {0}{1} dollars."]
        )
        written = form.format(sign, digits + scale)
        assert number(written) == (value * factor * (1 if sign in "+" else -1), "USD"), written


def test_noise_gives_an_amount_or_no_vote_and_never_drops_a_digit():
    pieces = [*"0123456789" * 2, *"-−+.,'/()$€% eEkMm^٣²İıſK", " ", " or ", "USD", " and ", "a "]
    pieces += ["five", " hundred", " million", " point ", "twenty-", "minus ", "mıllion"]
    rng = random.Random(2)
    read = 0
    for _ in range(20_000):
        written = "".join(rng.choices(pieces, k=rng.randint(1, 7)))
        try:
            key = number(written)
        except Undecided:
            continue
        read += 1
        unit = key[1] if isinstance(key, tuple) else ""
        assert not set(unit) & set("01456789"), written
    assert read > 1000
