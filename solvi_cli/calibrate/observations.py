"""Deciding labelled rows with no threshold, to see how each would fare at any threshold."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from solvi_cli.batch.threads import for_each
from solvi_cli.engine.tape import Recording
from solvi_cli.errors import BadRow, Outage
from solvi_cli.evaluate.judge import Verdict
from solvi_cli.features.guarantee.guarantee import Guarantee
from solvi_cli.features.guarantee.measuring import Measuring
from solvi_cli.features.guarantee.record import guarantee_of
from solvi_cli.runtime.job import Job
from solvi_cli.spec.loader import Spec
from solvi_cli.stats.risk import Step
from solvi_cli.tables.row import Row
from solvi_cli.trace.records import Decision


class Example(NamedTuple):
    """A row, and for each question that it counts for, what judges a decision of it."""

    row: Row
    judges: Mapping[str, Callable[[Decision], Verdict]]


class Stage(NamedTuple):
    """How a row comes out at thresholds up to `signal`, and above that of any stage before."""

    signal: float
    answered: bool
    wrong: bool


@dataclass(slots=True)
class Observation:
    row: Row
    # One, or several for a cascade; none if a hard check or a failure came first.
    stages: list[Stage] = field(default_factory=list)
    group: str | None = None
    weight: float = 1.0
    served: set[tuple[str, str]] = field(default_factory=set)
    failure: str | None = None  # of `correct`
    why_not: str | None = None  # why its last stage gave no answer, or why it has none

    def steps(self, stays_wrong: bool = False) -> Iterator[Step]:
        """With `stays_wrong`, a row that is wrong at one threshold is so at every lower one."""
        answered = wrong = False
        for stage in reversed(self.stages):
            now_wrong = stage.wrong or (wrong and stays_wrong)
            if stage.answered or answered:  # no threshold rests on a row that shows nothing
                yield stage.signal, self.weight, stage.answered - answered, now_wrong - wrong
            answered, wrong = stage.answered, now_wrong

    @property
    def wrong_at(self) -> float:
        """The highest threshold at which it is answered wrongly."""
        return max((stage.signal for stage in self.stages if stage.wrong), default=-math.inf)

    def signal_at(self, threshold: float) -> float:
        signals = [stage.signal for stage in self.stages] or [-math.inf]
        return next((signal for signal in signals if signal >= threshold), signals[-1])


def observe(
    spec: Spec, examples: Sequence[Example], advance: Callable[[], None]
) -> dict[str, list[Observation]]:
    """By question, in the order of the rows. Raises at a bad row or an outage."""
    guarantees = spec.linker.all(Guarantee)
    job = Job(spec)
    found: dict[int, dict[str, Observation]] = {}

    def decide(numbered: tuple[int, Example]) -> None:
        number, example = numbered
        try:
            found[number] = _observed(job, guarantees, example)
        except BadRow as error:
            raise BadRow(f"{example.row.where}: {error}") from None
        except Outage as error:
            raise Outage(f"{example.row.where}: {error}; nothing was saved") from None
        advance()

    for_each(enumerate(examples), decide, spec.gateway)
    if len(found) < len(examples):
        raise Outage(f"{spec.gateway.halted}; nothing was saved")
    by_question: dict[str, list[Observation]] = {}
    for number in range(len(examples)):
        for name, observation in found[number].items():
            by_question.setdefault(name, []).append(observation)
    return by_question


def _observed(
    job: Job, guarantees: Mapping[str, Guarantee], example: Example
) -> dict[str, Observation]:
    """A memory's case of the row's text must not make it right, as it may be this very row.

    It may make it wrong: that is how a text fares that recurs with different labels.
    """
    decide = partial(_by_stages, job, guarantees, example)
    found, recorded, has_met_case = decide(example.row.earlier or {}, leaves_out=True)
    if has_met_case:
        remembered, _, _ = decide(recorded, leaves_out=False)
        found |= {q: seen for q, seen in remembered.items() if seen.wrong_at > found[q].wrong_at}
    return found


def _by_stages(
    job: Job,
    guarantees: Mapping[str, Guarantee],
    example: Example,
    earlier: Recording,
    leaves_out: bool,
) -> tuple[dict[str, Observation], Recording, bool]:
    """A cascade is asked again for more confidence than it last gave, until it has no more.

    Also gives all that was recorded, and whether a memory holds the row's text.
    """
    row, has_met_case = example.row, False
    observations = {name: Observation(row) for name in example.judges}
    sought = dict.fromkeys(observations, -math.inf)
    while sought:
        tape = Measuring(earlier, sought, leaves_out)
        decision = job.decide(row.id, row.data, tape)
        if "outage" in decision:
            raise Outage(decision["outage"])
        for name in list(sought):
            record, least = guarantee_of(decision, name), sought.pop(name)
            if (answer := decision["answers"][name])["status"] != "ok":
                observations[name].why_not = answer["why"]
            if record is None or record["value"] < least:
                continue
            seen, verdict = observations[name], example.judges[name](decision)
            answered, wrong = verdict.outcome != "escalated", verdict.outcome == "wrong"
            seen.stages.append(Stage(record["value"], answered, wrong))
            seen.group = (
                None if guarantees[name].per_answer and not answered else record.get("group")
            )
            seen.served |= guarantees[name].served(tape)
            seen.failure = seen.failure or (verdict.why if verdict.failed else None)
            if guarantees[name].steers_cascade:
                sought[name] = math.nextafter(record["value"], math.inf)
        has_met_case |= tape.has_met_case
        earlier = {
            part: earlier.get(part, {}) | tape.recorded.get(part, {})
            for part in {*earlier, *tape.recorded}
        }
    return observations, earlier, has_met_case
