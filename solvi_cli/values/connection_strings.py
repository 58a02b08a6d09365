"""Texts that are, as a whole, a URL or a DSN with a password. Prose that quotes one is data."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

HIDDEN = "***"
_LONGEST = 8192  # some databases take a signed token for a password

_PASSWORD = r"(?:ssl)?(?:password|passwd|pwd)"
_SERVER = re.compile(
    r"(?:^|[\s;])(?:host|hostaddr|dbname|service|user|server|data source|dsn|uid|user id)\s*=", re.I
)
_LIBPQ_VALUE = r"'(?:[^'\\]|\\.)*+'|\S*+"
_ODBC_VALUE = r"""\{(?:[^}]|\}\})*+\}|"[^"]*+"|'[^']*+'|[^;\n]*+"""


def _form(whole: str, password: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    return re.compile(whole, re.I), re.compile(password, re.I)


# What a text of each form looks like, and where its passwords are: in the last group that matches.
_URL = _form(
    r"[a-z][\w+.:-]*://(?:[^\s/:@]*+:(?! )[^\n/@]*+@)?\S*+",
    # People leave `@` and `/` in a password unescaped, so it runs to the last `@`.
    rf"^[^/]*//[^:/@]*:(?!\d+[/?;])(.+)(?=@)|[?&]{_PASSWORD}=([^&]+)|;{_PASSWORD}=([^;]+)",
)
_ODBC = _form(
    rf"(?=.*;)(?:[\w ]++= *+(?:{_ODBC_VALUE}) *+(?:; *+|$))++",
    rf"(?:^|;) *{_PASSWORD} *= *({_ODBC_VALUE})",
)
_LIBPQ = _form(
    rf"(?:\w++ *+= *+(?:{_LIBPQ_VALUE}) *+)++", rf"(?:^| ){_PASSWORD} *= *({_LIBPQ_VALUE})"
)


def stand_ins_for(text: str) -> Iterator[tuple[str, str]]:
    """The connection string beside its form with `***`, and then each password by itself."""
    text = text.strip()
    if len(text) > _LONGEST:
        return
    forms = (_URL, _ODBC, _LIBPQ) if _SERVER.search(text) else (_URL,)
    found = [m for whole, inner in forms if whole.fullmatch(text) for m in inner.finditer(text)]
    spans = {match.span(match.lastindex or 0) for match in found if match[match.lastindex or 0]}
    shown, limit = text, len(text)
    for start, end in sorted(spans, key=lambda span: (-span[1], span[0])):
        if end <= limit:  # else two forms have found the same one
            shown, limit = shown[:start] + HIDDEN + shown[end:], start
    if spans:
        yield text, shown
    for start, end in spans:
        for password in {text[start:end], unquote(text[start:end]).strip("'\"{}")}:
            if password not in shown:  # as `postgres` is, in the user's name
                yield password, HIDDEN
