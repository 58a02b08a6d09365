"""A trace under a service: processes that take turns, an erasure beside one, and long replies."""

import multiprocessing
import subprocess
import time
from pathlib import Path

from benchmarks.harness import SOLVI, Figure, duration, run_solvi, write_rows
from benchmarks.workloads import FIVE_STEPS, leave_requests
from solvi_cli.trace.long_texts import record_bytes
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import ABOUT_THE_RECORD
from solvi_cli.trace.writer import TraceWriter

ROWS = 200_000
WORKERS = 4
EACH_WRITES = 20_000
REPLY_BYTES = 15_000_000
VOTE = """
models: {m: {call: replies.reply}}
generators: {drafts: {model: m, prompt: go, k: 5}}
agreements: {draft: {of: drafts}}
questions: {ok: {expr: draft_agreement > 0, returns: draft}}
"""


def measure(scratch: Path) -> list[Figure]:
    rows = write_rows(scratch / "rows.jsonl", leave_requests(ROWS))
    run_solvi(scratch, "run", FIVE_STEPS, rows)
    trace = scratch / "traces.jsonl"
    _, decision = next(TraceReader(trace).decisions())
    record = record_bytes({k: v for k, v in decision.items() if k not in ABOUT_THE_RECORD})
    return [
        *(_taking_turns(scratch / f"{size}.jsonl", record, size) for size in (1, 16)),
        *_erasing(trace, record),
        _long_replies(scratch),
    ]


def _taking_turns(trace: Path, record: bytes, at_once: int) -> Figure:
    def work() -> None:
        for _ in range(EACH_WRITES // at_once):
            writer.append([record] * at_once)

    with TraceWriter(trace, {}) as writer:
        workers = [multiprocessing.get_context("fork").Process(target=work) for _ in range(WORKERS)]
        started = time.perf_counter()
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        seconds = time.perf_counter() - started
    found = TraceReader(trace).verify()
    assert found.ok and found.decisions == WORKERS * EACH_WRITES
    what = f"records a second, from {WORKERS} processes that append {at_once} at a time"
    return Figure(what, f"{found.decisions / seconds:,.0f}", target="10,000")


def _erasing(trace: Path, record: bytes) -> list[Figure]:
    command = [SOLVI, "erase", trace, "--id", f"r{ROWS // 2}"]
    started, longest_wait = time.perf_counter(), 0.0
    with (
        TraceWriter(trace, {}) as writer,
        subprocess.Popen(command, stdout=subprocess.DEVNULL) as erasure,
    ):
        while erasure.poll() is None:
            before = time.perf_counter()
            writer.append([record])
            longest_wait = max(longest_wait, time.perf_counter() - before)
            time.sleep(0.001)
        seconds = time.perf_counter() - started
    found = TraceReader(trace).verify()
    assert found.ok and found.erased == 1
    return [
        Figure(f"`erase` of one of {ROWS:,} decisions", duration(seconds)),
        Figure("the longest that a writer waited meanwhile", duration(longest_wait)),
    ]


def _long_replies(scratch: Path) -> Figure:
    (scratch / "spec.yaml").write_text(VOTE)
    reply = f"def reply(body): return str(body.get('seed', 0) % 4) * {REPLY_BYTES}"
    (scratch / "replies.py").write_text(reply)
    row = write_rows(scratch / "row.jsonl", [{}])
    run_solvi(scratch, "run", "spec.yaml", row, "--trace", "long.jsonl")
    size = (scratch / "long.jsonl").stat().st_size
    return Figure("the trace of a vote on five replies of 15 MB, two alike", f"{size / 1e6:.0f} MB")
