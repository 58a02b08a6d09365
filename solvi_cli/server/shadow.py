"""Deciding each row with a candidate spec too, after its response, and counting the flips."""

import asyncio
from collections import Counter
from contextvars import Context

from msgspec.structs import replace

from solvi_cli.audit.diff import changed_outcomes
from solvi_cli.engine.names import StepName
from solvi_cli.engine.tape import Recording, without_outages
from solvi_cli.errors import SolviError
from solvi_cli.models.governor import Governor
from solvi_cli.server import metrics
from solvi_cli.server.live_spec import LiveSpec
from solvi_cli.server.logs import log
from solvi_cli.server.options import HttpOptions, SpecOptions
from solvi_cli.spec.loader import Spec
from solvi_cli.trace.records import Decision
from solvi_cli.values.display import shown

MAX_ROWS_AT_ONCE = 256  # further rows are skipped

_CLOSING_SECONDS = 5


def shadow_governor(served: SpecOptions, http: HttpOptions, of_served: Governor) -> Governor:
    """Its own, so that it takes no slot or budget from the served spec, nor spends past one."""
    has_budget = served.max_cost is not None or served.max_requests is not None
    if http.shadow_max_cost is None and has_budget:
        return Governor(max_requests=0)
    return Governor(max_cost=http.shadow_max_cost, yields_to=of_served)


class Shadow:
    """It records nothing. Where it asks what the served spec asked, it gets the same reply."""

    def __init__(self, served: LiveSpec, http: HttpOptions, governor: Governor) -> None:
        assert http.shadow
        self._served = served
        options = replace(
            served.options, spec=http.shadow, trace=None, cache=None, max_cost=http.shadow_max_cost
        )
        self.live = LiveSpec(options, governor, self._require_same_masks)
        self._under_way: set[asyncio.Task[None]] = set()
        self._counts = Counter[str]()

    def start(self, command: str, body: bytes, decision: Decision) -> None:
        if "outage" in decision:
            return
        if len(self._under_way) >= MAX_ROWS_AT_ONCE:
            self._count("skipped")
            return
        task = asyncio.create_task(self._compare(command, body, decision), context=Context())
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)

    async def close(self) -> None:
        if self._under_way:
            await asyncio.wait(self._under_way, timeout=_CLOSING_SECONDS)
        await self.live.close()
        await asyncio.gather(*self._under_way)
        log("shadow_summary", rows=dict(self._counts))

    async def _compare(self, command: str, body: bytes, served: Decision) -> None:
        try:
            self._require_same_masks(self.live.spec)  # the served spec may have gained one
            other = await self.live.decide(command, body, self._shared_replies(served))
        except SolviError:
            other = None
        if other is None or "outage" in other:
            self._count("undecided")
            return
        changes = changed_outcomes(served, other)
        self._count("flipped" if changes else "same")
        for question, ((was, _), (now, _)) in changes.items():
            metrics.shadow_flips.labels(question).inc()
            log("flip", record=served["hash"], question=question, was=shown(was), now=shown(now))

    def _shared_replies(self, served: Decision) -> Recording:
        """So that a flip comes from the spec and not from sampling, and nothing is paid twice."""
        ours, theirs = self._served.spec, self.live.spec
        before, after = ours.fingerprints.parts, theirs.fingerprints.parts
        for name, model in theirs.settings.models.items():
            known = ours.settings.models.get(name)
            if known and (known.url != model.url or before[name] != after[name]):
                return {}
        return {
            part: entries
            for part, entries in without_outages(served.get("recorded", {})).items()
            if before.get(entry := StepName.parse(part).entry, "") == after.get(entry)
        }

    def _require_same_masks(self, candidate: Spec) -> None:
        for name, item in self._served.spec.inputs.by_name.items():
            theirs = candidate.inputs.by_name.get(name)
            if item.mask and theirs and not theirs.mask:
                raise SolviError(
                    f"{candidate.path}: the served spec masks '{name}', so its shadow must too"
                )

    def _count(self, outcome: str) -> None:
        self._counts[outcome] += 1
        metrics.shadow_rows.labels(outcome).inc()
