"""Finding out what a server takes with one request, not with every one that is ready to go."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

# A refusal comes sooner than this, so a slower trial is being worked on, or hangs.
_PATIENCE_SECONDS = 1


@asynccontextmanager
async def after_other_trials(lock: asyncio.Lock) -> AsyncIterator[None]:
    """Holds `lock`, unless that would mean waiting for long."""
    held = False
    with suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE_SECONDS):
            held = await lock.acquire()
    try:
        yield
    finally:
        if held:
            lock.release()
