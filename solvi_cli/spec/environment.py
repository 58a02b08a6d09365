"""`${VAR}` and `${VAR:-default}` in a spec, and which of the values may leave this process.

Where a variable stands decides. A model's name and numbers are settings, which traces record. Its
URL and headers are never recorded. Anywhere else a value is a secret, and gets a stand-in.
"""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from solvi_cli.errors import Place, SpecError
from solvi_cli.values.jsontext import texts_in
from solvi_cli.values.secrets import passwords_in
from solvi_cli.values.variables import stand_in, variables_in

# Never recorded or fingerprinted.
PRIVATE_KEYS = ("url", "headers", "api_key_env")

_VARIABLE = r"\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}"
# Too little to be a credential: `low`, `0.95`, `1000`, a date.
_SETTING = r"[A-Za-z]{1,7}|-?\d{1,7}(\.\d{1,7})?|\d{4}-\d\d-\d\d|.{1,4}"
_NAMED_SECRET = r"(?i)(KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|PWD?|PIN|SALT|CREDENTIALS?)$"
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
        self.secrets: dict[str, str] = {}  # each that parts or models are handed -> its stand-in
        self._given = given or {}
        self._layers = (self._given, os.environ) if prefer_given else (os.environ, self._given)
        self._settings: dict[str, str] = {}
        self._addresses: dict[str, str] = {}
        self._stand_ins: dict[str, str] = {}
        self._credentials: set[str] = set()  # the variables of keys, headers and URLs with either

    @property
    def shareable(self) -> dict[str, str]:
        """What workers are sent. They must have each secret themselves."""
        withheld = self._credentials | self._stand_ins.keys()
        shared = {n: t for n, t in (self._addresses | self._settings).items() if n not in withheld}
        return shared | self._stand_ins if self.replaying else shared

    @property
    def recordable(self) -> dict[str, str]:
        """What a trace holds."""
        settings = {n: text for n, text in self._settings.items() if n not in self._credentials}
        return {name: text for name, text in (settings | self._stand_ins).items() if text}

    def expand(self, document: Any, folder: Path) -> None:
        """In place: under `models:` and `with:`, and in an input's `default`."""
        self._document, self._folder = document, folder
        # A YAML alias puts one mapping in several places.
        places = {(id(owner), key): (owner, key, at) for owner, key, at in _places(document)}
        for owner, key, at in places.values():
            owner[key] = self._expanded(owner[key], at)
            if at[0] != "models":
                self.secrets |= passwords_in(list(texts_in(owner[key])))

    def _expanded(self, value: Any, at: Place) -> Any:
        if isinstance(value, dict):
            if at[0] == "models" and isinstance(key_name := value.get("api_key_env"), str):
                self._credentials.add(key_name)
            return {key: self._expanded(item, (*at, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self._expanded(item, (*at, index)) for index, item in enumerate(value)]
        if not isinstance(value, str) or "${" not in value:
            return value
        try:
            return re.sub(_VARIABLE, lambda found: self._replace(found, at), value)
        except KeyError as unset:
            if self.replaying:
                return _NOT_NEEDED.get(str(at[-1]), "unset") if at[0] == "models" else value
            name = unset.args[0]
            raise SpecError(
                f"the variable {name} is not set; export it, write ${{{name}:-default}}, "
                f"or for the text itself $${{{name}}}",
                at,
            ) from None

    def _replace(self, found: re.Match[str], at: Place) -> str:
        is_escaped, name, default = found.groups()
        if is_escaped:
            return found[0][1:]
        first, second = self._layers
        text = first.get(name) or second.get(name) or ""
        key = at[2] if at[0] == "models" and len(at) > 2 else None
        if key == "headers" or (key == "url" and {*"@?"} & {*text}):
            self._credentials.add(name)
        elif key in PRIVATE_KEYS:
            self._addresses[name] = text
        elif key in (None, "extra_body") and text and self._is_secret(name, text):
            text = self._withheld(name, text)
        else:
            self._settings[name] = text
        if not text and default is None:
            raise KeyError(name)
        return text or default or ""

    def _is_secret(self, name: str, text: str) -> bool:
        if variables_in(given := self._given.get(name)):
            return True
        if text == given or re.search(_NAMED_SECRET, name):
            return text != given
        is_known = text in texts_in(self._document) or os.path.exists(self._folder / text)
        return not (is_known or re.fullmatch(_SETTING, text))

    def _withheld(self, name: str, text: str) -> str:
        recorded, text = self._given.get(name, ""), os.environ.get(name) or text
        # A replay keeps the recorded stand-in, so that it outlasts a new key.
        shown = recorded if variables_in(recorded) else stand_in(name, text)
        self.secrets |= passwords_in(text) | {text: shown}
        if self.replaying and shown != recorded:
            return text  # a run that recorded no stand-in keyed its requests by the value itself
        self._stand_ins[name] = shown
        return shown


def _places(node: Any, at: Place = ()) -> Iterator[tuple[dict[str, Any], str, Place]]:
    """Each mapping and key under which variables expand."""
    if isinstance(node, list):
        for index, item in enumerate(node):
            yield from _places(item, (*at, index))
    for key, item in node.items() if isinstance(node, dict) else ():
        is_constants = key == "with" and not node.keys().isdisjoint(("call", "expr", "spec"))
        is_default = key == "default" and len(at) == 2 and at[0] == "inputs"
        if is_constants or is_default or (key == "models" and not at):
            yield node, key, (*at, key)
        elif isinstance(item, dict | list):
            yield from _places(item, (*at, key))
