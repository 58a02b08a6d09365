"""Who may do what. Each token has a name, and the rights that its bearer gets."""

import os
import re
import secrets
from hashlib import sha256
from hmac import compare_digest
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from solvi_cli.errors import SolviError

Right = Literal["decide", "review", "metrics"]
RIGHTS: frozenset[Right] = frozenset(get_args(Right))

_FITS_A_HEADER = re.compile(r"[!-~]+").fullmatch


class Caller(NamedTuple):
    rights: frozenset[Right]
    name: str | None = None  # from the file of tokens
    token: str = ""

    def __repr__(self) -> str:
        return f"Caller({self.name!r})"


class Tokens:
    def __init__(self, file: Path | None = None) -> None:
        """Those of the environment and of `file`. If there are none, one is `made`."""
        self._callers: dict[bytes, Caller] = {}
        variables = {f"SOLVI_{right.upper()}_TOKEN": frozenset([right]) for right in RIGHTS}
        for variable, rights in {"SOLVI_TOKEN": RIGHTS, **variables}.items():
            if token := os.environ.get(variable, "").strip():
                self._add(Caller(rights, token=token), variable)
        if file:
            self._read(file)
        self.made = None if self._callers else secrets.token_hex(24)
        if self.made:
            self._add(Caller(RIGHTS, token=self.made), "")

    def caller_of(self, token: bytes) -> Caller | None:
        """Takes the same time whatever `token` shares with a real one, its length included."""
        given, found = sha256(token).digest(), None
        for known, caller in self._callers.items():
            if compare_digest(given, known):
                found = caller
        return found

    def _read(self, file: Path) -> None:
        """No message quotes a line, as any of its words may be the token."""
        known = len(self._callers)
        text = file.read_text(encoding="utf-8-sig", errors="replace")
        for number, line in enumerate(text.splitlines(), 1):
            words = line.split()
            if not words or words[0].startswith("#"):
                continue
            right = next((right for right in RIGHTS if words[-2:-1] == [right]), None)
            if right is None or len(words) < 3:
                raise SolviError(
                    f"{file}:{number}: write NAME RIGHT TOKEN, where RIGHT is one of: "
                    f"{', '.join(get_args(Right))}"
                )
            caller = Caller(frozenset([right]), " ".join(words[:-2]), words[-1])
            self._add(caller, f"{file}:{number}")
        if len(self._callers) == known:
            raise SolviError(f"{file} holds no token; write one a line, as NAME RIGHT TOKEN")

    def _add(self, caller: Caller, where: str) -> None:
        if not _FITS_A_HEADER(caller.token):
            raise SolviError(f"{where}: a token is ASCII without spaces; try openssl rand -hex 24")
        if self._callers.setdefault(sha256(caller.token.encode()).digest(), caller) is not caller:
            raise SolviError(f"{where}: this token is given twice; each caller needs its own")
