"""A fitted classifier's probabilities for the texts in pool.json, looked up in a weights file."""

import json
import os
import random
from functools import cache
from pathlib import Path

import numpy as np

from solvi_cli.features.guarantee import guarantee

POOL = json.loads(Path(__file__).with_name("pool.json").read_text())
INTENTS = sorted({intent for _, intent in POOL})
ROWS = {text: row for row, (text, _) in enumerate(POOL)}
_load = cache(np.load)

# Only a simulation may seed the spot checks. Every command gets a seed of its own.
guarantee.draw = random.Random(os.environ["DRAW_SEED"]).random


def probabilities(text: str, weights: Path) -> dict[str, float]:
    return dict(zip(INTENTS, _load(weights)[ROWS[text]].tolist(), strict=True))


@cache
def _winners(weights: str) -> dict[str, tuple[str, float]]:
    shares = np.load(weights)
    pairs = zip(shares.argmax(axis=1).tolist(), shares.max(axis=1).round(6).tolist(), strict=True)
    return {text: (INTENTS[best], most) for text, (best, most) in zip(ROWS, pairs, strict=True)}


def likeliest(text: str, weights: str) -> str:
    return _winners(weights)[text][0]


def confidence(text: str, weights: str) -> float:
    return _winners(weights)[text][1]


def server(request: dict) -> dict:
    """A model behind one name, which reports the weights that it now has."""
    name = os.environ["SERVED"]
    message = {"content": likeliest(request["messages"][-1]["content"], f"{name}.npy")}
    return {"model": name, "choices": [{"message": message, "finish_reason": "stop"}]}
