"""A stored search, laid out."""

from collections.abc import Iterator

from solvi_cli.features.blocks import (
    Bar,
    Bars,
    Entries,
    Entry,
    Section,
    value_text,
)
from solvi_cli.features.explainer import Explainer, Shown
from solvi_cli.values.display import as_text, counted


class SearchExplainer(Explainer):
    def of_decision(self, explanation: Shown) -> Iterator[Section]:
        if search := explanation.get("search"):
            yield _search(search)


def _search(search: Shown) -> Section:
    entries = [Entry("escalated", search["escalation"])] if search["escalation"] else []
    for place, kept in enumerate(search["kept"]):
        name = f"kept {place + 1}" if place else "best"
        entries.append(Entry(name, value_text(kept["candidate"])))
        if kept["value"] is not None:
            entries.append(Entry("its score", as_text(kept["value"])))
    entries.append(Entry("how thorough", search["why_exact"]))
    if search["held"]:
        entries.append(Entry("computed once", ", ".join(search["held"])))
    if "audit" in search:
        entries.append(Entry("audit", value_text(search["audit"])))
    counts = {"accepted": search["accepted"]}
    counts |= {
        f"{fate} by {c}": n for fate in ("rejected", "pruned") for c, n in search[fate].items()
    }
    asked = max(search["asked"], *counts.values(), 1)
    bars = [Bar(label, n / asked, f"{n:,}", label == "accepted") for label, n in counts.items()]
    return Section(
        "Search", [Entries(entries), Bars(bars)], f"{counted(search['asked'], 'candidate')} tried"
    )
