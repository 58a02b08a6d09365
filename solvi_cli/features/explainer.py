"""How a feature explains a stored decision: from the trace alone, with no spec or user's code."""

from collections.abc import Iterable
from typing import Any

from solvi_cli.features.blocks import Section

# Stored data as results show it: plain JSON, without the trace's tags.
Shown = dict[str, Any]


class Explainer:
    """A feature's `explain.py` has one subclass, which overrides the methods that concern it."""

    listed_as: str | None = None  # the key under which `solvi explain` lists the entries' records

    def record_fact(self, name: str) -> str | None:
        """The fact that holds the record of the entry `name`."""
        return None

    def share_of(self, record: Shown) -> float | None:
        """How far the entry's candidates agree, among those that were drawn."""
        return None

    def completed(self, record: Shown, facts: Shown) -> Shown:
        """The record, with what it leaves to the row's other facts and inputs."""
        return record

    def fact_notes(self, name: str, record: Shown) -> dict[str, str]:
        """A word on each of the entry's other facts that would mislead by itself."""
        return {}

    def of_record(self, name: str, record: Any) -> Iterable[Section]:
        return ()

    def of_answer(self, question: str, answer: Shown) -> Iterable[Section]:
        return ()

    def of_decision(self, explanation: Shown) -> Iterable[Section]:
        return ()
