"""A stored ensemble, laid out."""

from collections.abc import Iterator

from solvi_cli.features.blocks import Bar, Bars, Block, Entries, Entry, Section, entries_of
from solvi_cli.features.explainer import Explainer, Shown
from solvi_cli.values.display import as_text

_TOLD = ("name", "decision", "agreement", "agreement_ci", "support", "n_parsed", "consensus")


class EnsembleExplainer(Explainer):
    listed_as = "ensembles"

    def record_fact(self, name: str) -> str:
        return f"{name}_ensemble"

    def share_of(self, record: Shown) -> float:
        """Draws that split into two camps agree no further than the larger one goes."""
        return float(min([record["agreement"], *map(_larger_camp, _splits(record).values())]))

    def of_record(self, name: str, record: Shown) -> Iterator[Section]:
        low, high = record["agreement_ci"]
        decision = as_text(record["decision"])
        interval = f"{record['agreement']:.1%} (likely {low:.0%} to {high:.0%})"
        note = f"{record['support']} of {record['n_parsed']} usable draws say {decision}"
        if split := record["multimodal"]:
            note += f", but they split into two camps on {', '.join(split)}"
        given = {key: value for key, value in record.items() if value not in (None, [], {})}
        centres = (Entry(part, f"around {at:g}") for part, at in record["location"].items())
        blocks: list[Block] = [
            Bars([Bar(decision, record["agreement"], interval, leads=True), *_camps(record)]),
            Entries(list(centres)),
            Section("Statistics", [entries_of(given, *_TOLD)], folded=True),
        ]
        yield Section(f"Ensemble {name}", blocks, note, "forced" if split else "")


def _splits(record: Shown) -> dict[str, Shown]:
    verdicts = {part: record["component_verdicts"][part] for part in record["multimodal"]}
    return {part: verdict for part, verdict in verdicts.items() if verdict and verdict["gap"]}


def _larger_camp(split: Shown) -> float:
    return float(max(split["lower_mass"], split["upper_mass"]))


def _camps(record: Shown) -> Iterator[Bar]:
    for part, split in _splits(record).items():
        (low, high), below, above = split["gap"], split["lower_mass"], split["upper_mass"]
        yield Bar(f"{part}, one camp", below, f"{below:.0%} say {low:g} or less")
        yield Bar(f"{part}, the other", above, f"{above:.0%} say {high:g} or more")
