"""Numbers in English words."""

from fractions import Fraction

_SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
VALUES = {word: n for n, word in enumerate(_SMALL)} | dict(
    zip(_TENS, range(20, 100, 10), strict=True)
)
SCALES = {
    "dozen": 12,
    "hundred": 100,
    "thousand": 10**3,
    "lakh": 10**5,
    "million": 10**6,
    "crore": 10**7,
    "billion": 10**9,
    "trillion": 10**12,
}


def read_words(words: list[str]) -> Fraction:
    """The number that lower-case words spell. "three four" spells none: ValueError."""
    words = ["one" if word == "a" else word for word in words]
    if "point" not in words:
        return Fraction(_whole(words))
    point = words.index("point")
    scale = SCALES[words.pop()] if words[-1] in SCALES else 1
    digits = "".join(str(_SMALL[:10].index(word)) for word in words[point + 1 :])
    return (_whole(words[:point]) + Fraction(int(digits), 10 ** len(digits))) * scale


def _whole(words: list[str]) -> int:
    if scales := [word for word in words if word in SCALES]:
        largest = max(scales, key=SCALES.__getitem__)
        at = words.index(largest)
        after = words[at + 1 :]
        rest = _whole(after[after[0] == "and" :]) if after else 0
        # "five hundred and six hundred" is two numbers.
        if rest < SCALES[largest]:
            return _whole(words[:at]) * SCALES[largest] + rest
    else:
        match [VALUES.get(word) for word in words]:
            case [int(value)]:
                return value
            case [int(tens), int(ones)] if tens >= 20 and 0 < ones < 10:
                return tens + ones
    raise ValueError("the words spell no one number")
