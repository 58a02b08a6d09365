"""What needs scikit-learn or MAPIE: python banking.py fit DATA, or thresholds SPLITS."""

import csv
import json
import random
import sys
from pathlib import Path

import numpy as np
from mapie.risk_control import BinaryClassificationController
from scipy.stats import binom
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

TRAINING = {"weak": 800, "usual": 3_000, "strong": 5_000}


def fit(data):
    """Saves three deciders' probabilities for the rows that none was fitted on, and gives those."""
    rows = []
    for name in ("train.csv", "test.csv"):
        with (Path(data) / name).open(newline="", encoding="utf-8") as file:
            rows += [(row["text"], row["category"]) for row in csv.DictReader(file)]
    rows = list(dict(rows).items())
    random.Random(0).shuffle(rows)
    pool = rows[max(TRAINING.values()) :]
    for name, size in TRAINING.items():
        texts, intents = zip(*rows[:size], strict=True)
        words = TfidfVectorizer(sublinear_tf=True)
        model = LogisticRegression(C=20, max_iter=200).fit(words.fit_transform(texts), intents)
        assert len(model.classes_) == 77
        np.save(f"{name}.npy", model.predict_proba(words.transform([text for text, _ in pool])))
    return pool


def thresholds(splits):
    """For each list of (confidence, is right), each rule's threshold for 5% error at 95%."""
    samples = [np.array(split) for split in json.loads(Path(splits).read_text())]
    rules = {"MAPIE": _by_mapie, "Bonferroni": _by_bonferroni}
    return {name: [rule(*sample.T) for sample in samples] for name, rule in rules.items()}


def _by_mapie(confidence, right):
    control = BinaryClassificationController(
        lambda x: np.column_stack([1 - x, x]), "precision", 0.95, confidence_level=0.95
    )
    control.calibrate(confidence, right.astype(int))
    return 2.0 if control.best_predict_param is None else float(control.best_predict_param)


def _by_bonferroni(confidence, right):
    """Twenty thresholds, evenly spaced in coverage, that share the 5% equally."""
    order = np.argsort(-confidence)
    counts = np.unique(np.linspace(0, len(order), 21).astype(int).clip(59))
    counts = counts[counts > 59]
    passed = binom.cdf(np.cumsum(1 - right[order])[counts - 1], counts, 0.05) <= 0.05 / len(counts)
    return float(confidence[order][counts[passed].max() - 1]) if passed.any() else 2.0


print(json.dumps({"fit": fit, "thresholds": thresholds}[sys.argv[1]](*sys.argv[2:])))
