"""What a memory proposes for Banking77's test set, at 5% risk, over several draws of its cases.

Set SOLVI_EMBEDDING_URL to a server of all-MiniLM-L6-v2 to measure embeddings too.
"""

import csv
import json
import os
import random
from pathlib import Path
from statistics import fmean

from benchmarks.harness import Figure, data_folder, run_solvi, write_rows
from benchmarks.memory import Example, add_cases, write_project

DRAWS = 10


def measure(scratch: Path) -> list[Figure]:
    if (data := data_folder()) is None:
        return []
    train, test = (_read(data / "banking77" / name) for name in ("train.csv", "test.csv"))
    intents = sorted({intent for _, intent in train})
    rows = write_rows(scratch / "test.jsonl", ({"text": text} for text, _ in test))
    setups = {"default settings": ({}, {}, []), "--tune": ({}, {}, ["--tune"])}
    if url := os.environ.get("SOLVI_EMBEDDING_URL"):
        models = {"models": {"minilm": {"url": url, "model": "all-MiniLM-L6-v2"}}}
        setups["--tune, MiniLM"] = ({"embedding": "minilm"}, models, ["--tune"])
    figures = []
    for name, (memory, sections, flags) in setups.items():
        shares, risks = [], []
        for seed in range(DRAWS):
            drawn = random.Random(seed).sample(train, 5_000)
            folder = scratch / f"{len(figures)}-{seed}"
            write_project(folder, intents, drawn[:1_000], memory, **sections)
            add_cases(folder, drawn[1_000:])
            run_solvi(folder, "calibrate-memory", "--max-risk", 0.05, *flags)
            lines = run_solvi(folder, "memory", "propose", rows).output.read_text().splitlines()
            proposals = [json.loads(line)["proposal"] for line in lines]
            judged = zip(proposals, test, strict=True)
            shares.append(fmean(proposal is not None for proposal in proposals))
            risks.append(fmean(proposal not in (None, label) for proposal, (_, label) in judged))
        proposed = f"{fmean(shares):.1%} ({min(shares):.1%} to {max(shares):.1%})"
        risk = f"{fmean(risks):.2%} ({min(risks):.1%} to {max(risks):.1%})"
        figures.append(Figure(f"{name}: proposed; risk", f"{proposed}; {risk}", target="risk 5%"))
    return figures


def _read(path: Path) -> list[Example]:
    with path.open(newline="", encoding="utf-8") as file:
        return [(row["text"], row["category"]) for row in csv.DictReader(file)]
