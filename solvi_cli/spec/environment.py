"""`${VAR}` and `${VAR:-default}` under `models:`, and which of them may leave this process."""

import os
import re
from collections.abc import Mapping
from typing import Any

from solvi_cli.errors import Place, SpecError

# Never recorded or fingerprinted.
PRIVATE_KEYS = ("url", "headers", "api_key_env")

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)$", re.IGNORECASE)
_NOT_NEEDED = {"url": "http://unset.invalid"}


class Environment:
    """The variables of one load of a spec."""

    def __init__(
        self,
        given: Mapping[str, str] | None = None,
        replaying: bool = False,
        prefer_given: bool = False,
    ) -> None:
        """`given` stands in for unset variables: a trace's, or (preferred) a worker's caller's.

        When `replaying`, no variable needs to be set.
        """
        self.replaying = replaying
        self._layers = (given or {}, os.environ) if prefer_given else (os.environ, given or {})
        self._used: dict[str, str] = {}
        self._public: set[str] = set()
        self._secret: set[str] = set()

    @property
    def shareable(self) -> dict[str, str]:
        """What workers are sent: no keys, and no URL that could hold one."""
        return {name: text for name, text in self._used.items() if name not in self._secret}

    @property
    def recordable(self) -> dict[str, str]:
        """What a trace holds: no keys, and no URL at all."""
        return {n: text for n, text in self.shareable.items() if n in self._public and text}

    def expand(self, value: Any, at: Place = ("models",)) -> Any:
        if isinstance(value, dict):
            if isinstance(key_name := value.get("api_key_env"), str):
                self._secret.add(key_name)
            return {key: self.expand(item, (*at, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.expand(item, (*at, index)) for index, item in enumerate(value)]
        if not isinstance(value, str):
            return value
        try:
            return _VARIABLE.sub(lambda match: self._value(match[1], match[2], at), value)
        except KeyError as unset:
            if self.replaying:
                return _NOT_NEEDED.get(str(at[-1]), "unset")
            name = unset.args[0]
            raise SpecError(
                f"the variable {name} is not set; export it, or write ${{{name}:-default}}", at
            ) from None

    def _value(self, name: str, default: str | None, at: Place) -> str:
        first, second = self._layers
        text = self._used[name] = first.get(name) or second.get(name) or ""
        key = at[2] if len(at) > 2 else None
        if key == "headers" or _SECRET_NAME.search(name) or (key == "url" and {*"@?"} & {*text}):
            self._secret.add(name)
        elif key not in PRIVATE_KEYS:
            self._public.add(name)
        if not text and default is None:
            raise KeyError(name)
        return text or default or ""
