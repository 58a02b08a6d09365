"""A live vote of five on llama.cpp, with the prompt shared and with it sent five times at once.

SOLVI_LLAMA_SERVER names the `llama-server` program, and SOLVI_LLAMA_MODEL a GGUF file such as
SmolLM2-360M-Instruct. SOLVI_BASELINE may name another `solvi` to compare with, such as a release.
"""

import json
import os
import re
import socket
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

from benchmarks.harness import SOLVI, Figure, compared, data_folder, run_timed, write_rows

ROWS = 8
UNSHARED = ", samples_per_request: 1, warm_prompt_cache: false"
# Sharing saves the reading of a prompt and none of the writing, so the gain depends on the replies.
TASKS = {
    "a table's name": ("{{ question }}\\nWhich table is needed? Reply with only its name.", 12),
    "a query": ("Write one SQLite query, and nothing else: {{ question }}", 60),
}
SPEC = """
models:
  writer: {url: "%(url)s/v1", max_tokens: %(cap)s, timeout: 3600%(settings)s}
generators:
  queries:
    model: writer
    prompt: "{{ schema }}\\n\\n%(instruction)s"
    k: 5
agreements:
  sql: {of: queries}
questions:
  use: {expr: "True", returns: sql}
"""


class Work(NamedTuple):
    """The server's own counts of tokens show what was saved, whatever else the machine does.

    It counts a prompt that a merged request had to read once for each choice, which is against us.
    """

    seconds: float
    read: float
    written: float


def measure(scratch: Path) -> list[Figure]:
    program, model = os.environ.get("SOLVI_LLAMA_SERVER"), os.environ.get("SOLVI_LLAMA_MODEL")
    if not (program and model and (data := data_folder())):
        return []
    write_rows(scratch / "rows.jsonl", _questions(data / "spider"))
    baseline = os.environ.get("SOLVI_BASELINE")
    figures = []
    for task in TASKS:
        ours = _vote(scratch, _server(program, model), task, SOLVI)
        settings = "" if baseline else UNSHARED
        other = _vote(scratch, _server(program, model), task, baseline or SOLVI, settings)
        what = f"{ROWS} votes of five on {task}"
        figures += [
            compared(what, ours.seconds, other.seconds, target="2x; aim 2.5x"),
            _counted("prompt tokens that the server computed for them", ours.read, other.read),
            _counted("tokens that it wrote", ours.written, other.written),
        ]
    return figures


def _vote(
    scratch: Path, server: AbstractContextManager[str], task: str, solvi: object, settings: str = ""
) -> Work:
    instruction, cap = TASKS[task]
    with server as url:
        blanks = {"url": url, "cap": cap, "settings": settings, "instruction": instruction}
        (scratch / "spec.yaml").write_text(SPEC % blanks)
        command = [solvi, "run", "spec.yaml", "rows.jsonl", "--no-trace"]
        seconds = run_timed(scratch, command, exits=(0, 3)).seconds
        with urlopen(f"{url}/metrics") as response:
            counts = dict(re.findall(r"(?m)^llamacpp:(\w+) (\S+)", response.read().decode()))
    return Work(
        seconds, float(counts["prompt_tokens_total"]), float(counts["tokens_predicted_total"])
    )


def _counted(what: str, ours: float, other: float) -> Figure:
    return Figure(what, f"{ours:,.0f}", f"{other:,.0f}", other / ours)


def _questions(spider: Path) -> Iterator[dict[str, str]]:
    """One for each database, so that no two rows share a schema."""
    rows = list(map(json.loads, (spider / "dev.jsonl").read_text().splitlines()))
    for name, question in sorted({row["db"]: row["question"] for row in rows}.items())[:ROWS]:
        with closing(sqlite3.connect(f"file:{spider}/db/{name}.sqlite?mode=ro", uri=True)) as db:
            tables = db.execute("SELECT sql FROM sqlite_master WHERE type = 'table'").fetchall()
        yield {"schema": "\n".join(sql for (sql,) in tables)[:1000], "question": question}


@contextmanager
def _server(program: str, model: str) -> Iterator[str]:
    """A fresh one, so that its prompt cache is empty."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --metrics -np 5 -c 5120 -t {os.cpu_count()}".split()
    url, quiet = f"http://127.0.0.1:{port}", subprocess.DEVNULL
    with subprocess.Popen([program, "-m", model, *options], stdout=quiet, stderr=quiet) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), urlopen(f"{url}/health"):
                    break
                time.sleep(0.2)
            yield url
        finally:
            server.terminate()
