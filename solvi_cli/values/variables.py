"""Stand-ins for secret environment variables, such as `${GH_PAT#1f0c93ab}`.

A loaded spec's settings hold these, so whatever is keyed, fingerprinted or shown from them holds no
secret. The value is put back only where a function is bound or a request is sent.
"""

import os
import re
from hashlib import pbkdf2_hmac
from typing import Any

from solvi_cli.values.jsontext import texts_in
from solvi_cli.values.secrets import passwords_in

_STAND_IN = r"\$\{(\w+)#[0-9a-f]{8}\}"


def stand_in(name: str, value: str) -> str:
    """Its digest shows that the value has changed, unless that is only a database's password."""
    telling = passwords_in(value).get(value, value).encode(errors="replace")
    # Slow and short, to be of little use for guessing.
    return f"${{{name}#{pbkdf2_hmac('sha256', telling, name.encode(), 10_000, 4).hex()}}}"


def variables_in(setting: Any) -> list[str]:
    """The names of those that it has stand-ins for."""
    texts = (text for text in texts_in(setting) if "${" in text)
    return [name for text in texts for name in re.findall(_STAND_IN, text)]


def revealed(setting: Any) -> Any:
    """With each variable's value. In a replay one may be unset, and then its stand-in stays."""
    if isinstance(setting, dict):
        return {key: revealed(item) for key, item in setting.items()}
    if isinstance(setting, list):
        return list(map(revealed, setting))
    if isinstance(setting, str) and "${" in setting:
        return re.sub(_STAND_IN, lambda found: os.environ.get(found[1]) or found[0], setting)
    return setting
