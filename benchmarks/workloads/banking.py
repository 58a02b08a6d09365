"""A support desk simulated on Banking77, and run through the commands.

Traffic is drawn from a pool of labelled rows, so the true risk of a threshold is that on the pool.
"""

import itertools
import json
import os
import random
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from benchmarks.harness import PEER_SCRIPTS, SOLVI, run_timed, venv_python, write_rows
from benchmarks.workloads import HERE
from tests import fork_server

PEERS = ("scikit-learn==1.9.1", "mapie==1.6.0")
Row = dict[str, Any]


class Rates(NamedTuple):
    answered: float
    risk: float

    @property
    def error(self) -> float:
        return self.risk / (self.answered or 1)


class Pool:
    def __init__(self, folder: Path, data: Path) -> None:
        self.folder = folder
        self.rows: list[list[str]] = self.ask_peer("fit", data / "banking77")
        (folder / "pool.json").write_text(json.dumps(self.rows))
        self.intents = sorted({intent for _, intent in self.rows})
        shares = np.load(folder / "usual.npy").round(6)
        self.confidence = shares.max(axis=1)
        self.answers = np.array(self.intents)[shares.argmax(axis=1)]
        self.wrong = self.answers != np.array([intent for _, intent in self.rows])

    def ask_peer(self, *arguments: object) -> Any:
        python = venv_python("SOLVI_STATS_VENV", ".venv-stats", PEERS)
        command = [python, "-P", PEER_SCRIPTS / "banking.py", *arguments]
        return json.loads(run_timed(self.folder, command).output.read_text())

    def rates(self, threshold: Any) -> Rates:
        answered = self.confidence >= np.asarray(threshold, float)
        return Rates(answered.mean(), (answered & self.wrong).mean())


class Desk:
    """One trial: a folder with a spec, and seeded traffic."""

    def __init__(self, pool: Pool, name: str) -> None:
        self.pool, self.random, self.folder = pool, random.Random(name), pool.folder / name
        self.served = "usual"
        self._ids = itertools.count(1)
        self.folder.mkdir()
        shutil.copy(HERE / "banking_decider.py", self.folder)
        for source in ("pool.json", "weak.npy", "usual.npy", "strong.npy"):
            (self.folder / source).symlink_to(pool.folder / source)

    def write_spec(self, guarantee: Row, answer: Row | None = None, **sections: Any) -> None:
        """The answer and its confidence alone, which spares every record 77 probabilities."""
        answer = answer or {"rule": call("likeliest")}
        facts = {"sure": call("confidence")}
        self._write(
            {**answer, "guarantee": {"signal": "sure", **guarantee}}, facts=facts, **sections
        )

    def write_decider(self, guarantee: Row | None, **decider: Any) -> None:
        source = {} if "cascade" in decider else call("probabilities")
        self._write({"decider": {"about": "text", **source, **decider}, "guarantee": guarantee})

    def _write(self, question: Row, **sections: Any) -> None:
        questions = {"intent": {"options": self.pool.intents, **question}}
        (self.folder / "spec.yaml").write_text(json.dumps({**sections, "questions": questions}))

    def traffic(self, count: int) -> list[Row]:
        return self.rows(self.random.choices(range(len(self.pool.rows)), k=count))

    def split(self, count: int) -> tuple[list[Row], list[Row]]:
        """So many different rows, and 2,000 others: a memory must not meet its own cases again."""
        rows = self.rows(self.random.sample(range(len(self.pool.rows)), count + 2_000))
        return rows[:count], rows[count:]

    def rows(self, places: Iterable[int]) -> list[Row]:
        rows = []
        for place in places:
            text, intent = self.pool.rows[place]
            rows.append({"id": next(self._ids), "text": text, "expected": intent, "place": place})
        return rows

    def solvi(self, *arguments: object, rows: Sequence[Row] | None = None) -> list[Any]:
        if rows is not None:
            arguments = (*arguments, write_rows(self.folder / "rows.jsonl", rows))
        env = {**os.environ, "DRAW_SEED": str(self.random.random()), "SERVED": self.served}
        command = [str(SOLVI), *map(str, arguments)]
        code, printed, said = fork_server.run(command, self.folder, env, b"")
        if code not in (0, 1, 3) and b"nothing was saved" not in said:
            raise RuntimeError(said.decode()[-2000:])
        return list(map(msgspec.json.decode, printed.splitlines()))

    def calibrate(self, rows: Sequence[Row] | None = None) -> Row:
        """Without rows, from the trace. Empty if it refuses."""
        flags = ("--trace", "traces.jsonl") if rows is None else ()
        return self.solvi("calibrate", "spec.yaml", *flags, rows=rows)[0].get("intent", {})

    def monitor(self) -> Row:
        return self.solvi("monitor")[0]["questions"]["intent"]

    def week(self, rows: Sequence[Row], escalations: bool = True) -> list[Row]:
        """Decide the rows, and have a person answer what waits. Gives the answers."""
        results = self.solvi("run", rows=rows)
        answers = [result["answers"]["intent"] for result in results]
        reviews = [
            {"record": result["record"], "answer": row["expected"]}
            for row, result, answer in zip(rows, results, answers, strict=True)
            if answer.get("spot_check") or (escalations and answer["status"] != "ok")
        ]
        self.solvi("correct", "--from", rows=reviews)
        return answers

    def fresh(self, rows: Sequence[Row], only: Callable[[Row], bool] = bool) -> Rates:
        answers = [r["answers"]["intent"] for r in self.solvi("run", "--no-trace", rows=rows)]
        pairs = zip(answers, rows, strict=True)
        wrong = [a["answer"] != r["expected"] for a, r in pairs if a["status"] == "ok" and only(a)]
        return Rates(len(wrong) / len(rows), sum(wrong) / len(rows))


def call(function: str, weights: str = "usual") -> Row:
    return {"call": f"banking_decider.{function}", "with": {"weights": f"{weights}.npy"}}
