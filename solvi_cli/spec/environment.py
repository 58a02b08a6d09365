"""`${VAR}` and `${VAR:-default}` under `models:`, and which of them a trace may record."""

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
    def __init__(self, recorded: Mapping[str, str] | None) -> None:
        """With `recorded`, the spec is replayed: it needs no variable to be set."""
        self._recorded = recorded
        self._public: dict[str, str] = {}
        self._private: set[str] = set()

    @property
    def recordable(self) -> dict[str, str]:
        return {name: text for name, text in self._public.items() if name not in self._private}

    def expand(self, value: Any, at: Place = ("models",)) -> Any:
        if isinstance(value, dict):
            if isinstance(key_name := value.get("api_key_env"), str):
                self._private.add(key_name)
            return {key: self.expand(item, (*at, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.expand(item, (*at, index)) for index, item in enumerate(value)]
        if not isinstance(value, str):
            return value
        try:
            return _VARIABLE.sub(lambda match: self._value(match[1], match[2], at), value)
        except KeyError as unset:
            if self._recorded is not None:
                return _NOT_NEEDED.get(str(at[-1]), "unset")
            name = unset.args[0]
            raise SpecError(
                f"the variable {name} is not set; export it, or write ${{{name}:-default}}", at
            ) from None

    def _value(self, name: str, default: str | None, at: Place) -> str:
        text = os.environ.get(name) or (self._recorded or {}).get(name)
        if not text:
            if default is None:
                raise KeyError(name)
            return default
        key = at[2] if len(at) > 2 else None
        if key == "headers" or _SECRET_NAME.search(name):
            self._private.add(name)
        elif key not in PRIVATE_KEYS:
            self._public[name] = text
        return text
