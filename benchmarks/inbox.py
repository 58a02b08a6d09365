"""How soon the next item appears after an answer, in a small trace and in a large one."""

import json
import os
import subprocess
import time
from pathlib import Path
from statistics import median

import httpx

from benchmarks.harness import SOLVI, Figure, duration, run_solvi, write_rows

FEW, MANY = 1000, 1_000_000
ANSWERS = 60
# A tenth of the rows go to a person.
SPEC = """
checks: {clear: {expr: n % 10 > 0, hard: true}}
questions: {team: {options: [billing, bugs], expr: "'billing'"}}
"""


def measure(scratch: Path) -> list[Figure]:
    few, many = _timings(scratch / "few", FEW), _timings(scratch / "many", MANY)
    figures = [
        Figure(
            f"{what} among {MANY:,} decisions, over that among {FEW:,}",
            duration(many[what]),
            duration(few[what]),
            many[what] / few[what],
            "1x",
        )
        for what in ("an answer and the next item", "the queue", "`GET /v1/decisions`")
    ]
    size = sum(file.stat().st_size for file in (scratch / "many").glob("*.index/*")) / 1e6
    built = f"{duration(many['index'])}, {size:.0f} MB"
    return [*figures, Figure(f"making the index of {MANY:,}, once", built)]


def _timings(folder: Path, count: int) -> dict[str, float]:
    folder.mkdir()
    (folder / "spec.yaml").write_text(SPEC)
    rows = ({"id": f"r{n}", "n": n, "text": f"about my order {n}"} for n in range(count))
    run_solvi(folder, "run", "spec.yaml", write_rows(folder / "rows.jsonl", rows))
    command = [SOLVI, "review", "--web", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | {"SOLVI_TOKEN": "t"}, **pipes
    ) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            headers = {"Authorization": "Bearer t"}
            with httpx.Client(
                base_url=url, headers=headers, timeout=600, trust_env=False
            ) as client:
                return _review(client)
        finally:
            server.terminate()


def _review(client: httpx.Client) -> dict[str, float]:
    seconds: dict[str, list[float]] = {}

    def timed(what: str, path: str, **body: object) -> dict:
        started = time.perf_counter()
        sent = client.post(path, json={"session": "s", **body}) if body else client.get(path)
        seconds.setdefault(what, []).append(time.perf_counter() - started)
        return sent.raise_for_status().json()

    item = timed("index", "/inbox/next", after="")
    for _ in range(ANSWERS):
        said = {"item": item["key"], "after": item["cursor"], "options": [0]}
        item = timed("an answer and the next item", "/inbox/answer", **said)["next"]
        timed("the queue", "/inbox/queue", item=item["key"])
        timed("`GET /v1/decisions`", f"/v1/decisions/{item['key'][0]}")
    return {what: median(each) for what, each in seconds.items()}
