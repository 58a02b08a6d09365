"""Deciding a stored row again from its record, and finding the first step that differs."""

from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass
from typing import Any

from solvi_cli.engine.names import StepName, inner_name
from solvi_cli.engine.tape import Playback
from solvi_cli.errors import BadRow
from solvi_cli.features.decider.ties import as_first_released
from solvi_cli.runtime.job import Job
from solvi_cli.spec.sections import LOOPS
from solvi_cli.trace.records import Decision, InnerDecisions
from solvi_cli.values.codec import PLAIN, Unrecordable, decode, tag_of
from solvi_cli.values.display import as_text, shortened, shown
from solvi_cli.values.jsontext import Json, canonical, dumps
from solvi_cli.values.sharing import decode_shared

UNRECORDED = "the record holds no reply to its request: the prompt, model or arguments changed"


@dataclass(frozen=True, slots=True)
class Difference:
    step: str
    why: str


def recompute(
    job: Job,
    stored: Decision,
    stale: Container[str] = (),
    rerun: bool = False,
    is_plain: bool = False,
) -> tuple[Decision, list[str]]:
    """The decision as `job` makes it, and the parts that wanted a reply that is not recorded.

    Raises BadRow if the stored input does not fit the spec. For `is_plain`, see `Job.decide`.
    """
    tape = Playback(stored.get("recorded", {}), stale, rerun)
    if is_plain:
        return job.decide(stored["id"], stored["input"], tape, is_plain), tape.unrecorded
    find_type = job.spec.linker.modules.find_type
    try:
        row_id, row = decode(stored["id"], find_type), decode_shared(stored["input"], find_type)
    except Unrecordable as error:
        raise BadRow(str(error)) from None
    return job.decide(row_id, row, tape), tape.unrecorded


def first_difference(
    job: Job, old: Decision, new: Decision, unrecorded: Collection[str] = ()
) -> Difference | None:
    """The first recorded step that does not follow. A step that is only new is no difference."""
    old = job.secrets.hide_in_record(old)  # as an earlier release may not have
    rounds = zip(old.get("rounds", ()), new.get("rounds", ()), strict=False)
    for index, (was, now) in enumerate(rounds):
        missing = now.get("missing", ())
        unanswered = [part for part in unrecorded if part in missing or "/" in part]
        if found := next(_differences(job, was, now, unanswered), None):
            return Difference(found.step, f"round {index}: {found.why}")
    if found := next(_differences(job, old, new, unrecorded), None):
        return found
    for loop in LOOPS:
        before: Any = old.get(loop) or {}
        after: Any = new.get(loop) or {}
        for key in before:
            reworded = key == "escalation" and before[key] and after.get(key)  # as `why` may be
            if not reworded and not _says_the_same(before[key], after.get(key)):
                return Difference(loop, f"{key}: {_change(before[key], after.get(key))}")
    return None


def _differences(
    job: Job, old: Decision, new: Decision, unrecorded: Collection[str]
) -> Iterator[Difference]:
    recorded = {**old.get("notes", {}), **old.get("facts", {}), **old.get("missing", {})}
    planned = [fact for part in job.plan.parts for fact in part.gives]
    computed = {**new.get("facts", {}), **new.get("missing", {}), **new.get("notes", {})}
    order = dict.fromkeys([*planned, *recorded, *computed])
    inner = {name: _inner_difference(job, name, old, new, unrecorded) for name in job.inner}
    old, new = _without_inner_wording(job, old), _without_inner_wording(job, new)
    old, reworked = _in_todays_shape(job, old, new)
    if reworked and "answers" in old and not any(_answer_differences(old, new)):
        order = dict.fromkeys(name for name in order if name not in reworked)
    # A step that did not run this time is the effect of one that did, so those come first.
    for name in sorted(order, key=lambda name: name not in computed):
        if found := inner.get(name):
            yield found
        elif name in unrecorded and name in computed:
            yield Difference(StepName.parse(name).entry, UNRECORDED)
        elif name in recorded and (why := _step_change(name, old, new)):
            yield Difference(StepName.parse(name).entry, why)
    yield from _answer_differences(old, new)


def _inner_difference(
    job: Job, entry: str, old: Decision, new: Decision, unrecorded: Collection[str]
) -> Difference | None:
    """In the first item that is answered otherwise, or else in the first that differs at all."""
    was: InnerDecisions | None = old.get("notes", {}).get(entry)
    now: InnerDecisions | None = new.get("notes", {}).get(entry)
    if was is None or now is None:
        return None
    if len(was["items"]) != len(now["items"]):
        return Difference(entry, f"had {len(was['items'])} items, now {len(now['items'])}")
    pairs = list(enumerate(zip(was["items"], now["items"], strict=True)))
    pairs.sort(key=lambda pair: not any(_answer_differences(*pair[1])))
    for index, (before, after) in pairs:
        start = inner_name(entry, "", index if now["each"] else None)
        own = [part.removeprefix(start) for part in unrecorded if part.startswith(start)]
        if not own and dumps(before) == dumps(after):
            continue
        if found := first_difference(job.inner[entry], before, after, own):
            return Difference(start + found.step, found.why)
    for index, (before, after) in pairs:
        if not same(before["input"], after["input"]):
            step = inner_name(entry, "input", index)
            return Difference(step, _change(before["input"], after["input"]))
    for name in was["input"].keys() & now["input"].keys():
        if not same(was["input"][name], now["input"][name]):
            step = inner_name(entry, name)
            return Difference(step, _change(was["input"][name], now["input"][name]))
    return None


