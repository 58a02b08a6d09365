"""The names of currencies and units. Spellings are joined; nothing is converted."""

import re

CURRENCY_SIGNS = {
    "$": "USD", "US$": "USD", "C$": "CAD", "CA$": "CAD", "A$": "AUD", "AU$": "AUD", "NZ$": "NZD",
    "HK$": "HKD", "S$": "SGD", "R$": "BRL", "MX$": "MXN", "€": "EUR", "£": "GBP", "¥": "JPY",
    "₹": "INR", "₩": "KRW", "₽": "RUB", "₺": "TRY", "₪": "ILS", "₿": "BTC",
}  # fmt: skip
CURRENCIES = {
    *CURRENCY_SIGNS.values(),
    *("AED", "ARS", "CHF", "CLP", "CNY", "COP", "CZK", "DKK", "EGP", "HUF", "IDR", "MYR", "NGN"),
    *("NOK", "PHP", "PLN", "RON", "SAR", "SEK", "THB", "TWD", "UAH", "VND", "ZAR"),
}
_CODES = sorted(name.replace("$", "[$]") for name in {*CURRENCY_SIGNS, *CURRENCIES} if name[1:])
_SYMBOLS = "".join(sign for sign in CURRENCY_SIGNS if not sign[1:])
# A pattern. Codes may be in any case, unless that makes them a word.
CURRENCY = rf"(?:[{_SYMBOLS}]|(?<![A-Za-z])(?![Tt]ry|[Cc]op|Ron)(?i:{'|'.join(_CODES)}))"
# A sign that several currencies write gives way to a code after the number: "$5 CAD".
SHARED_SIGNS = {
    "$": {"CAD", "AUD", "NZD", "HKD", "SGD", "MXN", "TWD", "ARS", "CLP", "COP"},
    "¥": {"CNY"},
}

_SPELLINGS = {
    "USD": "dollar, us dollar, u.s. dollar, buck",
    "CAD": "canadian dollar",
    "AUD": "australian dollar",
    "EUR": "euro",
    "GBP": "pound, pound sterling, british pound, sterling",
    "JPY": "yen, japanese yen",
    "CNY": "yuan, rmb",
    "INR": "rupee, indian rupee",
    "CHF": "swiss franc",
    "%": "percent, per cent, pct",
    "mm": "millimeter, millimetre",
    "cm": "centimeter, centimetre",
    "m": "meter, metre",
    "km": "kilometer, kilometre, km, kms",
    "mi": "mile",
    "ft": "foot, feet",
    "inch": "inche",
    "mg": "milligram",
    "g": "gram",
    "kg": "kilogram, kilo, kg, kgs",
    "lb": "lb, lbs",
    "oz": "ounce",
    "ml": "milliliter, millilitre",
    "l": "liter, litre, l",
    "ms": "millisecond",
    "s": "second, sec",
    "min": "minute, min",
    "h": "hour, hr, hrs",
    "day": "day",
    "year": "yr, yrs",
    "°": "degree, deg",
    "per": "/",
}
_NAMES = {
    **{word: name for name, words in _SPELLINGS.items() for word in words.split(", ")},
    **{word.lower(): CURRENCY_SIGNS.get(word, word) for word in (*CURRENCY_SIGNS, *CURRENCIES)},
}


def unit_words(text: str) -> list[str]:
    """The words of a unit, each in its one spelling: "Euros/hr" is EUR per h."""
    # Short words keep their case, since mW is not MW.
    words = [
        word.lower().removesuffix("s") if len(word) > 3 else word
        for word in re.findall(r"[^\s/]+|/", text)
    ]
    named = []
    while words:
        length = 2 if " ".join(words[:2]).lower() in _NAMES else 1
        phrase, words = " ".join(words[:length]), words[length:]
        named.append(_NAMES.get(phrase.lower(), phrase))
    return named
