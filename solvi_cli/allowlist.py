"""Before a file or a database that a row names is opened, the allowlist is asked, if there is one.

Only a server's rows have one. A command's or a program's rows are as trusted as its user.
"""

from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path

# Takes a path, or a URL as text, and the input that gave it: None for a database about to be
# opened, which the spec itself may have named. If that is not allowed, it ends the decision.
Allowlist = Callable[[str | Path, str | None], None]

current_allowlist: ContextVar[Allowlist | None] = ContextVar("current_allowlist", default=None)
