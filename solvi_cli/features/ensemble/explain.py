"""A stored ensemble, laid out."""

from collections.abc import Iterator

from solvi_cli.features.blocks import (
    Bar,
    Bars,
    Section,
    entries_of,
)
from solvi_cli.features.explainer import Explainer, Shown
from solvi_cli.values.display import as_text


class EnsembleExplainer(Explainer):
    listed_as = "ensembles"

    def record_fact(self, name: str) -> str:
        return f"{name}_ensemble"

    def share_fact(self, name: str) -> str:
        return f"{name}_agreement"

    def of_record(self, name: str, record: Shown) -> Iterator[Section]:
        low, high = record["agreement_ci"]
        interval = f"{record['agreement']:.1%}, between {low:.1%} and {high:.1%}"
        bar = Bar(as_text(record["decision"]), record["agreement"], interval, leads=True)
        given = {key: value for key, value in record.items() if value not in (None, [], {})}
        told = ("name", "decision", "agreement", "agreement_ci", "support", "n_parsed", "consensus")
        note = f"{record['support']} of {record['n_parsed']} usable draws agree"
        yield Section(f"Ensemble {name}", [Bars([bar]), entries_of(given, *told)], note)
