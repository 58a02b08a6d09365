"""Reports and exports hold what the trace does, so they are as private as it is."""

import os
from pathlib import Path
from typing import IO


def create(path: Path) -> IO[bytes]:
    """Open a file to write it anew. A new one is for its owner alone; an old one keeps its mode."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600))
