"""Naive Bayes over words, fitted on training.json beside this file: a simple decider."""

import json
import re
from functools import cache
from pathlib import Path

import numpy as np


def tokens(text: str) -> list[str]:
    return re.findall(r"[a-z0-9']+", text.lower())


@cache
def fitted() -> tuple[list[str], np.ndarray, dict[str, np.ndarray]]:
    training = json.loads(Path(__file__).with_name("training.json").read_text())
    intents = training["intents"]
    priors, counts = np.ones(len(intents)), {}
    for text, intent in training["rows"]:
        priors[intents.index(intent)] += 1
        for word in tokens(text):
            counts.setdefault(word, np.ones(len(intents)))[intents.index(intent)] += 1
    totals = sum(counts.values())
    return intents, np.log(priors), {word: np.log(c / totals) for word, c in counts.items()}


def probabilities(text: str) -> dict[str, float]:
    intents, priors, words = fitted()
    scores = priors + sum(words[word] for word in tokens(text) if word in words)
    odds = np.exp(scores - scores.max())
    return dict(zip(intents, (odds / odds.sum()).tolist(), strict=True))
