"""What the benchmarks share: timing a command, running the peers, and the shape of a figure."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
SOLVI = Path(sys.executable).with_name("solvi")
PEER_SCRIPTS = ROOT / "benchmarks" / "peer"
PEERS = ("solvi[serve]==1.3.0", "httptools", "uvloop", "zen-engine==2.1.3")

# A process's peak memory starts at that of whoever launched it, so a small one does.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as figures:
    seconds = time.perf_counter() - started
    print(os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss, file=figures)
"""


@dataclass(frozen=True)
class Figure:
    """One line of the table. `ratio` is `other / ours` unless `what` says otherwise."""

    what: str
    ours: str
    other: str = ""
    ratio: float | None = None
    target: str = ""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_megabytes: float
    output: Path


def run_solvi(folder: Path, *arguments: object, exits: Iterable[int] = (0, 3)) -> Timing:
    """The whole command, start-up included, with its results written to a file."""
    return run_timed(folder, [SOLVI, *arguments], exits)


def run_timed(folder: Path, command: list[Any], exits: Iterable[int] = (0,)) -> Timing:
    output, log, figures = folder / "stdout", folder / "stderr", folder / "figures"
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, figures, *map(str, command)]
    with output.open("wb") as stdout, log.open("wb") as stderr:
        subprocess.run(launcher, cwd=folder, stdout=stdout, stderr=stderr, check=True)
    code, seconds, kilobytes = map(float, figures.read_text().split())
    if code not in exits:
        raise RuntimeError(f"{command} exited {code:.0f}: {log.read_text()[-2000:]}")
    return Timing(seconds, kilobytes / 1024, output)


def run_peer(folder: Path, script: str, *arguments: object) -> Any:
    """The JSON that a peer's script prints."""
    return json.loads(time_peer(folder, script, *arguments).output.read_text())


def time_peer(folder: Path, script: str, *arguments: object) -> Timing:
    """Run benchmarks/peer/SCRIPT.py in the peers' own environment."""
    return run_timed(folder, [peer_python(), "-P", PEER_SCRIPTS / f"{script}.py", *arguments])


def run_peer_command(folder: Path, *arguments: object) -> Timing:
    return run_timed(folder, [peer_python().with_name("solvi"), *arguments])


def peer_python() -> Path:
    """The peers are installed apart: one of them also has a command called `solvi`."""
    return venv_python("SOLVI_PEER_VENV", ".venv-peers", PEERS)


@cache
def venv_python(variable: str, folder: str, packages: tuple[str, ...]) -> Path:
    """That of the environment which `variable` names, or of `folder`. It is made if need be."""
    home = Path(os.environ.get(variable) or ROOT / folder)
    if not (home / "bin" / "python").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin" / "pip", "install", "-q", *packages], check=True)
    return home / "bin" / "python"


def data_folder() -> Path | None:
    """Public data sets, which are not part of the repository. Skip what needs them if None."""
    folder = os.environ.get("SOLVI_DATA")
    return Path(folder).resolve() if folder else None


def best_of(tries: int, work: Callable[[], object]) -> float:
    """The shortest of several timings, which other load disturbs least."""
    timings = []
    for _ in range(tries):
        started = time.perf_counter()
        work()
        timings.append(time.perf_counter() - started)
    return min(timings)


def write_rows(path: Path, rows: Iterable[Any]) -> Path:
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def duration(seconds: float) -> str:
    value, unit = next(
        (seconds * scale, unit)
        for scale, unit in ((1, "s"), (1e3, "ms"), (1e6, "µs"))
        if seconds * scale >= 1 or unit == "µs"
    )
    return f"{value:.3g} {unit}" if value < 1000 else f"{value:,.0f} {unit}"


def compared(what: str, ours: float, other: float, target: str = "") -> Figure:
    """Two durations, in seconds."""
    return Figure(what, duration(ours), duration(other), other / ours, target)
