"""Ready `parse:` functions. Each takes a reply's text, and raises ValueError to reject it."""

import re
import textwrap
from decimal import Context, Decimal

from solvi_cli.values.numerals import shortest

_OPENING = re.compile(
    r"(?P<fence>`{3,}|(?<!~)~{3,}+(?=[\w \t]*+$))(?P<info>[^\n]*?)(?P<closed>(?P=fence)|$)",
    re.MULTILINE,
)
_LANGUAGE = re.compile(r"(sql|sqlite|postgresql|json|python|py|yaml|bash|sh)\s+", re.IGNORECASE)


def _blocks(text: str) -> list[tuple[str, str]]:
    """The language and the content of each fenced block."""
    blocks, position = [], 0
    while opening := _OPENING.search(text, position):
        fence, info = opening.group("fence", "info")
        if opening["closed"]:
            tag = _LANGUAGE.match(info)
            blocks.append((tag[1].lower(), info[tag.end() :]) if tag else ("", info))
            position = opening.end()
            continue
        # A fence with text on both sides is part of the code.
        run = f"(?<!{fence[0]}){fence}{fence[0]}*+"
        closing = re.compile(rf"^[ \t]*{run}|{run}(?!\S)", re.MULTILINE).search(text, opening.end())
        if closing is None:
            raise ValueError("a code block is not closed; the reply may have been cut short")
        language = info.split()[0].lower() if info.strip() else ""
        blocks.append((language, text[opening.end() : closing.start()]))
        position = closing.end()
    return blocks


def code_block(text: str, *, language: str | None = None) -> str:
    """The code in a Markdown fence, or the whole reply if it has none.

    Of several blocks it is the last in `language`, by default the first language named: a
    correction follows its draft, and sample output is seldom in the same language.
    """
    text = text.replace("\r\n", "\n")
    if blocks := _blocks(text):
        wanted = (language or next((tag for tag, _ in blocks if tag), "")).lower()
        tagged = [code for tag, code in blocks if tag == wanted]
        if not (found := tagged or [code for tag, code in blocks if not tag]):
            raise ValueError(f"the reply has no {language} block")
        text = found[-1]
    if code := textwrap.dedent(text).strip():
        return code
    raise ValueError("the reply has no code")


_NUMBER = re.compile(
    r"""
    (?P<minus> (?<![\w)\]}%-]) [-−–] (?:\\?[$€£¥])? )?
    (?: \\[dt]?frac \{(?P<above>-?\d+)\} \{(?P<below>\d+)\}
      | (?<![\d.]) (?<![^\W\d]\^) (?<![^\W\d]\^\{) (?!(?<=[A-Z])\d\b)  # m^2, CO2
        (?P<digits> (?: \d{1,3} (?:,\d{3})+ (?!\d) | \d+ ) (?:\.\d+)? | (?<!\w)\.\d+ )
        (?P<exponent> [eE][-+]?\d{1,3} (?!\d) )?
        (?: / (?P<divisor>\d+) )?
    )
    """,
    re.VERBOSE,
)


def last_number(text: str) -> Decimal:
    """The last number written in digits, with its sign: "so she owes -$1,250.50." is -1250.5."""
    # A full stop before a digit may end a sentence, and TeX writes 1,000 as 1{,}000.
    plain = re.sub(r"(?<=[^\W\d]|\.)\.(?=\d)", ". ", text).replace("{,}", ",")
    found = list(_NUMBER.finditer(plain))
    if not found:
        raise ValueError("the reply has no number")
    last = found[-1]
    number = Decimal(last["above"] or last["digits"].replace(",", "") + (last["exponent"] or ""))
    if divisor := last["below"] or last["divisor"]:
        if not Decimal(divisor):
            raise ValueError("the last number divides by zero")
        number = Context(prec=28).divide(number, Decimal(divisor))
    return shortest(number.copy_negate() if last["minus"] else number)
