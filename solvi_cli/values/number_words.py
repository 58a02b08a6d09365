"""Numbers in words, and the words and letters that scale a number: million, bn, 万."""

import re
from fractions import Fraction

from solvi_cli.values.units import CURRENCIES, unit_words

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
_OTHER_SCALES = {
    **dict.fromkeys(["百", "백"], 100),
    **dict.fromkeys(["千", "천", "tsd", "tausend"], 10**3),
    **dict.fromkeys(["万", "萬", "만"], 10**4),
    **dict.fromkeys(["mio", "mln", "millionen", "millones", "milioni", "milhões"], 10**6),
    **dict.fromkeys(["億", "亿", "억"], 10**8),
    **dict.fromkeys(["mrd", "milliard", "milliarde", "milliarden", "miliardi"], 10**9),
    "조": 10**12,
}
_ALL_SCALES = SCALES | _OTHER_SCALES
_SCALE_WORD = re.compile(
    rf"""(?: \$?\ ?\\text\{{\ ? | \$?\s? | - | \r\n )
         (?P<word>{"|".join(name for name in _ALL_SCALES if name[1:])}) s? (?![a-z])
       | \ ? (?P<sign> [万萬億亿] | [百千](?![克米瓦卡分]) )  # 千克 is a kilogram
       | (?P<syllable> [백천만억] | 조(?=\ ?[원\d]) )  # 제5조 is Article 5""",
    re.VERBOSE | re.IGNORECASE,
)
_SCALE_LETTERS = re.compile(r"(?ia) ?(k|m|mm|mn|mil|b|bn|t|tn)(?![\w&']|-[a-z])")
_POWERS = {"k": 3, "m": 6, "b": 9, "t": 12}

# Patterns, for re.VERBOSE. Words are joined only as a number can join them.
_THEN = r"(?:-\s*|\s+)"
_DIGIT, _SCALE = (rf"(?:{'|'.join(words)})\b" for words in (_SMALL[:10], SCALES))
_BELOW_100 = rf"(?:(?:{'|'.join(_TENS)})\b(?:{_THEN}{_DIGIT})?|(?:{'|'.join(_SMALL)})\b)"
NUMBER_WORDS = rf"""(?i: (?<![a-zÀ-ɏ]) (?: {_BELOW_100} | (?:(?:half\s)?a\s)? {_SCALE} )
    (?: {_THEN}{_SCALE}
        (?: (?: {_THEN}(?:and\s+)? | ,\s(?={_BELOW_100}\s{_SCALE}) ) {_BELOW_100} )? )*
    (?: \spoint (?:\s{_DIGIT})+ (?:\s{_SCALE})? )? )"""
FRACTION_WORDS = r"""(?i: \s+and\s+(?:an?|one|two|three)[-\s]+(?:half|thirds?|quarters?)\b
    | (?<=[a-z])-\s*(?:half|first|second(?<=ty-second)|third|quarter|fourth|fifth|sixth|seventh
                      |eighth|ninth|tenth)s?\b )"""
_HAN = "[〇零一二两兩三四五六七八九十廿百千万萬億亿壹贰貳叁參肆伍陆陸柒捌玖拾佰仟]+"
HAN_NUMBER = rf"{_HAN}(?:(?:[点點・]|分[之の]){_HAN})*"


def read_scale(text: str, at: int, is_money: bool) -> tuple[int, int]:
    """The multiplier that is written from `at` on, and where it ends."""
    scale = 1
    while word := _SCALE_WORD.match(text, at):
        if (factor := _ALL_SCALES.get(word[word.lastgroup or 0].lower(), 0)) <= scale:
            break
        scale, at = scale * factor, word.end()
    if scale == 1 and (short := _SCALE_LETTERS.match(text, at)):
        following = unit_words(text[short.end() : short.end() + 30].strip(" ."))
        # "5m" is five metres, unless it is money.
        is_money = is_money or not CURRENCIES.isdisjoint(following[:1])
        if is_money or short[0] in ("k", "K", "M", "B", "bn", " bn"):
            return 10 ** _POWERS[short[1].lower()[0]], short.end()
    return scale, at


def read_words(text: str) -> Fraction:
    """The number that English words spell. Raises ValueError if they spell none."""
    words = ["one" if word == "a" else word for word in re.split(r"[-,\s]+", text.lower())]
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
    raise ValueError("is not one number in English words")
