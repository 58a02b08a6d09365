"""What tuning found, for each question, in the shape that `tune` prints."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypedDict

from solvi_cli.spec.loader import Spec
from solvi_cli.tune.promise import Terms
from solvi_cli.tune.trials import DIFFERS, ESCALATED, NOT_RIGHT, WRONG, Results
from solvi_cli.tune.tuning import Tuned, Variant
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


def report_of(results: Sequence[Tuned], spec: Spec, target: Path | None) -> dict[str, Report]:
    return {
        name: _report(tuned, at, terms, list(_notes(tuned, name, spec, target)))
        for tuned in results
        for at, (name, terms) in enumerate(tuned.terms.items())
    }


def heading_of(reports: dict[str, Report]) -> Iterator[str]:
    """For the top of the tuned spec."""
    for name, report in reports.items():
        if report["saving"]:
            yield f"{name} saves {report['saving']:.0%}, on {counted(report['rows'], 'row')}."
        yield f"{name}: {report['promise']}."


def _report(tuned: Tuned, at: int, terms: Terms, notes: list[str]) -> Report:
    def figures(results: Results) -> Figures:
        rows, counts = tuned.rows, results.marks[:, at].sum(axis=0).tolist()
        right = rows - counts[NOT_RIGHT]
        return {
            "spent": round(float(results.spent.sum()), 12),
            "right": right if terms.by_labels else None,
            "wrong": counts[WRONG] if terms.by_labels else None,
            "escalated": counts[ESCALATED],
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
        "rows": tuned.rows,
        "tested_rows": tuned.tested_rows,
        "unit": tuned.unit,
        "settings": _settings(tuned, tuned.variant),
        "tuned": tuned.results and figures(tuned.results),
        "reference": tuned.reference and figures(tuned.reference),
        "tried": [
            {"settings": _settings(tuned, variant), "passed": passed, **figures(results)}
            for variant, results, passed in tuned.tried
        ],
        "notes": notes,
    }


def _promise(tuned: Tuned, terms: Terms) -> str:
    reference = " and ".join(dict.fromkeys(part.reference_name for part in tuned.parts))
    if tuned.saving:
        return tuned.promise.words(terms, reference)
    kept, rows = f"the reference is kept, which is {reference}", counted(tuned.rows, "row")
    if tuned.reference is None:
        fewest = tuned.promise.fewest_rows
        return (
            f"{rows}: too few to show any saving, so {kept}; this promise takes at least "
            f"{fewest:,} rows, and {5 * fewest:,} or more serve better"
        )
    if not any(results.spent.sum() < tuned.reference.spent.sum() for _, results, _ in tuned.tried):
        return f"nothing cheaper was found that comes close, so {kept}"
    return (
        f"{rows}: too few to show that anything cheaper is as good, if it is, so {kept}; "
        "try more rows, or a larger --within"
    )


def _settings(tuned: Tuned, variant: Variant) -> dict[str, Any]:
    """By the name of each generator or question, if several were tuned together."""
    own = {part.name: part.describe(c) for part, c in zip(tuned.parts, variant, strict=True)}
    return own if len(own) > 1 else own.popitem()[1]


def _notes(tuned: Tuned, name: str, spec: Spec, target: Path | None) -> Iterator[str]:
    yield from tuned.notes
    if not tuned.terms[name].by_labels:
        yield "no labels were used; with them (`expected`, or --label) it can often save more"
    if spec.settings.questions[name].guarantee:
        yield (
            "the guarantee was left out of these figures, and the question abstains until you "
            f"run `solvi calibrate {target or 'FILE'}` on other rows"
        )
