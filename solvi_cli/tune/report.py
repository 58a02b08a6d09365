"""What tuning found, for each question, in the shape that `tune` prints."""

from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

from solvi_cli.tune.choice import Variant
from solvi_cli.tune.notes import notes_on
from solvi_cli.tune.promise import Terms
from solvi_cli.tune.results import DIFFERS, ESCALATED, NOT_RIGHT, UNKNOWN, WRONG, Results
from solvi_cli.tune.tuning import Tuned
from solvi_cli.values.display import counted


class Figures(TypedDict):
    """Over all the rows. `right`, `wrong` and `accuracy` need labels."""

    spent: float  # in the report's `unit`
    right: int | None
    wrong: int | None
    escalated: int
    differs: int
    accuracy: float | None
    agreement: float


class Tried(Figures):
    settings: dict[str, Any]
    passed: bool | None


class Report(TypedDict):
    saving: float
    promise: str
    within: float
    confidence: float
    labelled: bool
    rows: int
    tested_rows: int
    unit: str | None
    settings: dict[str, Any]
    tuned: Figures | None
    reference: Figures | None
    tried: list[Tried]
    notes: list[str]


def report_of(results: Sequence[Tuned], reminder: str | None) -> dict[str, Report]:
    return {name: _report(tuned, name, reminder) for tuned in results for name in tuned.terms}


def heading_of(reports: dict[str, Report], reminder: str | None) -> Iterator[str]:
    """For the top of the tuned spec."""
    for name, report in reports.items():
        if report["saving"]:
            yield f"{name} saves {report['saving']:.0%}, on {counted(report['rows'], 'row')}."
        yield f"{name}: {report['promise']}."
    if reminder:
        yield f"{reminder}."


def _report(tuned: Tuned, name: str, reminder: str | None) -> Report:
    at, terms, rows = list(tuned.terms).index(name), tuned.terms[name], len(tuned.cases)

    def figures(results: Results) -> Figures:
        counts = results.marks[:, at].sum(axis=0).tolist()
        right = rows - counts[NOT_RIGHT]
        return {
            "spent": float(f"{results.total:.12g}"),
            "right": right if terms.by_labels else None,
            "wrong": counts[WRONG] - counts[UNKNOWN] if terms.by_labels else None,
            "escalated": counts[ESCALATED] - counts[UNKNOWN],
            "differs": counts[DIFFERS],
            "accuracy": right / rows if terms.by_labels else None,
            "agreement": 1 - counts[DIFFERS] / rows,
        }

    return {
        "saving": tuned.saving,
        "promise": _promise(tuned, terms),
        "within": tuned.promise.within,
        "confidence": tuned.promise.confidence,
        "labelled": terms.by_labels,
        "rows": rows,
        "tested_rows": tuned.tested_rows,
        "unit": tuned.unit,
        "settings": _settings(tuned, tuned.variant),
        "tuned": tuned.results and figures(tuned.results),
        "reference": tuned.reference and figures(tuned.reference),
        "tried": [
            {"settings": _settings(tuned, variant), "passed": passed, **figures(results)}
            for variant, results, passed in tuned.tried
        ],
        "notes": [*notes_on(tuned, name), *filter(None, [reminder])],
    }


def _promise(tuned: Tuned, terms: Terms) -> str:
    reference = " and ".join(dict.fromkeys(part.reference_name for part in tuned.parts))
    if tuned.saving:
        return tuned.promise.words(terms, reference)
    kept = f"the reference is kept, which is {reference}"
    if tuned.not_tried:
        return f"{tuned.not_tried}; {kept}"
    assert tuned.reference
    cheaper = (each.results for each in tuned.tried if tuned.saving_at(each.results.total))
    all_terms = list(tuned.terms.values())
    if not any(tuned.promise.looks_kept(each, tuned.reference, all_terms) for each in cheaper):
        return f"nothing cheaper was found that is as good on these rows, so {kept}"
    return (
        f"{counted(len(tuned.cases), 'row')}: too few to show that a cheaper variant is as good, "
        f"so {kept}; try more rows, or a larger --within"
    )


def _settings(tuned: Tuned, variant: Variant) -> dict[str, Any]:
    """By the name of each generator or question, if several were tuned together."""
    own = {part.name: part.describe(c) for part, c in zip(tuned.parts, variant, strict=True)}
    return own if len(own) > 1 else own.popitem()[1]
