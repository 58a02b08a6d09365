"""The one way to a command's models."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from solvi_cli.errors import SpecError
from solvi_cli.models.governor import Governor, Usage

if TYPE_CHECKING:
    from solvi_cli.models.model import Model
    from solvi_cli.models.settings import ModelSettings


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
        self.closed = False
        self._cache = cache
        self._offline = offline
        self._needs_prices = max_cost is not None and not offline
        self._models: list[Model] = []

    def open(
        self,
        name: str,
        settings: "ModelSettings",
        call: Callable[..., Any] | None = None,
        code: str = "",
        folder: Path = Path(),
    ) -> "Model":
        """Needs no key, URL or network. `code` is the digest of `call`; `folder` is the spec's."""
        from solvi_cli.models.cache import Cache, Recording, server_digest
        from solvi_cli.models.model import Model
        from solvi_cli.models.sender import Sender

        store: Cache | Recording | None = None
        sender = None
        if settings.recording and not settings.url:
            store = Recording(folder / settings.recording, name)
        elif self._needs_prices and settings.price is None:
            raise SpecError(
                f"--max-cost needs the price of model '{name}'; add `price: {{input:, output:}}`",
                ("models", name),
            )
        else:
            if self._cache:
                store = Cache(self._cache, code, self._offline, server_digest(settings))
            sender = None if self._offline else Sender(name, settings, call, self.governor)
        self._models.append(Model(name, settings, sender, store, self.governor))
        return self._models[-1]

    @property
    def halted(self) -> str | None:
        """Why all requests have stopped: credentials, a wrong model or URL, credit or budget."""
        return self.governor.halted() if self._models else None

    @property
    def usage(self) -> Usage:
        return self.governor.usage()

    @property
    def concurrency(self) -> int:
        return sum(model.settings.slots for model in self._models)

    def close(self) -> None:
        """Calls that are waiting return at once, with an outage."""
        self.closed = True
        for model in self._models:
            model.close()
