"""Whether a server's equal choices are samples that agree, or copies of one sample.

A server may answer `n` by repeating one reply, or by giving every choice the same seed. Every vote
would then be unanimous. A row's own prompt cannot show this, since an easy one has only one reply.
"""

import asyncio
from contextlib import suppress
from dataclasses import replace

from solvi_cli.models.admission import Denied
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.sender import Sender
from solvi_cli.models.slots import Turn

_OPEN_PROMPT = "Make up six unrelated words, as unpredictable as you can. Reply with only those."
_ROOM_TO_DIFFER = 32  # tokens
_MOST_FAILED_PROBES = 2
# Without a probe, a row whose choices differ can still clear the server. Until one does, equal
# choices are paid for twice, so it is awaited only this many times.
_MOST_DOUBTS = 16


class CopyCheck:
    def __init__(self, sender: Sender) -> None:
        self._sender = sender
        # By whether the request has a seed, which may be what makes its choices equal.
        self._is_trusted = {True: False, False: False}
        self._is_copying = False
        self._lock = asyncio.Lock()
        self._failed_probes = self._doubts = 0

    def forbids_merging(self, request: Request) -> bool:
        """If the server copies, or nothing can show that it does not."""
        is_trusted = self._is_trusted["seed" in request.body]
        return self._is_copying or (self._doubts >= _MOST_DOUBTS and not is_trusted)

    async def are_samples(self, merged: Request, choices: list[Reply], turn: Turn) -> bool:
        """Whether each choice may count as a vote. In doubt, only the first may."""
        if len(choices) == 1 or merged.body.get("temperature") == 0:
            return True
        has_seed = "seed" in merged.body
        if _differ(choices):
            self._is_trusted[has_seed] = True
            return True
        async with self._lock:
            is_known = self._is_trusted[has_seed] or self._is_copying
            if not is_known and self._failed_probes < _MOST_FAILED_PROBES:
                with suppress(Denied):
                    await self._probe(merged, turn)
        self._doubts += self._failed_probes > 0 and not self._is_trusted[has_seed]
        return self._is_trusted[has_seed] and not self._is_copying

    async def _probe(self, merged: Request, turn: Turn) -> None:
        """Two choices for a prompt with countless replies; if they are equal, a third by itself.

        If that one is equal too, the model does not vary, and single requests would gain nothing.
        """
        pair, single = _open_requests(merged)
        replies = await self._sender.send_optional(pair, turn)
        if len(replies) == 2 and replies[0].text and not _differ(replies):
            replies += await self._sender.send_optional(single, turn)
        if len(replies) == 3 and _differ(replies):
            self._is_copying = True
        elif len(replies) == 3 or _differ(replies):
            self._is_trusted["seed" in merged.body] = True
        else:
            self._failed_probes += 1


def _differ(replies: list[Reply]) -> bool:
    return any(reply.text != replies[0].text for reply in replies)


def _open_requests(merged: Request) -> tuple[Request, Request]:
    body = {
        name: value for name, value in merged.body.items() if name not in ("n", "response_format")
    }
    body["messages"] = [{"role": "user", "content": _OPEN_PROMPT}]
    if "temperature" in body:
        body["temperature"] = 1
    for cap in body.keys() & {"max_tokens", "max_completion_tokens"}:
        body[cap] = max(merged.most_output_tokens, _ROOM_TO_DIFFER)
    next_seed = {"seed": body["seed"] + 1} if type(body.get("seed")) is int else {}
    return replace(merged, body=body | {"n": 2}), replace(merged, body=body | next_seed)
