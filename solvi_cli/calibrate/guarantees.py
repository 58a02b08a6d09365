"""Setting each guarantee's threshold from labelled rows."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from solvi_cli.batch.threads import decide_all
from solvi_cli.binding.inputs import Inputs
from solvi_cli.calibrate.facts import HOW_TO_LABEL, walk_from
from solvi_cli.engine.parts import as_truth, brief
from solvi_cli.errors import BadRow, Outage, SolviError, Undecided, describe, suggest
from solvi_cli.features.guarantee.guarantee import (
    CalibrationFile,
    Guarantee,
    Threshold,
    calibration_path,
    parse_calibration,
    rests_on_memory,
)
from solvi_cli.files import rewriting
from solvi_cli.runtime.job import Job
from solvi_cli.spec.loader import Spec
from solvi_cli.stats.risk import MOST_TESTS, Curve, Point, cases_for_error, cases_for_risk
from solvi_cli.tables.row import Row
from solvi_cli.trace.records import Decision

_WEAK_SEPARATION = 0.6

Labelled = tuple[Row, dict[str, Any]]


@dataclass(frozen=True)
class Calibrated:
    signal: str
    curve: Curve
    chosen: Point
    promise: str | None
    notes: list[str]


@dataclass
class _Sample:
    """What the labelled rows show of one guarantee."""

    guarantee: Guarantee
    n: int = 0
    scored: list[tuple[float, bool]] = field(default_factory=list)
    unjudged: list[str] = field(default_factory=list)


def guaranteed(spec: Spec, question: str | None) -> list[str]:
    """The questions to calibrate: all that have a guarantee, or the one named."""
    known = spec.linker.all(Guarantee)
    if not known:
        raise SolviError(
            f"{spec.source.name}: no question has a `guarantee:`; "
            "for a memory's threshold, use `solvi calibrate-memory`"
        )
    if question is not None and question not in known:
        raise SolviError(f"there is no guarantee on '{question}'{suggest(question, known)}")
    return [question] if question else list(known)


def with_row_fields(spec: Spec, questions: Iterable[str]) -> Spec:
    """The spec as it reads labelled rows: what `correct` takes from them is typed as inputs are."""
    guarantees = spec.linker.all(Guarantee)
    fields = (item for name in questions for item in guarantees[name].row_fields(spec.inputs))
    return replace(spec, inputs=Inputs([*spec.inputs.by_name.values(), *fields], spec.path.parent))


def calibrate_guarantees(
    spec: Spec,
    questions: Iterable[str],
    rows: Iterable[Labelled],
    label: str | None,
    advance: Callable[[], None],
) -> dict[str, Calibrated]:
    """Decide every row as `run` would with no thresholds, then save them. A fault saves nothing."""
    guarantees = spec.linker.all(Guarantee)
    samples = {name: _Sample(guarantees[name]) for name in questions}
    for guarantee in guarantees.values():
        guarantee.measuring = True
    # Every label is read before any model is paid.
    labelled = [(row, _labels(row, given, samples.values())) for row, given in rows]
    decided = decide_all(Job(spec), (row for row, _ in labelled))
    for (row, decision), (_, labels) in zip(decided, labelled, strict=True):
        if decision is None:
            raise BadRow(f"{row.where}: {row.problem}")
        if "outage" in decision:
            raise Outage(f"{row.where}: {decision['outage']}; nothing was saved")
        for name, sample in samples.items():
            if name in labels:
                _observe(sample, spec, row, decision, labels[name], label)
        advance()
    results = {name: _choose(sample) for name, sample in samples.items()}
    _save(spec, guarantees, results)
    return results


def _labels(row: Row, given: dict[str, Any], samples: Iterable[_Sample]) -> dict[str, Any]:
    """As answers; or as they were written, for a `correct` function, which may read them."""
    if row.problem:
        raise BadRow(f"{row.where}: {row.problem}")
    labels = {}
    for guarantee in (sample.guarantee for sample in samples):
        name = guarantee.question.name
        if guarantee.correct is not None:
            labels[name] = given.get(name)
        elif given.get(name) is not None:
            try:
                labels[name] = guarantee.question.typed_option(given[name])
            except Undecided as error:
                raise BadRow(f"{row.where}: the label {error}") from None
    if not labels:
        raise BadRow(f"{row.where}: this row has no label; {HOW_TO_LABEL}")
    return labels


def _observe(
    sample: _Sample, spec: Spec, row: Row, decision: Decision, label: Any, column: str | None
) -> None:
    guarantee = sample.guarantee
    answer: Any = decision["answers"][guarantee.question.name]
    given, memory = answer["answer"], answer.get("memory", {})
    sample.n += 1
    if guarantee.ignores_memory and memory.get("action") == "escalated":
        given = memory["model_answer"]  # another memory might let it through
    elif answer["status"] != "ok" or rests_on_memory(answer):
        return
    if "guarantee" not in answer:
        return
    if guarantee.correct is None:
        right = given == label
    else:
        own = {guarantee.question.name: given}
        own |= {} if label is None else {column or "expected": label}
        try:
            right = _judged(guarantee, spec, row, decision, own)
        except BadRow:
            raise
        except (Exception, SystemExit) as error:
            right = False
            sample.unjudged.append(f"{row.where}: {describe(error)}")
    sample.scored.append((answer["guarantee"]["value"], not right))


def _judged(
    guarantee: Guarantee, spec: Spec, row: Row, decision: Decision, own: dict[str, Any]
) -> bool:
    correct = guarantee.correct
    assert correct is not None
    walk = walk_from(spec, row.data, decision, correct.reads)
    try:
        known = {**own, **row.data, **spec.inputs.facts(own), **walk.facts}
    except BadRow as error:
        raise BadRow(f"{row.where}: {error}") from None
    for name in set(correct.reads) - known.keys():
        if name in walk.missing:
            raise Undecided(walk.cause(name))
        if name not in correct.optional:
            raise BadRow(f"{row.where}: `correct` reads '{name}', which this row does not have")
    verdict = correct.invoke(known)
    if (right := as_truth(verdict)) is None:
        raise Undecided(f"it returned {brief(verdict)}, not True or False")
    return right


def _choose(sample: _Sample) -> Calibrated:
    settings, name = sample.guarantee.settings, sample.guarantee.question.name
    if not sample.n:
        raise SolviError(f"no row has a label for '{name}'; {HOW_TO_LABEL}")
    if sample.unjudged and len(sample.unjudged) == len(sample.scored):
        raise SolviError(f"`correct` of '{name}' failed on every row: {sample.unjudged[0]}")
    curve, notes = Curve(sample.scored, sample.n), []
    if settings.max_risk is not None:
        chosen = curve.within_risk(settings.max_risk)
        promise = f"at most {_percent(settings.max_risk)} of inputs are answered and wrong"
        if sample.n < (needed := cases_for_risk(settings.max_risk)):
            notes.append(
                f"max_risk {settings.max_risk:g} needs at least {needed} cases, not {sample.n}"
            )
    else:
        limit, confidence = settings.max_error or 0, settings.confidence
        chosen = curve.within_error(limit, confidence)
        sureness = f"with {_percent(confidence)} confidence"
        promise = f"at most {_percent(limit)} of answers are wrong, {sureness}"
        needed = cases_for_error(limit, confidence, min(len(curve.points) - 1, MOST_TESTS) or 1)
        if not chosen.answered and len(sample.scored) < needed:
            notes.append(
                f"max_error {limit:g} needs about {needed} answered cases with none wrong, "
                f"not {len(sample.scored)}"
            )
    if not chosen.answered:
        notes.append("no threshold keeps the promise, so the question will always abstain")
    if (separation := curve.separation()) is not None and separation < _WEAK_SEPARATION:
        notes.append(
            f"{settings.signal} does not separate right answers from wrong ones "
            f"(AUROC {separation:.2f}, where 0.5 is chance); try another signal"
        )
    if sample.unjudged:
        notes.append(
            f"`correct` failed on {len(sample.unjudged)} rows, which count as wrong; "
            f"the first is {sample.unjudged[0]}"
        )
    promise = f"{promise}, for inputs like the {sample.n} it was calibrated on"
    return Calibrated(settings.signal, curve, chosen, promise if chosen.answered else None, notes)


def _percent(share: float) -> str:
    return f"{100 * share:g}%"


def _save(spec: Spec, guarantees: dict[str, Guarantee], results: dict[str, Calibrated]) -> None:
    with rewriting(calibration_path(spec.path), mode=0o666) as (data, write):
        saved = parse_calibration(data)
        if saved is None or saved.fingerprint != spec.fingerprints.whole:
            saved = CalibrationFile(1, spec.fingerprints.whole, {})
        for name, result in results.items():
            point = result.chosen
            saved.questions[name] = Threshold(
                threshold=point.threshold if math.isfinite(point.threshold) else None,
                promise=result.promise,
                answered=point.coverage,
                risk=point.risk,
                error=point.error,
                n=point.n,
                memories=guarantees[name].memories(),
            )
        write([msgspec.json.format(msgspec.json.encode(saved)), b"\n"])
