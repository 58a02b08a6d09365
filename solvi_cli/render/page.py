"""The shell of every page: one document that fetches nothing.

Users' text reaches it as JSON, which the scripts only ever turn into text nodes.
"""

import gzip
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from html import escape
from pathlib import Path

from solvi_cli.render.charts import AnyBlock
from solvi_cli.render.console import safe
from solvi_cli.values.jsontext import Json, dumps

_ASSETS = Path(__file__).parent.parent / "templates" / "pages"
_SHARED = ("base.css", "blocks.css", "charts.css", "dom.js", "blocks.js", "charts.js")
_LARGEST_PLAIN = 1 << 17  # bytes of JSON; more is compressed
_QUICK_LEVEL = 1  # gzip's usual 6 takes three times as long, to save a sixth


class Shell:
    def __init__(self, *assets: str) -> None:
        """`assets` are the page's own files in templates/pages: its body, styles and scripts."""

        def joined(suffix: str) -> str:
            names = (name for name in (*_SHARED, *assets) if name.endswith(suffix))
            return "".join((_ASSETS / name).read_text(encoding="utf-8") for name in names)

        self._body, self._style, self._script = map(joined, (".html", ".css", ".js"))
        self.policy = (
            f"default-src 'none'; script-src {_allowed(self._script)}; "
            f"style-src {_allowed(self._style)}; img-src data:; connect-src 'self'; "
            "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
        )

    def html(self, title: str, data: Iterable[str] = ()) -> Iterator[str]:
        """`data` are elements from `embedded`."""
        yield (
            '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{self.policy}">\n'
            f'<title>{escape(safe(title))}</title>\n<link rel="icon" href="data:,">\n'
            f"<style>{self._style}</style>\n</head>\n<body>\n"
            f"<noscript><p>This page needs JavaScript.</p></noscript>\n{self._body}"
        )
        yield from data
        yield f'<script type="module">{self._script}</script>\n</body>\n</html>\n'


def page_of(title: str, subtitle: str, blocks: Sequence[AnyBlock]) -> Iterator[str]:
    """A page that shows these blocks, one under the other."""
    content = {"title": title, "subtitle": subtitle, "blocks": blocks}
    return Shell("page.js").html(f"{title} · solvi", [embedded("page", content)])


def embedded(name: str, tree: Json, packed: bool = False) -> str:
    """An element that a script reads with `readEmbedded(name)`. Much is always `packed`."""
    data = dumps(tree)
    if packed or len(data) > _LARGEST_PLAIN:
        kind, data = "application/gzip", b64encode(gzip.compress(data, _QUICK_LEVEL, mtime=0))
    else:  # no text may end the element
        kind, data = "application/json", data.replace(b"<", b"\\u003c").replace(b">", b"\\u003e")
    return f'<script type="{kind}" id="data-{name}">{data.decode()}</script>\n'


def _allowed(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
