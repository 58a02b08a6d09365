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
# After a query, these are advice on running it, or data to try it on.
_BESIDE_A_QUERY = re.compile(
    r"(?i)\s*(?:create\s+(?:unique\s+)?(?:index|table)|explain|analyze|pragma|[+|]|\w+\s*\|(?!\|))"
).match
_DEFINED = re.compile(r"^(?:export )?(?:async )?(?:def|class|function|func|fn) (\w+)", re.MULTILINE)
_EXAMPLE = re.compile(r"(?i)\b(?:examples?|for instance|usage|sample|output|test (?:it|cases?))\b")
_VARIATION = re.compile(r"(?i)\b(?:if you (?:also|only|want|prefer)|you (?:can|could) also)\b")
_INSTALLING = re.compile(
    r"\s*(?:[$!]\s*)?(?:[\w-]+ ){0,2}(?:pip3?|npm|conda|apt(?:-get)?) install\b"
)
_CORRECTION = re.compile(
    r"(?i)\b(?:correct|fix|instead|rather|wait|actually|final|revis|updat|wrong|mistake|better)"
)


class _Block(NamedTuple):
    language: str
    code: str
    lead_in: str = ""  # the prose since the block before

    @property
    def opening(self) -> str:
        """Its first word or sign. Two versions of the same code tend to share it."""
        start = "".join(re.findall(r"\A\s*(\w+|\S)", self.code)).lower()
        return "select" if start in _QUERY_STARTS else start

    def illustrates(self, answer: "_Block") -> bool:
        """Whether it shows an earlier block in use, as opposed to being another version of it."""
        if self.code.lstrip().startswith(">>>"):
            return True
        own, theirs = (set(_DEFINED.findall(block.code)) for block in (self, answer))
        drivers = {name for name in own - theirs if name.lower().startswith(("test", "main"))}
        if own - drivers or (self.opening == "select" != answer.opening):
            return False
        if not theirs.isdisjoint(re.findall(r"\w+", self.code)):
            return True
        if _CORRECTION.search(self.lead_in):
            return False
        if answer.opening == "select" and _BESIDE_A_QUERY(self.code):
            return True
        last_line = self.lead_in.strip().rpartition("\n")[2]
        return bool(_EXAMPLE.search(last_line) or _VARIATION.search(last_line))


def code_block(text: str, *, language: str | None = None) -> str:
    """The code in a Markdown fence, or the whole reply if it has none.

    Of several blocks it is the last in `language`, by default the first language named: a
    correction follows its draft. Examples of an earlier block's use are passed over.
    """
    text = text.replace("\r\n", "\n")
    if blocks := list(_blocks(text)):
        programs = [block for block in blocks if not _INSTALLING.match(block.code)] or blocks
        named = (language or next((b.language for b in programs if b.language), "")).lower()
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
        answer = found[0]
        for block in found[1:]:
            answer = answer if block.illustrates(answer) else block
        text = answer.code
    if code := textwrap.dedent(text).strip():
        return code
    raise ValueError("the reply has no code")


def _blocks(text: str) -> Iterator[_Block]:
    position = 0
    while opening := _OPENING.search(text, position):
        fence, info = opening.group("fence", "info")
        lead_in = text[position : opening.start()]
        if opening["closed"]:
            yield _first_line(info, is_all=True)._replace(lead_in=lead_in)
            position = opening.end()
            continue
        # A fence with text on both sides is part of the code.
        run = f"(?<!{fence[0]}){fence}{fence[0]}*+"
        closing = re.compile(rf"^[ \t]*{run}|{run}(?!\S)", re.MULTILINE).search(text, opening.end())
        if closing is None:
            raise ValueError("a code block is not closed; the reply may have been cut short")
        language, code, _ = _first_line(info, is_all=False)
        yield _Block(language, code + text[opening.end() : closing.start()], lead_in)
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
