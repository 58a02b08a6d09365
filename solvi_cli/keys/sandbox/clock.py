"""The time that a job has used: computing or sleeping, but not waiting for a busy machine."""

import os
from contextlib import suppress

TICK = 0.05


class WorkClock:
    """Call `tick` every TICK seconds. Without /proc, as on macOS, every tick counts in full."""

    def __init__(self, processes: list[int]) -> None:
        self._processes = processes
        self._computed = self._used = 0.0

    def tick(self) -> float:
        computed, asleep = 0.0, True
        for process in self._processes:
            with suppress(OSError):
                user, system = _status(f"/proc/{process}")[11:13]
                computed += (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
                for thread in os.listdir(f"/proc/{process}/task"):
                    # R: running, or waiting for a processor. D: waiting for a disk.
                    asleep &= _status(f"/proc/{process}/task/{thread}")[0] not in b"RD"
        self._used += max(computed - self._computed, TICK * asleep)
        self._computed = max(computed, self._computed)
        return self._used


def _status(folder: str) -> list[bytes]:
    """The fields of proc_pid_stat(5) that follow the name."""
    with open(f"{folder}/stat", "rb") as file:
        return file.read().rpartition(b")")[2].split()
