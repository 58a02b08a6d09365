"""The parser `code_block`."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

_OPENING = re.compile(
    r"(?P<fence>`{3,}|(?<!~)~{3,}+(?=[ \t]*+(?:\w|$)))(?P<info>[^\n]*?)(?P<closed>(?P=fence)|$)",
    re.MULTILINE,
)
# The names that a fence may give to one language.
_LANGUAGES = {
    "sql": "sqlite sqlite3 postgres postgresql pgsql psql plpgsql mysql mariadb duckdb tsql t-sql "
    "mssql sqlserver plsql pl/sql bigquery googlesql snowflake sparksql hiveql trino clickhouse",
    "python": "py py3 python3",
    "json": "jsonc json5",
    "yaml": "yml",
    "bash": "sh shell zsh",
    "javascript": "js jsx",
    "typescript": "ts tsx",
    "cpp": "c++",
    "csharp": "cs c#",
    "go": "golang",
    "rust": "rs",
    "markdown": "md",
    "text": "txt plaintext",
    **dict.fromkeys(["java", "html", "xml", "css", "csv", "toml", "cypher", "sparql"], ""),
}
_LANGUAGE = {name: main for main, others in _LANGUAGES.items() for name in [main, *others.split()]}
# What may follow a language on the fence's line without being code.
_ATTRIBUTES = re.compile(
    r"""(?: \s*+ (?: (?:title|file|filename|name|id|linenums|hl_lines)=(?:"[^"]*"|\S++)
                   | \{[\w\s.,#=-]++\} | :\S++ | [\w/-]++\.\w{1,4} | showLineNumbers ) )*+ \s*""",
    re.VERBOSE,
)
_QUERY_STARTS = {"select", "with"}
_STATEMENT_STARTS = {*_QUERY_STARTS, "insert", "update", "delete", "create", "explain", "values"}


class _Block(NamedTuple):
    language: str
    code: str

    @property
    def opening(self) -> str:
        """Its first word or sign. Two versions of the same code tend to share it."""
        start = "".join(re.findall(r"\A\s*(\w+|\S)", self.code)).lower()
        return "select" if start in _QUERY_STARTS else start


def code_block(text: str, *, language: str | None = None) -> str:
    """The code in a Markdown fence, or the whole reply if it has none.

    Of several blocks it is the last in `language`, by default the first language named: a
    correction follows its draft, and sample output is seldom in the same language.
    """
    text = text.replace("\r\n", "\n")
    if blocks := list(_blocks(text)):
        named = (language or next((b.language for b in blocks if b.language), "")).lower()
        wanted = _LANGUAGE.get(named, named)
        openings = {block.opening for block in blocks if block.language == wanted}
        # A block that names no language is a correction if it starts as the others do.
        found = [
            block
            for block in blocks
            if block.language == wanted
            or (not block.language and (not openings or block.opening in openings))
        ]
        if not found:
            raise ValueError(f"the reply has no {language} block")
        text = found[-1].code
    if code := textwrap.dedent(text).strip():
        return code
    raise ValueError("the reply has no code")


def _blocks(text: str) -> Iterator[_Block]:
    position = 0
    while opening := _OPENING.search(text, position):
        fence, info = opening.group("fence", "info")
        if opening["closed"]:
            yield _first_line(info, is_all=True)
            position = opening.end()
            continue
        # A fence with text on both sides is part of the code.
        run = f"(?<!{fence[0]}){fence}{fence[0]}*+"
        closing = re.compile(rf"^[ \t]*{run}|{run}(?!\S)", re.MULTILINE).search(text, opening.end())
        if closing is None:
            raise ValueError("a code block is not closed; the reply may have been cut short")
        language, code = _first_line(info, is_all=False)
        yield _Block(language, code + text[opening.end() : closing.start()])
        position = closing.end()


def _first_line(line: str, is_all: bool) -> _Block:
    """The language on a fence's own line, and any code that starts there."""
    word = re.split(r"[^\w+#/-]", line.strip(), maxsplit=1)[0]
    name, rest = word.lower(), line.strip().removeprefix(word)
    if not is_all and name not in _STATEMENT_STARTS and _ATTRIBUTES.fullmatch(rest):
        return _Block(_LANGUAGE.get(name, name), "")
    if name in _LANGUAGE and re.match(r"\s++(?!=)|\{|\[[{\"]", rest):
        return _Block(_LANGUAGE[name], rest.lstrip())
    return _Block("", line)
