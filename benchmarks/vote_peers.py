"""The same vote of five in solvi, promptfoo and Inspect, against one loopback server.

The peers are installed apart, in the folders that SOLVI_PROMPTFOO and SOLVI_INSPECT name. promptfoo
needs Node.js 22. It has no vote, so it only draws and grades the five samples.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.harness import PEER_SCRIPTS, ROOT, SOLVI, Figure, duration, run_timed, write_rows
from benchmarks.slow_server import REPLY, slow_server

QUESTIONS, LATENCY, CONCURRENCY = 200, 0.25, 64
PROMPTFOO, INSPECT = (
    "promptfoo@0.123.1",
    ("inspect-ai==0.3.285", "openai==3.77.0", "agent-client-protocol==0.12.1"),
)

SPEC = """
models:
  solver: {url: "%s", concurrency: %d}
generators:
  answers: {model: solver, prompt: "{{ input }}", k: 5}
agreements:
  best: {of: answers}
questions:
  right: {expr: "target in best", returns: best}
"""


def measure(scratch: Path) -> list[Figure]:
    figures = []
    peers = {"promptfoo": _time(scratch, _promptfoo), "Inspect": _time(scratch, _inspect)}
    for honours_n, server in (False, "ignores"), (True, "honours"):
        ours = _time(scratch, _solvi, honours_n)
        what = f"{QUESTIONS} votes of five, {CONCURRENCY} at once, on a server that {server} `n`"
        for name, seconds in peers.items():
            figures.append(
                Figure(what, duration(ours), f"{name}: {duration(seconds)}", seconds / ours)
            )
    return figures


def _time(
    scratch: Path, command: Callable[[Path, str], list[Any]], honours_n: bool = True
) -> float:
    """After a run of one question, in which the tool sets itself up."""
    for questions in 1, QUESTIONS:
        rows = ({"input": f"What is {n} + {42 - n}?", "target": REPLY} for n in range(questions))
        write_rows(scratch / "rows.jsonl", rows)
        with slow_server(LATENCY, honours_n) as server:
            seconds = run_timed(scratch, command(scratch, server.url)).seconds
        assert server.samples == 5 * questions, f"{command.__name__} drew {server.samples} samples"
    return seconds


def _solvi(scratch: Path, url: str) -> list[Any]:
    (scratch / "spec.yaml").write_text(SPEC % (url, CONCURRENCY))
    return [SOLVI, "run", "spec.yaml", "rows.jsonl"]


def _promptfoo(scratch: Path, url: str) -> list[Any]:
    home = Path(os.environ.get("SOLVI_PROMPTFOO") or ROOT / ".venv-peers" / "promptfoo")
    if not (program := home / "node_modules" / ".bin" / "promptfoo").exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", home, PROMPTFOO], check=True)
    rows = map(json.loads, (scratch / "rows.jsonl").read_text().splitlines())
    config = {
        "prompts": ["{{ input }}"],
        "providers": [{"id": "openai:chat:slow", "config": {"apiBaseUrl": url, "apiKey": "none"}}],
        "defaultTest": {"assert": [{"type": "contains", "value": "{{ target }}"}]},
        "tests": [{"vars": row} for row in rows],
    }
    (scratch / "promptfooconfig.json").write_text(json.dumps(config))
    features = "TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION"
    return [
        "env",
        *(f"PROMPTFOO_DISABLE_{feature}=1" for feature in features),
        f"PROMPTFOO_CONFIG_DIR={scratch / 'promptfoo'}",
        f"NODE_OPTIONS=--require={PEER_SCRIPTS / 'loopback_only.cjs'}",
        *(program, "eval", "--repeat", 5, "--max-concurrency", CONCURRENCY),
        *("--no-cache", "--no-table", "--no-progress-bar"),
    ]


def _inspect(scratch: Path, url: str) -> list[Any]:
    """It has no telemetry or update check of its own."""
    home = Path(os.environ.get("SOLVI_INSPECT") or ROOT / ".venv-peers" / "inspect")
    if not (program := home / "bin" / "inspect").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin" / "pip", "install", "-q", *INSPECT], check=True)
    (scratch / "vote.py").write_bytes((PEER_SCRIPTS / "inspect_vote.py").read_bytes())
    return [
        *("env", f"SLOW_BASE_URL={url}", "SLOW_API_KEY=none", f"XDG_DATA_HOME={scratch}"),
        *(program, "eval", "vote.py", "-T", f"rows={scratch / 'rows.jsonl'}"),
        *("--model", "openai-api/slow/slow", "--max-connections", CONCURRENCY, "--display", "none"),
    ]
