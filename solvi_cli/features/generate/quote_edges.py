"""Where a quote may start or end: never inside a word or a number."""

import re
import unicodedata

from solvi_cli.values.numbers import numbers_in
from solvi_cli.values.units import CURRENCY

# Scripts written without spaces (Thai, Lao, Myanmar, Khmer, kana, Han) show no word boundary.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uff66-\uff9f"
INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_CONTEXT = 64  # characters to look at on each side
_HERE = "\0"  # marks the place in the patterns below

_TWO_LETTERS = re.compile("[A-Za-z]{2}")
_HYPHEN, _LINE_END = r"[-‐‑\xad]", r"\ *[\r\n\f]\s*"
_INSIDE_A_WORD = re.compile(
    rf"""n \0 ['’]t\b | n['’] \0 t\b
       | (?i: \b(?:non|un|anti) (?: {_HYPHEN}\0 | \0{_HYPHEN} ) \w )
       | (?i: \b(?:dix|vingt|(?:tre|(?:quar|cinqu|soix)a)nte|cent) (?: -\0 | \0- ) \w  # vingt-cinq
            | \b[a-z]+[ei]nta \ y\ \0 )  # treinta y cinco
       # A word that is split at the end of a line.
       | [^\W\d] (?: \0{_HYPHEN}{_LINE_END} | {_HYPHEN}\0{_LINE_END} | {_HYPHEN}{_LINE_END}\0 )
         [a-zß-ÿа-я]""",
    re.VERBOSE,
)
_KOREAN_PARTICLES = (
    "은 는 이 가 을 를 의 에 에서 에게 께 께서 한테 로 으로 와 과 도 만 부터 까지 보다 처럼 마다 "
    "조차 밖에 나 랑 하고 라고 라는 며 고 다 서 써 인 입니다 예요 에요 "
    "였다 었다 였습니다 었습니다 씩"
)
# Seldom needed and slow to compile, so that is left to its first use.
_BETWEEN_WORDS = rf"""(?x)
         [{_UNSPACED}] \0 | \0 [{_UNSPACED}] | [^가-힣] \0 [가-힣] | [가-힣] \0 [^가-힣]
       | \0 (?:{"|".join(_KOREAN_PARTICLES.split())}){{1,3}} \b
       | \b (?: [ובלהמשכ]{{1,2}} \0 [א-ת]{{2}} | [وف]?[بلك]?(?:ال)? \0 [ء-ي]{{3}} )  # "in", "and"
       | (?: {CURRENCY} | \bRs ) \0 \d
       # A unit, as in 250mg. Not 3rd, nor 12B or 5f3a, which are names.
       | (?<![A-Za-z]) (?<!\d) \d+ \0 (?! (?i:st|nd|rd|th)\b )
         (?: [A-Za-zµμΩа-я]{{2,8}} | [ghlmstxгмLVWJNΩ] ) [23²³]? \b"""


def is_edge(text: str, at: int) -> bool:
    if at and _TWO_LETTERS.match(text, at - 1):
        return False
    before, after = text[max(0, at - _CONTEXT) : at], text[at : at + _CONTEXT]
    if _INSIDE_A_WORD.search(_marked(before, after)):
        return False
    before, after = (re.sub(f"[{INVISIBLE}]", "", side) for side in (before, after))
    if not before or not after:
        return True
    if unicodedata.category(after[0])[0] == "M":  # an accent on the letter before
        return False
    in_word = _is_letter(before[-1]) and _is_letter(after[0])
    if in_word and not re.search(_BETWEEN_WORDS, _marked(before, after)):
        return False
    spans = (n.as_loss or (n.start, n.end) for n in numbers_in(before + after))
    return not any(start < len(before) < end for start, end in spans)


def _marked(before: str, after: str) -> str:
    return _HERE.join(side.replace(_HERE, " ") for side in (before, after))


def _is_letter(character: str) -> bool:
    return character == "_" or unicodedata.category(character)[0] in "LNM"
