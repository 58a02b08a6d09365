"""Models that answer from the public data sets. `tuning.py` copies this beside a spec."""

import json
import os
from functools import cache
from pathlib import Path

from solvi_cli.keys import sql_rows


@cache
def _rows(name):
    lines = (Path(os.environ["SOLVI_DATA"]) / name).read_bytes().splitlines()
    return {str(row["id"]): row for row in map(json.loads, lines)}


def medical(said, model):
    """Only the chosen letter's probability was recorded, so the others share the rest."""
    letter, p = said[model]
    return {option: p if option == letter else (1 - p) / 3 for option in "ABCD"}


def cheap(cheap_p_yes: float):
    return cheap_p_yes


def dear(dear_answer):
    return float(dear_answer == "yes")


def solver(body):
    problem = _rows("math500/seven_models.jsonl")[body["messages"][0]["content"]]
    text, tokens = problem["samples"][body["model"]][body.get("seed", 0)]
    return {"choices": [{"message": {"content": text}}], "usage": {"completion_tokens": tokens}}


def writer(body):
    question = _rows("spider/dev.jsonl")[body["messages"][0]["content"]]
    return question["candidates"][int(body["model"])]


def same_rows(sql, gold, database: Path):
    keys = (sql_rows(query, database) for query in (sql, gold))
    return len({getattr(key, "main", key) for key in keys}) == 1  # in any order
