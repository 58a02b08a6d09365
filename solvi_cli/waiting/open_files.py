"""Room for as many connections as are wanted at once."""

import fcntl
import os
import resource
from contextlib import suppress

_RAISED_LIMIT = 65_536


def allow_open_files(connections: int) -> None:
    """Raises the process's limit if they would take a good part of it."""
    limit, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(OSError, ValueError):
        if 0 <= limit < min(4 * connections, _RAISED_LIMIT):
            raised = _RAISED_LIMIT if ceiling < 0 else min(ceiling, _RAISED_LIMIT)
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, ceiling))
    # Linux stalls a process with threads each time it doubles its table of files, so grow it once.
    with suppress(OSError), open(os.devnull) as any_file:
        os.close(fcntl.fcntl(any_file, fcntl.F_DUPFD_CLOEXEC, connections * 9 // 8))