def _without_inner_wording(job: Job, ask: Decision) -> Decision:
    """Less its inner decisions, which are compared apart, and the `why` of their answers."""
    if not job.inner:
        return ask

    def unworded(answers: Json) -> Json:
        if isinstance(answers, list):
            return list(map(unworded, answers))
        return {question: answer | {"why": ""} for question, answer in answers.items()}

    holding = {fact for entry in job.inner for fact in job.spec.catalog.parts[entry].also}
    facts = {
        n: unworded(fact) if n in holding else fact for n, fact in ask.get("facts", {}).items()
    }
    notes = {name: note for name, note in ask.get("notes", {}).items() if name not in job.inner}
    return {**ask, "facts": facts, "notes": notes}


def _in_todays_shape(job: Job, old: Decision, new: Decision) -> tuple[Decision, frozenset[str]]:
    """`old` with the keys that features' records have gained, and the facts that may differ.

    A record that lacks keys, such as a vote's tally, is from an earlier release. If it differs in
    more than those, as when a key is now written another way, its step, what it reads and all that
    follows from them are held to the answers alone.
    """
    facts, notes = dict(old.get("facts", {})), old.get("notes", {})
    reworked: list[str] = []
    for part in job.plan.parts:
        for name in part.also:
            was, now = facts.get(name), new.get("facts", {}).get(name)
            if isinstance(was, dict) and isinstance(now, dict) and was.keys() < now.keys():
                facts[name] = now
                if not same(_with_gained_keys(was, now), now):
                    reworked += part.gives + part.reads
    notes = {n: _with_gained_keys(was, new.get("notes", {}).get(n)) for n, was in notes.items()}
    return {**old, "facts": facts, "notes": notes}, job.spec.catalog.downstream(reworked)


def _with_gained_keys(was: Json, now: Json) -> Json:
    if isinstance(was, dict) and isinstance(now, dict):
        return now | {key: _with_gained_keys(item, now.get(key)) for key, item in was.items()}
    if isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        return list(map(_with_gained_keys, _with_repeats_moved(was, now), now))
    return was


def _with_repeats_moved(was: list[Json], now: list[Json]) -> Iterator[Json]:
    """The first release pointed a repeated quote at the first place in the text every time."""
    seen = set()
    for old, new in zip(was, now, strict=True):
        place = (old.get("start"), old.get("end")) if type(old) is dict and "quote" in old else None
        yield new if place and place in seen else old
        seen.add(place)


def _answer_differences(old: Decision, new: Decision) -> Iterator[Difference]:
    for question, was in old.get("answers", {}).items():
        now: Any = new.get("answers", {}).get(question)
        if now is None:
            yield Difference(question, "the question is no longer asked")
            continue
        # `why` quotes errors, whose wording varies with Python and its libraries.
        for key, value in was.items():
            if key != "why" and not _says_the_same(value, now.get(key)):
                yield Difference(question, f"{key}: {_change(value, now.get(key))} ({now['why']})")


def _step_change(name: str, old: Decision, new: Decision) -> str | None:
    facts_then, facts_now = old.get("facts", {}), new.get("facts", {})
    failed_now = new.get("missing", {}).get(name)
    if name in facts_then and name not in facts_now:
        outcome = f"is missing: {failed_now}" if failed_now else "does not run"
        return f"was {_short(facts_then[name])}, now {outcome}"
    if name in old.get("missing", {}) and not failed_now:
        return f"was missing ({old['missing'][name]}), now is not"
    if name in facts_then and not same(facts_then[name], facts_now[name]):
        return _change(facts_then[name], facts_now[name])
    for key in ("reasons", "notes"):
        was, now = (record.get(key, {}).get(name) for record in (old, new))  # type: ignore[attr-defined]
        if was is not None and not same(was, now):
            return f"{key}: {_change(was, now)}"
    return None


def same(one: Json, other: Json) -> bool:
    """Equal as encoded values: `true` is not `1`, and a dict's order is not part of it."""
    if type(one) in PLAIN and type(one) is type(other):
        return bool(one == other)
    return dumps(one) == dumps(other) or canonical(_sorted(one)) == canonical(_sorted(other))


def _says_the_same(was: Json, now: Json) -> bool:
    return same(was, now) or same(was, _in_first_words(now))


def _in_first_words(tree: Json) -> Json:
    if isinstance(tree, dict):
        return {key: _in_first_words(item) for key, item in tree.items()}
    if isinstance(tree, list):
        return list(map(_in_first_words, tree))
    return as_first_released(tree) if isinstance(tree, str) else tree


def _sorted(tree: Json) -> Json:
    if isinstance(tree, list):
        return [_sorted(item) for item in tree]
    if not isinstance(tree, dict):
        return tree
    if (tag := tag_of(tree)) in ("$dict", "$Counter"):
        return {tag: sorted(_sorted(tree[tag]), key=canonical)}
    return {key: _sorted(item) for key, item in tree.items()}


def _change(was: Json, now: Json) -> str:
    texts = _short(was), _short(now)
    if texts[0] == texts[1]:  # the type changed, or something far in
        was, now = canonical(was), canonical(now)
        differing = (at for at, (a, b) in enumerate(zip(was, now, strict=False)) if a != b)
        start = max(0, next(differing, 0) - 40)
        texts = _short("..." * bool(start) + was[start:]), _short("..." * bool(start) + now[start:])
    return "was {}, now {}".format(*texts)


def _short(value: Json) -> str:
    return shortened(as_text(shown(value)), 120)
