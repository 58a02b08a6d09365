"""The reply cache on disk, and the time of a look-up as it grows."""

import os
from pathlib import Path

from benchmarks.harness import Figure, best_of, duration
from solvi_cli.models.cache import Cache, current_input
from solvi_cli.models.cache_export import recording_lines
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.settings import ModelSettings

SIZES = (50_000, 500_000)
LOOK_UPS = 5_000


def measure(scratch: Path) -> list[Figure]:
    cache = Cache(scratch, ModelSettings(url="http://localhost/v1"), "", offline=False)
    figures, look_ups, stored = [], [], 0
    for size in SIZES:
        numbers = range(stored, size)
        storing = best_of(1, lambda numbers=numbers: [_store(cache, n) for n in numbers])
        asked, stored = [_request(n) for n in range(0, size, size // LOOK_UPS)], size
        assert all(map(cache.get, asked))
        look_ups.append(best_of(3, lambda asked=asked: list(map(cache.get, asked))) / LOOK_UPS)
        disk = sum(os.stat(path).st_blocks * 512 for path in scratch.rglob("*")) / 1e6
        data = sum(map(len, recording_lines(scratch))) / 1e6
        what = f"{size:,} replies: disk, over the size of their recording"
        figures.append(Figure(what, f"{disk:.0f} MB", f"{data:.0f} MB", disk / data, "≤ 1.5x"))
        figures.append(Figure(f"{size:,} replies: storing one", duration(storing / len(numbers))))
    small, large = look_ups
    what = "a look-up among 500,000 replies, over one among 50,000"
    return [*figures, Figure(what, duration(large), duration(small), large / small, "≤ 3x")]


def _request(number: int) -> Request:
    return Request("writer", {"messages": [{"role": "user", "content": f"Question {number}"}]})


def _store(cache: Cache, number: int) -> None:
    current_input.set({"id": number})
    text = f"SELECT name, count(*) FROM orders WHERE customer = {number} GROUP BY name"
    cache.put(_request(number), Reply(text, "stop", "a-model", 120, 24))
