"""What the commands that open a port share."""

from pathlib import Path
from typing import Annotated

from solvi_cli.cli.parameters import Option
from solvi_cli.errors import import_extra
from solvi_cli.render.console import Output

_PANEL = "Listening"

Host = Annotated[
    str, Option(metavar="ADDRESS", help="Listen on this address.", rich_help_panel=_PANEL)
]
Port = Annotated[
    int, Option(min=0, max=65535, metavar="N", help="0 takes a free port.", rich_help_panel=_PANEL)
]
TokenFile = Annotated[
    Path | None,
    Option(
        "--tokens",
        metavar="FILE",
        help="Lines of NAME RIGHT TOKEN, beside or in place of $SOLVI_TOKEN.",
        rich_help_panel=_PANEL,
    ),
]
AllowHost = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help="A name that requests reach the server by; may be repeated.",
        rich_help_panel=_PANEL,
    ),
]
ProxyHeader = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The header in which a proxy names the reviewer, such as X-Forwarded-User.",
        rich_help_panel=_PANEL,
    ),
]
TrustedProxy = Annotated[
    list[str] | None,
    Option(
        metavar="ADDRESS",
        help="The address or network of that proxy; may be repeated.",
        rich_help_panel=_PANEL,
    ),
]


def require_serve_extra() -> None:
    for module in ("starlette", "uvicorn", "prometheus_client"):
        import_extra(module, extra="serve")


def announce(output: Output, url: str, made_token: str | None) -> None:
    """On standard output, which is no part of the log. A token that was given is never shown."""
    if output.as_json:
        output.json({"url": url} | ({"token": made_token} if made_token else {}))
        return
    output.write(f"Listening on {url}\n".encode())
    if made_token:
        output.write(f"Token: {made_token}  (set SOLVI_TOKEN to choose your own)\n".encode())
        output.write(f"Inbox: {url}/#token={made_token}\n".encode())
