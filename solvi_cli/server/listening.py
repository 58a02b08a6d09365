"""Opening the port, and answering on it until a signal says to stop."""

import asyncio
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn

from solvi_cli.errors import SolviError
from solvi_cli.server.app import App
from solvi_cli.server.connections import LimitedProtocol
from solvi_cli.server.logs import log
from solvi_cli.waiting.open_files import allow_open_files

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

_BACKLOG = 4096
# Longer than proxies keep an idle connection, or they would send requests into a closing one.
_KEEP_ALIVE_SECONDS = 75


def open_port(host: str, port: int) -> socket.socket:
    """Port 0 is any free one."""
    allow_open_files(_BACKLOG)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        why = (error.strerror or "").partition(" (while")[0]
        raise SolviError(
            f"cannot listen on {host}, port {port}: {why}; try another --host or --port"
        ) from None


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def answer_until_stopped(
    app: App,
    listener: socket.socket,
    on_ready: Callable[[], object],
    on_second_interrupt: Callable[[], object] = lambda: None,
) -> None:
    """At SIGTERM or SIGINT it takes no more requests, and returns when all are answered."""
    config = uvicorn.Config(
        app,
        http=LimitedProtocol,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        backlog=_BACKLOG,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
    )
    server = _Server(config)

    received: set[int] = set()

    def stop(number: int) -> None:
        if not received:
            log("draining")
        elif number == signal.SIGINT and number in received:  # supervisors often repeat a SIGTERM
            on_second_interrupt()
        received.add(number)
        server.should_exit = True

    for number in STOP_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, stop, number)
    on_ready()
    await server.serve([listener])


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again at the end, and a clean stop would look killed."""
        yield
