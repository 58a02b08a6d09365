"""The stored cases as arrays: the nearest to a new input, or to each case among the others."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import repeat

import numpy as np

from solvi_cli.engine.parts import Question
from solvi_cli.features.decider.opinion import likeliest
from solvi_cli.features.memory.bias import only_mistakes, only_mistakes_when_sure
from solvi_cli.features.memory.case import Case, text_of
from solvi_cli.features.memory.settings import MemorySettings
from solvi_cli.stats.neighbours import DECIMALS, Floats, Indexes, Points, Query
from solvi_cli.stats.proposals import weigh
from solvi_cli.stats.texts import Embeddings, Words, words
from solvi_cli.values.jsontext import Json


class Recall:
    def __init__(self, cases: Iterable[Case], question: Question, about: str) -> None:
        self.cases = sorted(cases, key=lambda case: case.id)  # which breaks ties in distance
        self._question, self._about = question, about
        self._texts: dict[tuple[bool, bool], Words | Embeddings] = {}
        packed = b"".join([case.probabilities for case in self.cases])
        self._probabilities = np.frombuffer(packed).reshape(-1, len(question.options))
        self._points = Points(self._distributions(self._probabilities))
        self.labels = _numbered(repr(case.label) for case in self.cases)

    @cached_property
    def texts(self) -> list[str]:
        return [text_of(case.facts[self._about]) for case in self.cases]

    @cached_property
    def confirmed(self) -> np.ndarray:
        """For each case, whether the decider's own answer is the label."""
        pairs = zip(self._answers, self.cases, strict=True)
        return np.array([answer == case.label for answer, case in pairs], bool)

    @cached_property
    def bias(self) -> str | None:
        """Why the cases cannot stand for ordinary inputs, if mistakes are all that they show."""
        if not self.cases:
            return None
        shares, multi = self._probabilities, self._question.multi
        confidence = np.maximum(shares, 1 - shares).min(axis=1) if multi else shares.max(axis=1)
        claimed, answers = 1.0 if multi else confidence.mean(), _numbered(map(repr, self._answers))
        return only_mistakes(self.confirmed, claimed) or only_mistakes_when_sure(
            self.confirmed, confidence, answers
        )

    def holds(self, text: str) -> bool:
        return _plain(text) in self._by_text

    def propose(
        self,
        probabilities: Sequence[float],
        text: str,
        vector: bytes | None,
        settings: MemorySettings,
        held_out: bool = False,
    ) -> dict[str, Json]:
        """With `held_out`, the cases of this very text play no part."""
        if not self.cases:
            return _proposal(None, 0.0, 0.0, "the memory holds no cases", [])
        query = self._distributions(np.array([probabilities], float))[0]
        apart = None
        if settings.text_share:
            texts = self._text_index(settings)
            apart = texts.to(text) if isinstance(texts, Words) else texts.to(_vectors([vector])[0])
        own = np.array(self._by_text[_plain(text)], np.intp) if held_out else None
        rows, distances = Query(self._points, query, apart).nearest(
            settings.k, settings.text_share, own
        )
        rows, distances = rows[distances < settings.radius], distances[distances < settings.radius]
        if not len(rows):
            why = f"no corrected case within distance {settings.radius:g}"
            return _proposal(None, 0.0, 0.0, why, [])
        found = weigh(self.labels[rows][None], distances[None], settings.radius)
        strength, agreement = float(found.strength[0]), float(found.agreement[0])
        label = self.cases[rows[self.labels[rows] == found.label[0]][0]].label
        neighbours = [
            _neighbour(self.cases[row], distance, weight)
            for row, distance, weight in zip(rows, distances, found.weights[0], strict=True)
        ]
        why_not = _shortfall(strength, agreement, settings)
        return _proposal(None if why_not else label, strength, agreement, why_not, neighbours)

    def leave_one_out(
        self, rows: Indexes, settings: MemorySettings, weights: Sequence[float], alike: bool = False
    ) -> list[tuple[Indexes, Floats]]:
        """For each text weight: the labels and distances of these cases' k nearest other cases.

        A case's twins are left out with it: those of the same input and, unless `alike` keeps
        them, those that only look the same. A missing neighbour is infinitely far away.
        """
        shape = (len(rows), settings.k)
        found = [(np.full(shape, -1, np.intp), np.full(shape, np.inf)) for _ in weights]
        texts = self._text_index(settings).among(rows) if any(weights) else repeat(None)
        inputs = self._inputs
        looks = {text: inputs if alike else self._looks(text) for text in set(map(bool, weights))}
        for at, (row, text) in enumerate(zip(rows, texts, strict=False)):
            query = Query(self._points, self._points.probabilities[row], text)
            without = {
                compared: np.flatnonzero((look == look[row]) | (inputs == inputs[row]))
                for compared, look in looks.items()
            }
            for weight, (labels, distances) in zip(weights, found, strict=True):
                near, apart = query.nearest(settings.k, weight, without[bool(weight)])
                labels[at, : len(near)], distances[at, : len(near)] = self.labels[near], apart
        return found

    def lookalikes(self, settings: MemorySettings) -> np.ndarray:
        """For each case, whether a case of another input is its twin."""
        looks = self._looks(settings.text_share > 0)
        return np.asarray(np.bincount(looks)[looks] > np.bincount(self._inputs)[self._inputs])

    @cached_property
    def _by_text(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, text in enumerate(self.texts):
            rows.setdefault(_plain(text), []).append(row)
        return rows

    @cached_property
    def _answers(self) -> list[Json]:
        question = self._question
        if question.multi:
            return [likeliest(question, case.probabilities) for case in self.cases]
        return [question.options[best] for best in self._probabilities.argmax(axis=1).tolist()]

    @cached_property
    def _inputs(self) -> Indexes:
        return _numbered(repr(case.facts) for case in self.cases)

    def _looks(self, texts_compared: bool) -> Indexes:
        """The same number for cases with the same features (and words)."""
        features: Iterator[Hashable] = (row.tobytes() for row in self._probabilities)
        if texts_compared:
            features = zip(features, (" ".join(sorted(words(t))) for t in self.texts), strict=True)
        return _numbered(features)

    def _text_index(self, settings: MemorySettings) -> Words | Embeddings:
        kind = embedded, distinctive = settings.embedding is not None, settings.distinctive
        if kind not in self._texts:
            self._texts[kind] = (
                Embeddings(_vectors([case.vector for case in self.cases]), distinctive)
                if embedded
                else Words(self.texts, distinctive)
            )
        return self._texts[kind]

    def _distributions(self, rows: Floats) -> Floats:
        """Rows that sum to one. For a set, the distance is then the mean over its options."""
        if self._question.multi:
            rows = np.hstack([rows, 1 - rows])
        totals = rows.sum(axis=1, keepdims=True)
        is_off = np.abs(totals - 1) > 1e-4
        return rows / np.where(is_off, totals, 1) if is_off.any() else rows


def pack(vector: Sequence[float]) -> bytes:
    scaled: Floats = np.array(vector) / (np.abs(vector).max() or 1)  # float16 has little range
    return scaled.astype("<f2").tobytes()


def _plain(text: str) -> str:
    """A text that went through a spreadsheet is still the same text."""
    return " ".join(text.casefold().split())


def _vectors(packed: Sequence[bytes | None]) -> Floats:
    return np.frombuffer(b"".join(filter(None, packed)), "<f2").reshape(len(packed), -1)


def _numbered(keys: Iterable[Hashable]) -> Indexes:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def _shortfall(strength: float, agreement: float, settings: MemorySettings) -> str | None:
    if agreement < settings.min_agreement:
        return f"similar cases disagree: agreement {agreement:g} < {settings.min_agreement:g}"
    if settings.min_strength == np.inf:
        return (
            "its calibration found no safe threshold; add cases, then run `solvi calibrate-memory`"
        )
    if strength < settings.min_strength:
        return f"too little support: strength {strength:g} < {settings.min_strength:g}"
    return None


def _proposal(
    label: Json, strength: float, agreement: float, why_not: str | None, neighbours: list[Json]
) -> dict[str, Json]:
    return {
        "proposal": label,
        "strength": strength,
        "agreement": agreement,
        "abstain": why_not,
        "neighbours": neighbours,
    }


def _neighbour(case: Case, distance: float, weight: float) -> Json:
    return {
        "id": case.id,
        "label": case.label,
        "distance": float(distance),
        "weight": round(float(weight), DECIMALS),
        "source": case.source,
        "by": case.by,
        "time": case.time,
        "stored_id": case.stored_id,
    }
