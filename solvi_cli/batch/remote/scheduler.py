"""What a run keeps on Dask's scheduler, which outlasts any worker. These functions run there.

It holds the run's governor, and passes on workers' calls to the caller, which they cannot reach.
"""

import asyncio
import itertools
from contextlib import suppress
from typing import Any

from solvi_cli.errors import Outage
from solvi_cli.models.governor import Governor

_POLL_SECONDS = 1


class _Run:
    def __init__(self, caller: str, governor: Governor) -> None:
        self.caller = caller  # its id as a Dask client
        self.governor = governor
        self.calls: asyncio.Queue[tuple[int, Any]] = asyncio.Queue()
        self.results: dict[int, asyncio.Future[Any]] = {}
        self.numbers = itertools.count()


_runs: dict[str, _Run] = {}


def open_run(run: str, caller: str, max_requests: int | None, max_cost: float | None) -> None:
    _runs[run] = _Run(caller, Governor(max_requests, max_cost))


def close_run(run: str, dask_scheduler: Any) -> list[str]:
    """Also closes the runs of callers that were killed. Gives the worker plugins of them all."""
    ended = [name for name, state in _runs.items() if state.caller not in dask_scheduler.clients]
    for name in {run, *ended}:
        del _runs[name]
    prefixes = tuple(plugin_name(name, "") for name in (run, *ended))
    return [plugin for plugin in dask_scheduler.worker_plugins if plugin.startswith(prefixes)]


def plugin_name(run: str, token: str) -> str:
    return f"solvi-{run}-{token}"


def call_governor(run: str, method: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return getattr(_runs[run].governor, method)(*args, **keywords)


async def call_caller(run: str, *call: Any, dask_scheduler: Any) -> Any:
    """Gives the caller's result, or the error that it raised."""
    if state := _runs.get(run):
        number = next(state.numbers)
        state.results[number] = result = asyncio.get_running_loop().create_future()
        state.calls.put_nowait((number, call))
        while run in _runs and state.caller in dask_scheduler.clients:
            if (await asyncio.wait([result], timeout=_POLL_SECONDS))[0]:
                return result.result()
    return Outage("the run's caller has gone")


async def exchange(run: str, results: dict[int, Any]) -> dict[int, Any]:
    """The caller hands in the results of some calls, and waits a while for the next."""
    state, calls = _runs[run], []
    for number, result in results.items():
        state.results.pop(number).set_result(result)
    with suppress(TimeoutError):
        async with asyncio.timeout(_POLL_SECONDS):
            calls.append(await state.calls.get())
    return dict(calls + [state.calls.get_nowait() for _ in range(state.calls.qsize())])
