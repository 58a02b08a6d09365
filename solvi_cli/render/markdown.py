"""A gate as a Markdown summary, short enough for a comment on a pull request."""

import re

from solvi_cli.render.console import safe
from solvi_cli.render.gate import Gate
from solvi_cli.values.display import shortened

_MAX_LISTED = 25
_TRUSTED = re.compile(
    r"(?:[A-Za-z0-9 ,;()%]| = |: |(?<=[A-Za-z0-9])[_-](?=[A-Za-z0-9])|(?<=\d)\.(?=\d))*"
)


def as_markdown(title: str, gate: Gate) -> str:
    verdict = {True: ": passed", False: ": failed", None: ""}[gate.ok]
    blocks = [f"### {title}{verdict}", _text(gate.headline)]
    for listing in (listing for listing in gate.listings if listing.rows):
        rows = [tuple(map(_text, row)) for row in listing.rows[:_MAX_LISTED]]
        table = [tuple(map(_text, listing.columns)), ("---",) * len(listing.columns), *rows]
        blocks += [
            f"**{_text(listing.title)}**",
            "\n".join(f"| {' | '.join(row)} |" for row in table),
        ]
        if (more := len(listing.rows) - _MAX_LISTED) > 0:
            blocks.append(f"and {more:,} more")
    return "\n\n".join([*blocks, *map(_text, gate.notes)]) + "\n\n"


def _text(text: str) -> str:
    """Only in a code span can text neither be markup, nor mention someone, nor become a link."""
    line = " ".join(safe(shortened(text, 200)).split())
    if _TRUSTED.fullmatch(line):
        return line
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    # A backslash before the pipe would undo its escape, so the two are kept apart.
    line = line.replace("\\|", "\\ |").replace("|", "\\|")
    return f"{fence} {line} {fence}" if len(fence) > 1 else f"`{line}`"
