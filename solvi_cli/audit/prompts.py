"""The requests that a row would lead to, found by deciding it on a tape that answers none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypedDict

from solvi_cli.engine.names import StepName
from solvi_cli.engine.plan import Plan
from solvi_cli.engine.tape import Playback, Tape
from solvi_cli.engine.walk import Walk
from solvi_cli.errors import Undecided
from solvi_cli.features.demands import Demands
from solvi_cli.models.request import Message, Request
from solvi_cli.models.strict_mode import fit_strict_mode
from solvi_cli.runtime.job import Job
from solvi_cli.tables.row import Row
from solvi_cli.values.codec import encode
from solvi_cli.values.display import shown
from solvi_cli.values.jsontext import Json, canonical


class Prompt(TypedDict):
    part: str
    model: str  # the spec's name for it
    messages: list[Message]
    images: list[Json]  # that the messages name by `url`
    requests: list[dict[str, Any]]  # the other fields of each sample's body
    after_checks: bool  # it is sent only if checks pass that wait for a reply


class NotShown(TypedDict):
    part: str
    why: str


class RowPrompts(TypedDict):
    id: Any
    prompts: list[Prompt]
    not_shown: list[NotShown]
    more_requests: int  # the most that replies could lead to
    answers: dict[str, Json]  # if the row is decided with no request at all


class Previews:
    def __init__(self, job: Job) -> None:
        self._job, self._demands = job, Demands(job.spec, job.plan, job.loops)

    def of(self, row: Row) -> RowPrompts:
        """Raises BadRow."""
        job, tape = self._job, _Preview(found := _Found())
        decision = job.decide(row.id, row.data, tape)
        known = sum(len(prompt["requests"]) for prompt in found.prompts.values())
        demands = self._demands.of(job.spec.inputs.facts(row.data)) if tape.outage else ()
        preview: Any = {
            "id": shown(decision["id"]),
            "prompts": list(found.prompts.values()),
            "not_shown": [{"part": part, "why": why} for part, why in found.not_shown.items()],
            "more_requests": max(0, sum(demand.requests for demand in demands) - known),
            "answers": {} if tape.outage else shown(decision["answers"]),
        }
        # The row and its facts say which texts are secrets.
        record: Any = {"input": encode(row.data), "facts": {"": found.facts}, "notes": preview}
        hidden: Any = job.secrets.hide_in_record(record)["notes"]
        return hidden  # type: ignore[no-any-return]


@dataclass
class _Found:
    prompts: dict[str, Prompt] = field(default_factory=dict)
    keys: set[tuple[str, str]] = field(default_factory=set)  # of the requests, after their parts
    not_shown: dict[str, str] = field(default_factory=dict)
    facts: list[Json] = field(default_factory=list)
    is_after_checks: bool = False


class _Preview(Playback):
    """What it withholds counts as an outage, so no loop goes on from it."""

    def __init__(self, found: _Found) -> None:
        super().__init__({})
        self._found = found
        self._asking: set[str] = set()  # the parts whose requests are accounted for

    def will_ask(self, part: str, requests: Sequence[Request]) -> None:
        self._asking.add(part)
        found, name = self._found, self.label + StepName.parse(part).entry
        for request in requests:
            if (name, request.key) in found.keys:
                continue
            found.keys.add((name, request.key))
            body = dict(fit_strict_mode(request.body))
            messages = body.pop("messages", [])
            prompt = Prompt(
                part=name,
                model=request.model,
                messages=messages,
                images=[
                    {"url": url, "media_type": i.media_type, "width": i.width, "height": i.height}
                    for url, i in request.images.items()
                ],
                requests=[],
                after_checks=found.is_after_checks,
            )
            same = canonical([name, request.model, messages])
            found.prompts.setdefault(same, prompt)["requests"].append(body)

    def replies(self, part: str, keys: Sequence[str], produce: Any) -> list[Json]:
        is_model = part in self._asking
        self._withhold("its reply is not known yet" if is_model else "its function is not called")

    def take(self, part: str, key: str, produce: Callable[[], Json]) -> Json:
        self._withhold("it is `recorded`, and so is not run")

    def from_file(self, part: str, key: str, produce: Callable[[], Json]) -> Json:
        return Tape.from_file(self, part, key, produce)

    def add_inner(self, entry: str, inner: Tape) -> None:
        self._asking.add(entry)

    def note_missing(self, plan: Plan, walk: Walk) -> None:
        """Go on as if the checks that wait for a reply had passed."""
        found, ahead = self._found, walk.fork({}, frozenset())
        was_after_checks, found.is_after_checks = found.is_after_checks, True
        for question in plan.questions.values() if self.outage else ():
            if walk.reasons.keys().isdisjoint(question.checks):
                ahead.need(*question.targets)
        found.is_after_checks = was_after_checks
        found.facts.append(ahead.computed)
        for part in plan.parts:
            is_told = not self._asking.isdisjoint(part.gives)
            if part.uses_model and part.name in ahead.missing and not is_told:
                found.not_shown.setdefault(self.path + part.label, ahead.missing[part.name])

    def _of_the_same_kind(self) -> Tape:
        return _Preview(self._found)

    def _withhold(self, why: str) -> NoReturn:
        self.outage = self.outage or why
        raise Undecided(why)  # unlike an Outage, it lets a cascade show its next stage
