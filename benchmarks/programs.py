"""What confinement costs a candidate, beside a fresh interpreter that runs it unconfined."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.harness import Figure, best_of, compared
from solvi_cli.keys import passes_tests

CODE = "from typing import List\ndef f(xs: List[int]): return sorted(xs)"
TESTS = {
    "ten asserts": [f"assert f([{n}, 0]) == [0, {n}]" for n in range(10)],
    "1,000 calls": ["for n in range(1000): assert f([n, 0]) == [0, n]"],
    "one call with 100,000 numbers": ["xs = list(range(100_000))\nassert f(xs) == xs"],
}


def measure(scratch: Path) -> list[Figure]:
    figures = []
    for what, tests in TESTS.items():
        assert passes_tests(CODE, tests)
        command = [sys.executable, "-I", "-c", "\n".join([CODE, *tests])]
        ours = best_of(20, partial(passes_tests, CODE, tests))
        plain = best_of(20, partial(subprocess.run, command, check=True))
        figures.append(compared(f"a candidate: {what}", ours, plain))
    return figures
