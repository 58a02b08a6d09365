"""The one way to a spec's models."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from solvi_cli.errors import SpecError
from solvi_cli.models.governor import Governor, Usage
from solvi_cli.waiting.forks import inherited, reset_now_and_after_fork
from solvi_cli.waiting.pending import Pending

if TYPE_CHECKING:
    from solvi_cli.models.model import Model
    from solvi_cli.models.reply import Reply
    from solvi_cli.models.request import Request
    from solvi_cli.models.settings import ModelSettings

_CLOSING_SECONDS = 1


class Gateway:
    """Opens models that share a cache and a budget. A given `governor` brings its own budget."""

    def __init__(
        self,
        cache: Path | None = None,
        offline: bool = False,
        max_requests: int | None = None,
        max_cost: float | None = None,
        governor: Governor | None = None,
    ) -> None:
        self.governor = governor or Governor(max_requests, max_cost)
        self.cache_folder = cache
        self.offline = offline
        self.secrets: dict[str, str] = {}  # the spec's, each with its stand-in
        self.closed = False
        self.halted_here = False  # as opposed to `halted`, it needs no word from another process
        self.unpriced: str | None = None  # a model whose cost no budget can bound
        self.has_paid_functions = False  # deciders with a `cost:`
        self._has_cost_budget = max_cost is not None
        self._models: dict[object, Model] = {}
        reset_now_and_after_fork(self)

    def reset(self) -> None:
        self._waiting: set[Pending[None]] = set()
        for model in self._models.values():
            inherited.append(model.client)
            model.client = None

    def open(
        self,
        name: str,
        settings: "ModelSettings",
        call: Callable[..., Any] | None = None,
        code: str = "",
        folder: Path = Path(),
    ) -> "Model":
        """Needs no key, URL or network. `code` is the digest of `call`; `folder` is the spec's.

        A model that is opened again is the same one, with the same limits and connections.
        """
        from solvi_cli.models.cache import Cache
        from solvi_cli.models.model import Model
        from solvi_cli.models.recording import Recording
        from solvi_cli.models.store import Store

        identity = name, repr(settings), code, None if settings.url else folder
        if identity in self._models:
            return self._models[identity]
        cache: Cache | Recording | None = None
        if settings.recording and not settings.url:
            cache = Recording(folder / settings.recording, name, settings)
        else:
            if self.cache_folder:
                cache = Cache(self.cache_folder, settings, code, self.offline)
            if settings.price is None and not self.offline:
                self.unpriced = self.unpriced or name
        if self._has_cost_budget:
            self.require_prices("--max-cost")
        namesakes = sum(model.name == name for model in self._models.values())
        store = Store(
            cache, call is not None, self.governor, self.secrets, namesakes, settings.price
        )
        return self._models.setdefault(identity, Model(name, settings, call, store, self))

    def require_prices(self, option: str) -> None:
        if name := self.unpriced:
            raise SpecError(
                f"{option} needs the price of model '{name}'; add `price: {{input:, output:}}`",
                ("models", name),
            )

    def send(self, asks: "Mapping[Model, list[Request]]", replies: "dict[str, Reply]") -> None:
        """Adds each reply under its request's key. If the gateway closes, some stay out."""
        # Only now, as asyncio is slow to import and a run from the cache needs none.
        from solvi_cli.models.client import answer_all
        from solvi_cli.waiting.loops import request_loop

        if self.closed:
            return
        self._waiting.add(pending := request_loop.start(partial(answer_all, asks, replies)))
        try:
            if self.closed:
                pending.abandon()
            else:
                pending.result()
        finally:
            self._waiting.discard(pending)

    def halt(self, why: str) -> None:
        self.halted_here = True
        self.governor.halt(why)

    @property
    def halted(self) -> str | None:
        """Why a batch must stop: a broken set-up, or a spent budget."""
        return self.governor.halted()

    @property
    def usage(self) -> Usage:
        return self.governor.usage()

    @property
    def concurrency(self) -> int:
        return sum(model.settings.slots for model in self._models.values())

    @property
    def has_costs(self) -> bool:
        return self.has_paid_functions or bool(self._models)

    def close(self) -> None:
        """Calls that are waiting return at once, with the replies that they have."""
        self.closed = True
        for pending in self._waiting.copy():
            pending.set_result(None)
            pending.abandon()
        for client in filter(None, [model.client for model in self._models.values()]):
            from solvi_cli.waiting.loops import request_loop

            with suppress(TimeoutError):
                request_loop.start(client.close).result(_CLOSING_SECONDS)
        for model in self._models.values():  # a function would keep its module in memory
            model.call = model.client = None
