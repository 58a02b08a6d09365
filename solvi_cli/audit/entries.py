"""The entries that features made in a stored decision, such as its votes."""

from collections.abc import Iterator

from solvi_cli.features.explainer import Explainer
from solvi_cli.spec.sections import explainers
from solvi_cli.trace.records import Decision, Header

# Runs of trace format 1 do not list their entries, which show only by these facts and keys.
_IN_FORMAT_1 = {"agreements": ("_tally", "groups"), "ensembles": ("_ensemble", "agreement_ci")}


def entries_in(header: Header, ask: Decision) -> Iterator[tuple[str, Explainer]]:
    """Each entry's name, with the explainer of its feature."""
    listed = header["entries"].items() if "entries" in header else _format_1_entries(ask)
    return ((name, explainers()[section]) for name, section in listed if section in explainers())


def shares_of(header: Header, decision: Decision) -> dict[str, float]:
    """How far the candidates of each vote and ensemble agree."""
    facts, shares = decision["facts"], {}
    for name, explainer in entries_in(header, decision):
        record = facts.get(explainer.record_fact(name) or "")
        if record and (share := explainer.share_of(record)) is not None:
            shares[name] = share
    return shares


def _format_1_entries(ask: Decision) -> Iterator[tuple[str, str]]:
    for fact, value in ask.get("facts", {}).items():
        for section, (ending, key) in _IN_FORMAT_1.items() if type(value) is dict else ():
            if fact.endswith(ending) and key in value:
                yield fact.removesuffix(ending), section
